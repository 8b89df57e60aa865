/* The PAPI interface, on libpmutop. Programs build against it unchanged with
 * `pkg-config --cflags --libs pmutop-papi`. It is compatible in source, not in binary. */
#ifndef PMUTOP_PAPI_H
#define PMUTOP_PAPI_H

#include <limits.h>
#include <signal.h>
#include <stddef.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PAPI_VERSION_NUMBER(major, minor, revision, increment)                                     \
    ((major) << 24 | (minor) << 16 | (revision) << 8 | (increment))
#define PAPI_VERSION_MAJOR(version) ((version) >> 24 & 255)
#define PAPI_VERSION_MINOR(version) ((version) >> 16 & 255)
#define PAPI_VERSION_REVISION(version) ((version) >> 8 & 255)
#define PAPI_VERSION PAPI_VERSION_NUMBER(7, 0, 0, 0)
#define PAPI_VER_CURRENT PAPI_VERSION

#define long_long long long
#define u_long_long unsigned long long

enum {
    PAPI_OK = 0,
    PAPI_EINVAL = -1,
    PAPI_ENOMEM = -2,
    PAPI_ESYS = -3,
    PAPI_ECMP = -4,
    PAPI_ESBSTR = -4,
    PAPI_ECLOST = -5,
    PAPI_EBUG = -6,
    PAPI_ENOEVNT = -7,
    PAPI_ECNFLCT = -8,
    PAPI_ENOTRUN = -9,
    PAPI_EISRUN = -10,
    PAPI_ENOEVST = -11,
    PAPI_ENOTPRESET = -12,
    PAPI_ENOCNTR = -13,
    PAPI_EMISC = -14,
    PAPI_EPERM = -15,
    PAPI_ENOINIT = -16,
    PAPI_ENOCMP = -17,
    PAPI_ENOSUPP = -18,
    PAPI_ENOIMPL = -19,
    PAPI_EBUF = -20
};

#define PAPI_NULL (-1)
#define PAPI_MIN_STR_LEN 64
#define PAPI_MAX_STR_LEN 128
#define PAPI_2MAX_STR_LEN 256
#define PAPI_HUGE_STR_LEN 1024
#define PAPI_NOT_INITED 0
#define PAPI_LOW_LEVEL_INITED 1
#define PAPI_HIGH_LEVEL_INITED 2
#define PAPI_STOPPED 1
#define PAPI_RUNNING 2
#define PAPI_DOM_USER 1
#define PAPI_DOM_KERNEL 2
#define PAPI_DOM_ALL 15
#define PAPI_OVERFLOW_FORCE_SW 64
#define PAPI_PROFIL_POSIX 0
#define PAPI_PROFIL_BUCKET_16 8
#define PAPI_PROFIL_BUCKET_32 16
#define PAPI_PROFIL_BUCKET_64 32
#define PAPI_PROFIL_FORCE_SW 64
#define PAPI_PRESET_MASK INT_MIN
#define PAPI_NATIVE_MASK 0x40000000

