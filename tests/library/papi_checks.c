/* papi_checks PART checks one part of PAPI's low level. If it is wrong, it says how and fails.  */
#undef _GNU_SOURCE
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <papi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "touch.h"

static void check_range(int line, const char *what, long long got, long long least, long long most)
{
    if (got >= least && got <= most)
        return;
    fprintf(stderr, "line %d: %s is %lld, not %lld to %lld\n", line, what, got, least, most);
    exit(1);
}

#define WITHIN(value, least, most) check_range(__LINE__, #value, value, least, most)
#define IS(value, wanted) WITHIN(value, wanted, wanted)
#define OK(call) IS(call, PAPI_OK)
#define HOLDS(condition) IS(!!(condition), 1)
#define FAULTS(value, pages) WITHIN(value, pages, (pages) + 90)

static int code_of(const char *name)
{
    int code = 0;
    OK(PAPI_event_name_to_code(name, &code));
    return code;
}

static int set_of(const char *name)
{
    int set = PAPI_NULL;
    OK(PAPI_create_eventset(&set));
    OK(PAPI_add_named_event(set, name));
    return set;
}

static long long stop(int set)
{
    long long value = -1;
    OK(PAPI_stop(set, &value));
    return value;
}

static int state_of(int set)
{
    int state = 0;
    OK(PAPI_state(set, &state));
    return state;
}

static void ignore(int set, void *address, long long vector, void *context)
{
    (void)set, (void)address, (void)vector, (void)context;
}

struct child {
    pid_t pid;
    int gate;
};

/* It touches its pages once the gate is closed. */
static struct child start_child(long pages)
{
    int ends[2];
    char byte;
    OK(pipe(ends));
    pid_t pid = fork();
    if (!pid) {
        close(ends[1]);
        touch(read(ends[0], &byte, 1) + pages);
        _exit(0);
    }
    close(ends[0]);
    return (struct child){pid, ends[1]};
}

static void finish_child(struct child child)
{
    close(child.gate);
    IS(waitpid(child.pid, NULL, 0), child.pid);
}

static void attach(void)
{
    struct child child = start_child(3000);
    int set = set_of("page-faults");
    PAPI_option_t option = {.attach.eventset = set};
    IS(PAPI_detach(set), PAPI_EINVAL);
    OK(PAPI_attach(set, child.pid));
    IS(PAPI_get_opt(PAPI_ATTACH, &option), 1);
    IS(option.attach.tid, child.pid);
    IS(state_of(set), PAPI_STOPPED | PAPI_ATTACHED);
    IS(PAPI_overflow(set, code_of("page-faults"), 10, 0, ignore), PAPI_ECOMBO);
    OK(PAPI_start(set));
    IS(PAPI_detach(set), PAPI_EISRUN);
    touch(1000);
    finish_child(child);
    FAULTS(stop(set), 3000);
    OK(PAPI_detach(set));
    IS(PAPI_attach(set, child.pid), PAPI_EINVAL);
    OK(PAPI_start(set));
    touch(1000);
    FAULTS(stop(set), 1000);
}

static void inherit(void)
{
    int set = set_of("page-faults");
    OK(PAPI_set_opt(PAPI_INHERIT, &(PAPI_option_t){.inherit = {set, PAPI_INHERIT_ALL}}));
    struct child early = start_child(2000);
    OK(PAPI_start(set));
    finish_child(early);
    finish_child(start_child(4000));
    touch(1000);
    WITHIN(stop(set), 7000, 7300);
}

