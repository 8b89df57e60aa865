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
#define PAPI_VERSION_INCREMENT(version) (255 & (version))
#define PAPI_VERSION PAPI_VERSION_NUMBER(7, 0, 0, 0)
#define PAPI_VER_CURRENT PAPI_VERSION

#define long_long long long
#define u_long_long unsigned long long

/* Programs test for constants with #if and #ifdef, so none is an enum. */
#define PAPI_OK 0
#define PAPI_EINVAL (-1)
#define PAPI_ENOMEM (-2)
#define PAPI_ESYS (-3)
#define PAPI_ECMP (-4)
#define PAPI_ESBSTR (-4)
#define PAPI_ECLOST (-5)
#define PAPI_EBUG (-6)
#define PAPI_ENOEVNT (-7)
#define PAPI_ECNFLCT (-8)
#define PAPI_ENOTRUN (-9)
#define PAPI_EISRUN (-10)
#define PAPI_ENOEVST (-11)
#define PAPI_ENOTPRESET (-12)
#define PAPI_ENOCNTR (-13)
#define PAPI_EMISC (-14)
#define PAPI_EPERM (-15)
#define PAPI_ENOINIT (-16)
#define PAPI_ENOCMP (-17)
#define PAPI_ENOSUPP (-18)
#define PAPI_ENOIMPL (-19)
#define PAPI_EBUF (-20)
#define PAPI_EINVAL_DOM (-21)
#define PAPI_EATTR (-22)
#define PAPI_ECOUNT (-23)
#define PAPI_ECOMBO (-24)
#define PAPI_ECMP_DISABLED (-25)
#define PAPI_EDELAY_INIT (-26)

#define PAPI_NULL (-1)
#define PAPI_MIN_STR_LEN 64
#define PAPI_MAX_STR_LEN 128
#define PAPI_2MAX_STR_LEN 256
#define PAPI_HUGE_STR_LEN 1024
#define PAPI_NOT_INITED 0
#define PAPI_LOW_LEVEL_INITED 1
#define PAPI_HIGH_LEVEL_INITED 2
#define PAPI_THREAD_LEVEL_INITED 4
#define PAPI_STOPPED 1
#define PAPI_RUNNING 2
#define PAPI_OVERFLOWING 16
#define PAPI_PROFILING 32
#define PAPI_MULTIPLEXING 64
#define PAPI_DOM_USER 1
#define PAPI_DOM_KERNEL 2
#define PAPI_DOM_ALL 15
#define PAPI_OVERFLOW_FORCE_SW 64
#define PAPI_OVERFLOW_HARDWARE 128
#define PAPI_PROFIL_POSIX 0
#define PAPI_PROFIL_BUCKET_16 8
#define PAPI_PROFIL_BUCKET_32 16
#define PAPI_PROFIL_BUCKET_64 32
#define PAPI_PROFIL_FORCE_SW 64
#define PAPI_PRESET_MASK INT_MIN
#define PAPI_NATIVE_MASK 0x40000000
#define PAPI_PRESET_AND_MASK INT_MAX
#define PAPI_MAX_PRESET_EVENTS 128
#define PAPI_ENUM_EVENTS 0
#define PAPI_ENUM_FIRST 1
#define PAPI_PRESET_ENUM_AVAIL 2

#include "papi_presets.h"

typedef void *vptr_t;
typedef void (*PAPI_overflow_handler_t)(int set, void *address, long long overflow_vector,
                                        void *context);

typedef struct {
    int ncpu, threads, cores, sockets, nnodes, totalcpus;
    char vendor_string[PAPI_MAX_STR_LEN], model_string[PAPI_MAX_STR_LEN];
    int cpu_max_mhz, cpu_min_mhz;
    float mhz;
} PAPI_hw_info_t;

typedef struct {
    unsigned event_code;
    char symbol[PAPI_HUGE_STR_LEN];
    char short_descr[PAPI_MIN_STR_LEN], long_descr[PAPI_HUGE_STR_LEN]; /* the name again */
    int component_index;
    unsigned count; /* 1 if this machine can count it */
} PAPI_event_info_t;

typedef struct {
    char name[PAPI_HUGE_STR_LEN];
    vptr_t text_start, text_end, data_start, data_end, bss_start, bss_end;
} PAPI_address_map_t;

typedef struct {
    char fullname[PAPI_HUGE_STR_LEN];
    PAPI_address_map_t address_info;
} PAPI_exe_info_t;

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
const PAPI_exe_info_t *PAPI_get_executable_info(void);
int PAPI_num_components(void);
int PAPI_num_hwctrs(void);
int PAPI_num_cmp_hwctrs(int component);

int PAPI_query_event(int code);
int PAPI_query_named_event(const char *name);
int PAPI_event_name_to_code(const char *name, int *code);
int PAPI_event_code_to_name(int code, char *name);
int PAPI_get_event_info(int code, PAPI_event_info_t *info);
/* Over the presets. */
int PAPI_enum_event(int *code, int modifier);

int PAPI_create_eventset(int *set);
int PAPI_assign_eventset_component(int set, int component);
int PAPI_set_multiplex(int set);
int PAPI_get_multiplex(int set);
int PAPI_add_event(int set, int code);
int PAPI_add_events(int set, int *codes, int count);
int PAPI_add_named_event(int set, const char *name);
int PAPI_remove_event(int set, int code);
int PAPI_remove_events(int set, int *codes, int count);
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