/* Every preset compiles. One that this CPU cannot count gives PAPI_ENOEVNT when it is added. */
/* clang-format off */
#define PMUTOP_PAPI_CACHE(X, L) \
    X(L##_DCA) X(L##_DCH) X(L##_DCM) X(L##_DCR) X(L##_DCW) X(L##_ICA) X(L##_ICH) X(L##_ICM) \
    X(L##_ICR) X(L##_ICW) X(L##_TCA) X(L##_TCH) X(L##_TCM) X(L##_TCR) X(L##_TCW) X(L##_LDM) X(L##_STM)
#define PMUTOP_PAPI_PRESETS(X) \
    PMUTOP_PAPI_CACHE(X, PAPI_L1) PMUTOP_PAPI_CACHE(X, PAPI_L2) PMUTOP_PAPI_CACHE(X, PAPI_L3) \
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
#define PMUTOP_PAPI_CODE(name) name,
enum { PMUTOP_PAPI_BEFORE = PAPI_PRESET_MASK, PMUTOP_PAPI_PRESETS(PMUTOP_PAPI_CODE) PMUTOP_PAPI_AFTER };
/* clang-format on */

typedef void *vptr_t;
typedef void (*PAPI_overflow_handler_t)(int set, void *address, long long overflow_vector,
                                        void *context);

typedef struct {
    int ncpu, threads, cores, sockets, nnodes, totalcpus;
    char vendor_string[PAPI_MAX_STR_LEN], model_string[PAPI_MAX_STR_LEN];
    int cpu_max_mhz, cpu_min_mhz;
    float mhz;
} PAPI_hw_info_t;

int PAPI_library_init(int version);
int PAPI_is_initialized(void);
void PAPI_shutdown(void);
int PAPI_thread_init(unsigned long (*identify)(void));
unsigned long PAPI_thread_id(void);
int PAPI_register_thread(void);
int PAPI_unregister_thread(void);
int PAPI_multiplex_init(void);
int PAPI_set_domain(int domain);
char *PAPI_strerror(int code);
void PAPI_perror(const char *prefix);
const PAPI_hw_info_t *PAPI_get_hardware_info(void);
int PAPI_num_hwctrs(void);
int PAPI_num_cmp_hwctrs(int component);

int PAPI_query_event(int code);
int PAPI_query_named_event(const char *name);
int PAPI_event_name_to_code(const char *name, int *code);
int PAPI_event_code_to_name(int code, char *name);

int PAPI_create_eventset(int *set);
int PAPI_assign_eventset_component(int set, int component);
int PAPI_set_multiplex(int set);
int PAPI_get_multiplex(int set);
int PAPI_add_event(int set, int code);
int PAPI_add_events(int set, int *codes, int count);
int PAPI_add_named_event(int set, const char *name);
int PAPI_remove_event(int set, int code);
int PAPI_remove_named_event(int set, const char *name);
int PAPI_num_events(int set);
int PAPI_list_events(int set, int *codes, int *count);
int PAPI_state(int set, int *state);
int PAPI_start(int set);
int PAPI_read(int set, long long *values);
int PAPI_accum(int set, long long *values);
int PAPI_reset(int set);
int PAPI_stop(int set, long long *values);
int PAPI_cleanup_eventset(int set);
int PAPI_destroy_eventset(int *set);
int PAPI_overflow(int set, int code, int threshold, int flags, PAPI_overflow_handler_t handler);
int PAPI_get_overflow_event_index(int set, long long overflow_vector, int *indexes, int *count);
int PAPI_profil(void *buffer, unsigned bytes, vptr_t offset, unsigned scale, int set, int code,
                int threshold, int flags);

long long PAPI_get_real_nsec(void);
long long PAPI_get_real_usec(void);
long long PAPI_get_real_cyc(void);
long long PAPI_get_virt_nsec(void);
long long PAPI_get_virt_usec(void);
long long PAPI_get_virt_cyc(void);

int PAPI_hl_region_begin(const char *region);
int PAPI_hl_read(const char *region);
int PAPI_hl_region_end(const char *region);
int PAPI_hl_stop(void);

/* The first call starts counting. Later ones give the figures since the call before. */
int PAPI_ipc(float *real_s, float *process_s, long long *instructions, float *ipc);
int PAPI_epc(int code, float *real_s, float *process_s, long long *reference_cycles,
             long long *cycles, long long *events, float *epc);
int PAPI_flops_rate(int code, float *real_s, float *process_s, long long *operations,
                    float *mflops);
int PAPI_flips_rate(int code, float *real_s, float *process_s, long long *instructions,
                    float *mflips);
int PAPI_rate_stop(void);

/* What PAPI 6 removed. In flops and flips, the times and the count run from the first call. */
int PAPI_num_counters(void);
int PAPI_start_counters(int *codes, int count);
int PAPI_read_counters(long long *values, int count);
int PAPI_accum_counters(long long *values, int count);
int PAPI_stop_counters(long long *values, int count);
int PAPI_flops(float *real_s, float *process_s, long long *operations, float *mflops);
int PAPI_flips(float *real_s, float *process_s, long long *instructions, float *mflips);

#ifdef __cplusplus
}
#endif

#endif
