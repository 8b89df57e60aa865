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

#include "papi_constants.h"
#include "papi_presets.h"

#define IS_PRESET(code) (((code)&PAPI_UE_MASK) == PAPI_PRESET_MASK)
#define IS_NATIVE(code) (((code)&PAPI_UE_MASK) == PAPI_NATIVE_MASK)
#define IS_USER_DEFINED(code) (((code)&PAPI_UE_MASK) == PAPI_UE_MASK)
#define PAPI_MH_CACHE_TYPE(type) ((type)&0xf)
#define PAPI_MH_CACHE_WRITE_POLICY(type) ((type)&0xf0)
#define PAPI_MH_CACHE_REPLACEMENT_POLICY(type) ((type)&0xf00)
#define PAPI_MH_CACHE_ALLOCATION_POLICY(type) ((type)&0xf0000)
#define PAPI_COMPONENT_INDEX(code) PAPI_get_event_component(code)
#define PAPI_descr_error(code) PAPI_strerror(code)

typedef void *vptr_t;
typedef void (*PAPI_overflow_handler_t)(int set, void *address, long long overflow_vector,
                                        void *context);
typedef int (*PAPI_debug_handler_t)(int code);
typedef unsigned long PAPI_thread_id_t;
typedef int PAPI_dev_type_id_e, PAPI_dev_type_attr_e, PAPI_dev_attr_e;

typedef struct {
    int num; /* the room in the two arrays, and then how much is used */
    PAPI_thread_id_t *id;
    void **data;
} PAPI_all_thr_spec_t;

typedef struct {
    void *pr_base;
    unsigned pr_size; /* in bytes */
    vptr_t pr_off;
    unsigned pr_scale;
} PAPI_sprofil_t;

typedef struct {
    int type, num_entries, page_size, associativity;
} PAPI_mh_tlb_info_t;

typedef struct {
    int type, size, line_size, num_lines, associativity;
} PAPI_mh_cache_info_t;

typedef struct {
    PAPI_mh_tlb_info_t tlb[PAPI_MH_MAX_LEVELS]; /* empty: the kernel does not describe them */
    PAPI_mh_cache_info_t cache[PAPI_MH_MAX_LEVELS];
} PAPI_mh_level_t;

typedef struct {
    int levels;
    PAPI_mh_level_t level[PAPI_MAX_MEM_HIERARCHY_LEVELS];
} PAPI_mh_info_t;

/* Built programs rely on the places of the fields, here and below: add only at the end. */
typedef struct {
    int ncpu, threads, cores, sockets, nnodes, totalcpus;
    char vendor_string[PAPI_MAX_STR_LEN], model_string[PAPI_MAX_STR_LEN];
    int cpu_max_mhz, cpu_min_mhz;
    float mhz;
    int clock_mhz, vendor, model;
    float revision;
    int cpuid_family, cpuid_model, cpuid_stepping;
    PAPI_mh_info_t mem_hierarchy;
    int virtualized;
    char virtual_vendor_string[PAPI_MAX_STR_LEN], virtual_vendor_version[PAPI_MAX_STR_LEN];
} PAPI_hw_info_t;

typedef struct {
    unsigned event_code;
    char symbol[PAPI_HUGE_STR_LEN];
    char short_descr[PAPI_MIN_STR_LEN], long_descr[PAPI_HUGE_STR_LEN];
    int component_index;
    unsigned count; /* of the terms; 0 if this machine cannot count it */
    char units[PAPI_MIN_STR_LEN];
    int location, data_type, value_type, timescope, update_type, update_freq;
    unsigned event_type;
    char derived[PAPI_MIN_STR_LEN], postfix[PAPI_2MAX_STR_LEN];
    unsigned code[PAPI_MAX_INFO_TERMS];
    char name[PAPI_MAX_INFO_TERMS][PAPI_2MAX_STR_LEN];
    char note[PAPI_HUGE_STR_LEN]; /* how the count differs from what a preset promises */
} PAPI_event_info_t;

typedef struct {
    char name[PAPI_HUGE_STR_LEN];
    vptr_t text_start, text_end, data_start, data_end, bss_start, bss_end;
} PAPI_address_map_t;

typedef struct {
    char fullname[PAPI_HUGE_STR_LEN];
    PAPI_address_map_t address_info;
} PAPI_exe_info_t;

typedef struct {
    PAPI_address_map_t *map;
    int count;
} PAPI_shlib_info_t;

/* In KiB, but for the size of a page. */
typedef struct {
    long long peak, size, resident, high_water_mark, shared, text, library, heap, locked, stack;
    long long pagesize, pte;
} PAPI_dmem_info_t;

typedef struct {
    char name[PAPI_MAX_STR_LEN], short_name[PAPI_MIN_STR_LEN], description[PAPI_MAX_STR_LEN];
    char version[PAPI_MIN_STR_LEN], support_version[PAPI_MIN_STR_LEN];
    char kernel_version[PAPI_MIN_STR_LEN], disabled_reason[PAPI_HUGE_STR_LEN];
    int disabled, initialized, CmpIdx;
    int num_cntrs, num_mpx_cntrs, num_preset_events, num_native_events;
    int default_domain, available_domains, default_granularity, available_granularities;
    int hardware_intr_sig, component_type;
    char *pmu_names[PAPI_PMU_MAX];
    unsigned hardware_intr : 1, precise_intr : 1, posix1b_timers : 1;
    unsigned kernel_profile : 1, kernel_multiplex : 1;
    unsigned fast_counter_read : 1, fast_real_timer : 1, fast_virtual_timer : 1;
    unsigned attach : 1, attach_must_ptrace : 1, cntr_umasks : 1, cpu : 1, inherit : 1;
} PAPI_component_info_t;

