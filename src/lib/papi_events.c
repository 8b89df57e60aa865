/* PAPI's events: numbers that stand for names. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "lib/papi_shared.h"

/* clang-format off */
#define CACHE_PRESETS(X, L) \
    X(L##_DCA) X(L##_DCH) X(L##_DCM) X(L##_DCR) X(L##_DCW) X(L##_ICA) X(L##_ICH) X(L##_ICM) \
    X(L##_ICR) X(L##_ICW) X(L##_TCA) X(L##_TCH) X(L##_TCM) X(L##_TCR) X(L##_TCW) X(L##_LDM) X(L##_STM)
#define PRESETS(X) \
    CACHE_PRESETS(X, PAPI_L1) CACHE_PRESETS(X, PAPI_L2) CACHE_PRESETS(X, PAPI_L3) \
    X(PAPI_BR_CN) X(PAPI_BR_INS) X(PAPI_BR_MSP) X(PAPI_BR_NTK) X(PAPI_BR_PRC) X(PAPI_BR_TKN) \
    X(PAPI_BR_UCN) X(PAPI_BRU_IDL) X(PAPI_BTAC_M) X(PAPI_CA_CLN) X(PAPI_CA_INV) X(PAPI_CA_ITV) \
    X(PAPI_CA_SHR) X(PAPI_CA_SNP) X(PAPI_CSR_FAL) X(PAPI_CSR_SUC) X(PAPI_CSR_TOT) X(PAPI_DP_OPS) \
    X(PAPI_FAD_INS) X(PAPI_FDV_INS) X(PAPI_FMA_INS) X(PAPI_FML_INS) X(PAPI_FNV_INS) X(PAPI_FP_INS) \
    X(PAPI_FP_OPS) X(PAPI_FP_STAL) X(PAPI_FPU_IDL) X(PAPI_FSQ_INS) X(PAPI_FUL_CCY) X(PAPI_FUL_ICY) \
    X(PAPI_FXU_IDL) X(PAPI_HW_INT) X(PAPI_INT_INS) X(PAPI_LD_INS) X(PAPI_LST_INS) X(PAPI_LSU_IDL) \
    X(PAPI_MEM_RCY) X(PAPI_MEM_SCY) X(PAPI_MEM_WCY) X(PAPI_PRF_DM) X(PAPI_REF_CYC) X(PAPI_RES_STL) \
    X(PAPI_SP_OPS) X(PAPI_SR_INS) X(PAPI_STL_CCY) X(PAPI_STL_ICY) X(PAPI_SYC_INS) X(PAPI_TLB_DM) \
    X(PAPI_TLB_IM) X(PAPI_TLB_SD) X(PAPI_TLB_TL) X(PAPI_TOT_CYC) X(PAPI_TOT_IIS) X(PAPI_TOT_INS) \
    X(PAPI_VEC_DP) X(PAPI_VEC_INS) X(PAPI_VEC_SP)
#define NAME_OF(preset) [(preset) & PAPI_PRESET_AND_MASK] = #preset,
/* clang-format on */
static const char *const presets[] = {PRESETS(NAME_OF)};
static _Atomic(char *) natives[4096]; /* a place is filled once, and never emptied */

const char *papi_event_name(int code)
{
    if (code < 0)
        return (size_t)(code & PAPI_PRESET_AND_MASK) < COUNT_OF(presets)
                   ? presets[code & PAPI_PRESET_AND_MASK]
                   : NULL;
    size_t native = (unsigned)code ^ PAPI_NATIVE_MASK;
    return native < COUNT_OF(natives) ? natives[native] : NULL;
}

static const char *without_component(const char *name)
{
    static const char ours[] = "perf_event:::";
    return name && strncmp(name, ours, sizeof ours - 1) == 0 ? name + sizeof ours - 1 : name;
}

static int native_code(const char *name, int *code)
{
    for (size_t i = 0; i < COUNT_OF(natives); i++) {
        char *known = natives[i];
        if (!known) {
            int status = PAPI_query_named_event(name);
            char *copy = status ? NULL : strdup(name);
            if (!copy)
                return papi_result(status ? status : PAPI_ENOMEM);
            if (atomic_compare_exchange_strong(&natives[i], &known, copy))
                known = copy;
            else
                free(copy);
        }
        if (strcmp(known, name) == 0) {
            *code = PAPI_NATIVE_MASK | (int)i;
            return PAPI_OK;
        }
    }
    return papi_result(PAPI_ENOMEM);
}

int PAPI_event_name_to_code(const char *name, int *code)
{
    if (!name || !code || !PAPI_is_initialized())
        return papi_result(name && code ? PAPI_ENOINIT : PAPI_EINVAL);
    for (size_t i = 0; i < COUNT_OF(presets); i++) {
        if (strcasecmp(name, presets[i]) == 0) {
            *code = PAPI_PRESET_MASK | (int)i;
            return PAPI_OK;
        }
    }
    return native_code(without_component(name), code);
}

int PAPI_event_code_to_name(int code, char *name)
{
    const char *known = papi_event_name(code);
    if (!name || !known)
        return papi_result(name ? PAPI_ENOEVNT : PAPI_EINVAL);
    snprintf(name, PAPI_MAX_STR_LEN, "%s", known);
    return PAPI_OK;
}

/* A code stands for one value, so a list or a wildcard is no event. */
int PAPI_query_named_event(const char *name)
{
    pmutop_set *set;
    int status = pmutop_set_create(&set, without_component(name), papi_set_flags());
    if (!status && pmutop_set_size(set) != 1)
        status = PMUTOP_NO_EVENT;
    pmutop_set_destroy(set);
    return papi_result_of(status);
}

int PAPI_query_event(int code)
{
    return PAPI_query_named_event(papi_event_name(code));
}

int PAPI_get_event_info(int code, PAPI_event_info_t *info)
{
    const char *name = papi_event_name(code);
    if (!info || !name)
        return papi_result(!info ? PAPI_EINVAL : code < 0 ? PAPI_ENOTPRESET : PAPI_ENOEVNT);
    *info = (PAPI_event_info_t){(unsigned)code, .count = PAPI_query_event(code) == PAPI_OK};
    snprintf(info->symbol, sizeof info->symbol, "%s", name);
    snprintf(info->short_descr, sizeof info->short_descr, "%s", name);
    snprintf(info->long_descr, sizeof info->long_descr, "%s", name);
    return PAPI_OK;
}

int PAPI_enum_event(int *code, int modifier)
{
    if (!code || *code >= 0)
        return papi_result(code ? PAPI_ENOEVNT : PAPI_EINVAL);
    size_t first = modifier == PAPI_ENUM_FIRST ? 0 : (size_t)(*code & PAPI_PRESET_AND_MASK) + 1;
    for (size_t i = first; i < COUNT_OF(presets); i++) {
        if (modifier != PAPI_PRESET_ENUM_AVAIL || PAPI_query_named_event(presets[i]) == PAPI_OK) {
            *code = PAPI_PRESET_MASK | (int)i;
            return PAPI_OK;
        }
    }
    return papi_result(PAPI_ENOEVNT);
}
