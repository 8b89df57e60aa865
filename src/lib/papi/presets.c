/* What each of PAPI's presets means. What stands for it on a CPU is libpmutop's to say. */
#include "lib/papi/shared.h"

#define MSC PAPI_PRESET_BIT_MSC
#define INS PAPI_PRESET_BIT_INS
#define IDL PAPI_PRESET_BIT_IDL
#define BR PAPI_PRESET_BIT_BR
#define CND PAPI_PRESET_BIT_CND
#define MEM PAPI_PRESET_BIT_MEM
#define CACH PAPI_PRESET_BIT_CACH
#define TLB PAPI_PRESET_BIT_TLB
#define FP PAPI_PRESET_BIT_FP

/* clang-format off */
#define PRESET(name, kinds, text) [PAPI_##name & PAPI_PRESET_AND_MASK] = {"PAPI_" #name, text, kinds}
#define AT(level, name, kinds, text) \
    PRESET(L##level##_##name, CACH | PAPI_PRESET_BIT_L##level | (kinds), "Level " #level " " text)
#define CACHE(level, letter, kinds, text) \
    AT(level, letter##CA, kinds, text " accesses"), AT(level, letter##CH, kinds, text " hits"), \
    AT(level, letter##CM, kinds, text " misses"), AT(level, letter##CR, kinds, text " reads"), \
    AT(level, letter##CW, kinds, text " writes")
#define LEVEL(level) \
    CACHE(level, D, 0, "data cache"), CACHE(level, I, INS, "instruction cache"), \
    CACHE(level, T, 0, "cache"), AT(level, LDM, 0, "load misses"), AT(level, STM, 0, "store misses")

static const struct papi_preset presets[] = {
    LEVEL(1), LEVEL(2), LEVEL(3),
    PRESET(CA_SNP, CACH, "Snoops"),
    PRESET(CA_SHR, CACH, "Requests for a shared line"),
    PRESET(CA_CLN, CACH, "Requests for a clean line, to own it"),
    PRESET(CA_INV, CACH, "Requests to invalidate a line"),
    PRESET(CA_ITV, CACH, "Requests that another cache must answer"),
    PRESET(PRF_DM, CACH, "Data prefetches that missed"),
    PRESET(TLB_DM, TLB, "Data TLB misses"),
    PRESET(TLB_IM, TLB | INS, "Instruction TLB misses"),
    PRESET(TLB_TL, TLB, "TLB misses"),
    PRESET(TLB_SD, TLB, "TLB shootdowns"),

    PRESET(TOT_CYC, MSC, "Cycles"),
    PRESET(REF_CYC, MSC, "Cycles at the nominal frequency"),
    PRESET(HW_INT, MSC, "Hardware interrupts"),
    PRESET(RES_STL, IDL, "Cycles stalled on any resource"),
    PRESET(BRU_IDL, IDL | BR, "Cycles with the branch units idle"),
    PRESET(FXU_IDL, IDL, "Cycles with the integer units idle"),
    PRESET(FPU_IDL, IDL | FP, "Cycles with the floating-point units idle"),
    PRESET(LSU_IDL, IDL | MEM, "Cycles with the load and store units idle"),
    PRESET(FP_STAL, IDL | FP, "Cycles with the floating-point units stalled"),
    PRESET(MEM_SCY, MEM, "Cycles stalled on memory"),
    PRESET(MEM_RCY, MEM, "Cycles stalled on reads of memory"),
    PRESET(MEM_WCY, MEM, "Cycles stalled on writes to memory"),
    PRESET(STL_ICY, INS, "Cycles that issued nothing"),
    PRESET(FUL_ICY, INS, "Cycles that issued all that they could"),
    PRESET(STL_CCY, INS, "Cycles that retired nothing"),
    PRESET(FUL_CCY, INS, "Cycles that retired all that they could"),

    PRESET(TOT_INS, INS, "Instructions retired"),
    PRESET(TOT_IIS, INS, "Instructions issued"),
    PRESET(INT_INS, INS, "Integer instructions"),
    PRESET(VEC_INS, INS, "Vector instructions"),
    PRESET(LD_INS, INS | MEM, "Load instructions"),
    PRESET(SR_INS, INS | MEM, "Store instructions"),
    PRESET(LST_INS, INS | MEM, "Load and store instructions"),
    PRESET(SYC_INS, INS, "Instructions that synchronize"),
    PRESET(CSR_TOT, CND | MEM, "Conditional stores"),
    PRESET(CSR_SUC, CND | MEM, "Conditional stores that succeeded"),
    PRESET(CSR_FAL, CND | MEM, "Conditional stores that failed"),

    PRESET(BR_INS, BR | INS, "Branches"),
    PRESET(BR_UCN, BR | CND, "Unconditional branches"),
    PRESET(BR_CN, BR | CND, "Conditional branches"),
    PRESET(BR_TKN, BR | CND, "Conditional branches taken"),
    PRESET(BR_NTK, BR | CND, "Conditional branches not taken"),
    PRESET(BR_MSP, BR | CND, "Conditional branches mispredicted"),
    PRESET(BR_PRC, BR | CND, "Conditional branches predicted right"),
    PRESET(BTAC_M, BR | CACH, "Misses of the cache of branch targets"),

    PRESET(FP_INS, FP | INS, "Floating-point instructions"),
    PRESET(FAD_INS, FP | INS, "Floating-point additions"),
    PRESET(FML_INS, FP | INS, "Floating-point multiplications"),
    PRESET(FDV_INS, FP | INS, "Floating-point divisions"),
    PRESET(FSQ_INS, FP | INS, "Floating-point square roots"),
    PRESET(FNV_INS, FP | INS, "Floating-point reciprocals"),
    PRESET(FMA_INS, FP | INS, "Fused multiply-adds"),
    PRESET(VEC_SP, FP | INS, "Single-precision vector instructions"),
    PRESET(VEC_DP, FP | INS, "Double-precision vector instructions"),
    PRESET(FP_OPS, FP, "Floating-point operations"),
    PRESET(SP_OPS, FP, "Single-precision operations"),
    PRESET(DP_OPS, FP, "Double-precision operations"),
};
/* clang-format on */

const struct papi_preset *papi_preset(int code)
{
    size_t index = (size_t)(code & PAPI_PRESET_AND_MASK);
    return code < 0 && index < COUNT_OF(presets) ? &presets[index] : NULL;
}