/* The faults of 1000 pages happen in user space, and those of 300 in the kernel. */
static long long faults_in(int set, int domain)
{
    size_t bytes = 300 * (size_t)getpagesize();
    char *memory = mmap(NULL, bytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int zeros = open("/dev/zero", O_RDONLY);
    madvise(memory, bytes, MADV_NOHUGEPAGE);
    OK(PAPI_set_opt(PAPI_DOMAIN, &(PAPI_option_t){.domain = {0, set, domain}}));
    OK(PAPI_start(set));
    touch(1000);
    IS(read(zeros, memory, bytes), bytes);
    return stop(set);
}

static void domains(void)
{
    int set = set_of("page-faults");
    PAPI_option_t option = {.domain = {0, set, 64}};
    IS(PAPI_set_opt(PAPI_DOMAIN, &option), PAPI_EINVAL_DOM);
    FAULTS(faults_in(set, PAPI_DOM_USER), 1000);
    FAULTS(faults_in(set, PAPI_DOM_ALL), 1300);
    FAULTS(faults_in(set, PAPI_DOM_KERNEL), 300);
    OK(PAPI_get_opt(PAPI_DOMAIN, &option));
    IS(option.domain.domain, PAPI_DOM_KERNEL);
    IS(PAPI_get_opt(PAPI_DEFDOM, NULL), PAPI_DOM_USER);
}

/* For an ordinary user at perf_event_paranoid 2. */
static void refusals(void)
{
    int set = set_of("page-faults");
    IS(PAPI_set_domain(PAPI_DOM_KERNEL), PAPI_EPERM);
    IS(PAPI_set_opt(PAPI_CPU_ATTACH, &(PAPI_option_t){.cpu = {set, 0}}), PAPI_EPERM);
    IS(PAPI_get_component_info(0)->available_domains, PAPI_DOM_USER);
    FAULTS(faults_in(set, PAPI_DOM_ALL), 1000);
}

/* For a quiet machine with one CPU. */
static void whole_cpu(void)
{
    int attached = set_of("page-faults");
    IS(PAPI_set_opt(PAPI_CPU_ATTACH, &(PAPI_option_t){.cpu = {attached, 1}}), PAPI_EINVAL);
    OK(PAPI_set_opt(PAPI_CPU_ATTACH, &(PAPI_option_t){.cpu = {attached, 0}}));
    IS(state_of(attached), PAPI_STOPPED | PAPI_CPU_ATTACHED);
    OK(PAPI_set_granularity(PAPI_GRN_SYS));
    int coarse = set_of("page-faults");
    struct child child = start_child(3000);
    OK(PAPI_start(attached));
    OK(PAPI_start(coarse));
    touch(1000);
    finish_child(child);
    FAULTS(stop(attached), 4000);
    FAULTS(stop(coarse), 4000);
}

static void options(void)
{
    int set = set_of("page-faults");
    PAPI_option_t option = {.multiplex.eventset = set};
    long long value = 5000;
    long long cycles = 0;
    IS(PAPI_get_opt(PAPI_MAX_CPUS, NULL), sysconf(_SC_NPROCESSORS_ONLN));
    IS(PAPI_get_opt(PAPI_MULTIPLEX, &option), 0);
    OK(PAPI_set_opt(PAPI_MULTIPLEX, &option));
    IS(PAPI_get_multiplex(set), 1);
    IS(PAPI_set_opt(PAPI_DATA_ADDRESS, &option), PAPI_ECMP);
    IS(PAPI_set_opt(1000, &option), PAPI_EINVAL);
    IS(PAPI_get_opt(PAPI_DOMAIN, NULL), PAPI_EINVAL);
    IS(PAPI_get_opt(PAPI_DOMAIN, &(PAPI_option_t){.domain.eventset = 77}), PAPI_ENOEVST);
    IS(PAPI_set_granularity(PAPI_GRN_PROCG), PAPI_ECMP);
    IS(PAPI_get_cmp_opt(PAPI_DEFGRN, NULL, 1), PAPI_ENOCMP);
    OK(PAPI_start(set));
    touch(300);
    OK(PAPI_write(set, &value));
    touch(1000);
    long long before = PAPI_get_real_cyc();
    OK(PAPI_read_ts(set, &value, &cycles));
    FAULTS(value, 6000);
    WITHIN(cycles, before, PAPI_get_real_cyc());
    OK(PAPI_reset(set));
    FAULTS(stop(set), 0);
    PAPI_shutdown();
    IS(PAPI_get_opt(PAPI_MAX_CPUS, NULL), PAPI_ENOINIT);
    OK(PAPI_disable_component_by_name("perf_event"));
    IS(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    IS(PAPI_query_named_event("page-faults"), PAPI_ECMP_DISABLED);
}

static pthread_barrier_t barrier;
static volatile long total;

static void *work(void *own)
{
    void *back = NULL;
    *(pthread_t *)own = pthread_self();
    OK(PAPI_set_thr_specific(PAPI_USR2_TLS, own));
    for (int i = 0; i < 20000; i++) {
        OK(PAPI_lock(PAPI_USR1_LOCK));
        total++;
        OK(PAPI_unlock(PAPI_USR1_LOCK));
    }
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    OK(PAPI_get_thr_specific(PAPI_USR2_TLS, &back));
    HOLDS(back == own);
    touch(1000);
    return NULL;
}

static void threads(void)
{
    pthread_t workers[3], own_ids[3];
    PAPI_thread_id_t ids[8];
    void *data[8];
    PAPI_all_thr_spec_t all = {8, ids, data};
    int set = set_of("page-faults");
    OK(PAPI_thread_init(pthread_self));
    pthread_barrier_init(&barrier, NULL, 4);
    for (int i = 0; i < 3; i++)
        OK(pthread_create(&workers[i], NULL, work, &own_ids[i]));
    pthread_barrier_wait(&barrier);
    IS(total, 60000);
    OK(PAPI_get_thr_specific(PAPI_USR2_TLS | PAPI_TLS_ALL_THREADS, (void **)&all));
    IS(all.num, 4);
    HOLDS(ids[0] == pthread_self() && !data[0]);
    for (int i = 1; i < 4; i++)
        HOLDS(ids[i] == *(pthread_t *)data[i]);
    OK(PAPI_attach(set, ids[2]));
    OK(PAPI_start(set));
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < 3; i++)
        OK(pthread_join(workers[i], NULL));
    FAULTS(stop(set), 1000);
    OK(PAPI_list_threads(NULL, &all.num));
    IS(all.num, 1);
    IS(PAPI_lock(PAPI_NUM_LOCK), PAPI_EINVAL);
    IS(PAPI_set_thr_specific(PAPI_NUM_TLS, NULL), PAPI_EINVAL);
}

static const char *wanted = "";

/* Prints each native event that has `wanted` in its name, and its unit masks. */
static void natives(void)
{
    int code = PAPI_NATIVE_MASK;
    int count = 0;
    PAPI_event_info_t info;
    OK(PAPI_enum_cmp_event(&code, PAPI_ENUM_FIRST, 0));
    do {
        int mask = code;
        count++;
        do {
            OK(PAPI_event_code_to_name(mask, info.symbol));
            IS(code_of(info.symbol), mask);
            if (!strstr(info.symbol, wanted))
                continue;
            OK(PAPI_get_event_info(mask, &info));
            printf("%s%s\t%s\n", mask == code ? "" : " ", info.symbol, info.long_descr);
        } while (PAPI_enum_event(&mask, PAPI_NTV_ENUM_UMASKS) == PAPI_OK);
    } while (PAPI_enum_event(&code, PAPI_ENUM_EVENTS) == PAPI_OK);
    IS(PAPI_get_component_info(0)->num_native_events, count);
}

/* Prints each preset that can be counted, with its formula and terms. */
static void presets(void)
{
    int code = PAPI_PRESET_MASK;
    int count = 0;
    PAPI_event_info_t info;
    do {
        OK(PAPI_get_event_info(code, &info));
        IS(code_of(info.symbol), code);
        HOLDS(info.event_type && strcmp(info.symbol, info.long_descr) != 0);
        if (info.count)
            printf("%s %s %s %s\n", info.symbol, info.derived, info.name[0], info.postfix);
        count++;
    } while (PAPI_enum_event(&code, PAPI_ENUM_EVENTS) == PAPI_OK);
    IS(count, 108);
    code = PAPI_L1_DCM;
    OK(PAPI_enum_event(&code, PAPI_PRESET_ENUM_TLB));
    IS(code, PAPI_TLB_DM);
}

static int has_code_of(const PAPI_shlib_info_t *libraries, void *function)
{
    for (int i = 0; i < libraries->count; i++)
        if (function >= libraries->map[i].text_start && function < libraries->map[i].text_end)
            return 1;
    return 0;
}

static void process(void)
{
    PAPI_dmem_info_t before, after;
    long kib = 4096L * getpagesize() / 1024;
    int count = PAPI_get_shared_lib_info()->count;
    void *library = dlopen("libresolv.so.2", RTLD_NOW);
    IS(PAPI_get_shared_lib_info()->count, count + 1);
    HOLDS(has_code_of(PAPI_get_shared_lib_info(), dlsym(library, "inet_net_pton")));
    HOLDS(!has_code_of(PAPI_get_shared_lib_info(), touch));
    OK(PAPI_get_dmem_info(&before));
    touch(4096);
    OK(PAPI_get_dmem_info(&after));
    WITHIN(after.high_water_mark - before.resident, kib * 3 / 4, kib * 5 / 4);
    WITHIN(after.peak - before.size, kib, kib * 5 / 4);
    IS(after.pagesize, getpagesize());
}

/* Prints the model's number, and each cache. */
static void hardware(void)
{
    const PAPI_hw_info_t *info = PAPI_get_hardware_info();
    void *cpu = NULL;
    int level_2_bytes = 0;
    printf("%d\n", info->cpuid_model);
    for (int level = 0; level < info->mem_hierarchy.levels; level++)
        for (const PAPI_mh_cache_info_t *cache = info->mem_hierarchy.level[level].cache;
             cache->type; cache++)
            printf("%d %d %dK\n", level + 1, PAPI_MH_CACHE_TYPE(cache->type), cache->size / 1024);
    OK(PAPI_enum_dev_type(PAPI_DEV_TYPE_ENUM__ALL, &cpu));
    OK(PAPI_get_dev_attr(cpu, 0, PAPI_DEV_ATTR__CPU_UINT_L2U_CACHE_SIZE, &level_2_bytes));
    IS(level_2_bytes, info->mem_hierarchy.level[1].cache[0].size);
    IS(PAPI_enum_dev_type(PAPI_DEV_TYPE_ENUM__ALL, &cpu), PAPI_EINVAL);
}

static __attribute__((noinline)) void touch_elsewhere(long pages)
{
    long size = getpagesize();
    char *memory = mmap(NULL, pages * size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, pages * size, MADV_NOHUGEPAGE);
    while (pages--)
        ((volatile char *)memory)[pages * size] = 2;
}

static void profiles(void)
{
    enum { SCALE = 512 }; /* a bucket for 256 bytes */
    unsigned own = 0, other = 0, rest = 0;
    PAPI_sprofil_t regions[] = {
        {&rest, 1, NULL, 2}, {&own, 4, touch, SCALE}, {&other, 4, touch_elsewhere, SCALE}};
    int set = set_of("page-faults");
    int code = code_of("page-faults");
    size_t bytes = 1000 * (size_t)getpagesize();
    char *memory = mmap(NULL, bytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void *(*volatile fill)(void *, int, size_t) = memset;
    madvise(memory, bytes, MADV_NOHUGEPAGE);
    IS(PAPI_sprofil(regions, 0, set, code, 10, 0), PAPI_EINVAL);
    OK(PAPI_sprofil(regions, 3, set, code, 10, PAPI_PROFIL_BUCKET_32));
    IS(PAPI_attach(set, getpid()), PAPI_ECOMBO);
    OK(PAPI_set_opt(PAPI_DOMAIN, &(PAPI_option_t){.domain = {0, set, PAPI_DOM_USER}}));
    OK(PAPI_start(set));
    touch(3000);
    touch_elsewhere(2000);
    fill(memory, 1, bytes);
    FAULTS(stop(set), 6000);
    WITHIN(own, 299, 301);
    WITHIN(other, 199, 201);
    WITHIN(rest, 99, 109);
    own = 0;
    OK(PAPI_sprofil(regions, 3, set, code, 10, PAPI_PROFIL_BUCKET_32 | PAPI_PROFIL_RANDOM));
    OK(PAPI_start(set));
    touch(4000);
    FAULTS(stop(set), 4000);
    WITHIN(own, 270, 330);
}

/* Ends with the status 11, after two messages. */
static void debug(void)
{
    IS(PAPI_start(77), PAPI_ENOEVST);
    IS(PAPI_set_debug(3), PAPI_EINVAL);
    OK(PAPI_set_debug(PAPI_VERB_ECONT));
    IS(PAPI_remove_named_event(set_of("cs"), "page-faults"), PAPI_EINVAL);
    OK(PAPI_set_debug(PAPI_VERB_ESTOP));
    IS(PAPI_query_event(PAPI_CSR_FAL), PAPI_ENOEVNT);
    PAPI_start(77);
}

/* As release 0.1.0 declared them. */
struct first_event_info {
    unsigned event_code;
    char symbol[1024], short_descr[64], long_descr[1024];
    int component_index;
    unsigned count;
};

struct first_hw_info {
    int ncpu, threads, cores, sockets, nnodes, totalcpus;
    char vendor_string[128], model_string[128];
    int cpu_max_mhz, cpu_min_mhz;
    float mhz;
};

int first_get_event_info(int code, struct first_event_info *info) __asm__("PAPI_get_event_info");

static void first_release(void)
{
    struct {
        struct first_event_info info;
        int beyond;
    } room = {.beyond = 77};
    OK(first_get_event_info(code_of("page-faults"), &room.info));
    HOLDS(strcmp(room.info.symbol, "page-faults") == 0);
    IS(room.info.count, 1);
    IS(room.beyond, 77);
    IS(offsetof(PAPI_hw_info_t, totalcpus), offsetof(struct first_hw_info, totalcpus));
    IS(offsetof(PAPI_hw_info_t, model_string), offsetof(struct first_hw_info, model_string));
    IS(offsetof(PAPI_hw_info_t, mhz), offsetof(struct first_hw_info, mhz));
}

int main(int argc, char **argv)
{
#define PART(name)                                                                                 \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*check)(void);
    } parts[] = {PART(attach),   PART(inherit),  PART(domains), PART(refusals),     PART(whole_cpu),
                 PART(options),  PART(threads),  PART(natives), PART(presets),      PART(process),
                 PART(hardware), PART(profiles), PART(debug),   PART(first_release)};
    IS(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    wanted = argc > 2 ? argv[2] : wanted;
    for (size_t i = 0; argc > 1 && i < sizeof parts / sizeof *parts; i++) {
        if (strcmp(argv[1], parts[i].name) == 0) {
            parts[i].check();
            return 0;
        }
    }
    return 2;
}