typedef struct {
    char lib_preload_env[PAPI_MAX_STR_LEN], lib_preload_sep;
    char lib_dir_env[PAPI_MAX_STR_LEN], lib_dir_sep;
} PAPI_preload_info_t;

typedef struct {
    int level;
    PAPI_debug_handler_t handler;
} PAPI_debug_option_t;

typedef struct {
    int eventset, inherit;
} PAPI_inherit_option_t;

typedef struct {
    int def_cidx, eventset, granularity;
} PAPI_granularity_option_t;

typedef struct {
    int def_cidx, eventset, domain;
} PAPI_domain_option_t;

typedef struct {
    int eventset;
    unsigned long tid;
} PAPI_attach_option_t;

typedef struct {
    int eventset;
    unsigned cpu_num;
} PAPI_cpu_option_t;

typedef struct {
    int eventset, ns, flags;
} PAPI_multiplex_option_t;

typedef struct {
    int itimer_num, itimer_sig, ns, flags;
} PAPI_itimer_option_t;

typedef struct {
    int eventset;
    vptr_t start, end;
    int start_off, end_off;
} PAPI_addr_range_option_t;

typedef char *PAPI_user_defined_events_file_t;

typedef union {
    PAPI_preload_info_t preload;
    PAPI_debug_option_t debug;
    PAPI_inherit_option_t inherit;
    PAPI_granularity_option_t granularity, defgranularity;
    PAPI_domain_option_t domain, defdomain;
    PAPI_attach_option_t attach;
    PAPI_cpu_option_t cpu;
    PAPI_multiplex_option_t multiplex;
    PAPI_itimer_option_t itimer;
    PAPI_hw_info_t *hw_info;
    PAPI_shlib_info_t *shlib_info;
    PAPI_exe_info_t *exe_info;
    PAPI_component_info_t *cmp_info;
    PAPI_addr_range_option_t addr;
    PAPI_user_defined_events_file_t events_file;
} PAPI_option_t;

int PAPI_library_init(int version);
int PAPI_is_initialized(void);
void PAPI_shutdown(void);
int PAPI_multiplex_init(void);
char *PAPI_strerror(int code);
void PAPI_perror(const char *prefix);
int PAPI_set_debug(int level);

int PAPI_thread_init(unsigned long (*identify)(void));
unsigned long PAPI_thread_id(void);
int PAPI_register_thread(void);
int PAPI_unregister_thread(void);
int PAPI_list_threads(PAPI_thread_id_t *ids, int *count);
int PAPI_set_thr_specific(int tag, void *data);
int PAPI_get_thr_specific(int tag, void **data);
int PAPI_lock(int lock);
int PAPI_unlock(int lock);

int PAPI_get_opt(int option, PAPI_option_t *value);
int PAPI_get_cmp_opt(int option, PAPI_option_t *value, int component);
int PAPI_set_opt(int option, PAPI_option_t *value);
int PAPI_set_domain(int domain);
int PAPI_set_cmp_domain(int domain, int component);
int PAPI_set_granularity(int granularity);
int PAPI_set_cmp_granularity(int granularity, int component);
int PAPI_attach(int set, unsigned long tid);
int PAPI_detach(int set);

const PAPI_hw_info_t *PAPI_get_hardware_info(void);
const PAPI_exe_info_t *PAPI_get_executable_info(void);
/* Its list lasts until the next call. */
const PAPI_shlib_info_t *PAPI_get_shared_lib_info(void);
int PAPI_get_dmem_info(PAPI_dmem_info_t *memory);
int PAPI_enum_dev_type(int modifier, void **handle);
int PAPI_get_dev_type_attr(void *handle, PAPI_dev_type_attr_e attribute, void *value);
int PAPI_get_dev_attr(void *handle, int id, PAPI_dev_attr_e attribute, void *value);

/* There is one component, the CPU's. */
int PAPI_num_components(void);
const PAPI_component_info_t *PAPI_get_component_info(int component);
int PAPI_get_component_index(const char *name);
int PAPI_get_event_component(int code);
int PAPI_get_eventset_component(int set);
int PAPI_disable_component(int component);
int PAPI_disable_component_by_name(const char *name);
int PAPI_num_hwctrs(void);
int PAPI_num_cmp_hwctrs(int component);

int PAPI_query_event(int code);
int PAPI_query_named_event(const char *name);
int PAPI_event_name_to_code(const char *name, int *code);
int PAPI_event_code_to_name(int code, char *name);
/* The symbol of the plain name serves programs that were built when the struct ended at `count`. */
#define PAPI_get_event_info PAPI_get_event_info_2
int PAPI_get_event_info(int code, PAPI_event_info_t *info);
int PAPI_enum_event(int *code, int modifier);
int PAPI_enum_cmp_event(int *code, int modifier, int component);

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
int PAPI_read_ts(int set, long long *values, long long *cycles);
int PAPI_write(int set, long long *values);
int PAPI_accum(int set, long long *values);
int PAPI_reset(int set);
int PAPI_stop(int set, long long *values);
int PAPI_cleanup_eventset(int set);
int PAPI_destroy_eventset(int *set);
int PAPI_overflow(int set, int code, int threshold, int flags, PAPI_overflow_handler_t handler);
int PAPI_get_overflow_event_index(int set, long long overflow_vector, int *indexes, int *count);
int PAPI_profil(void *buffer, unsigned bytes, vptr_t offset, unsigned scale, int set, int code,
                int threshold, int flags);
int PAPI_sprofil(PAPI_sprofil_t *regions, int count, int set, int code, int threshold, int flags);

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
