/* PAPI's two descriptions of the machine: as a struct, and as the attributes of a device. */
#include <pthread.h>
#include <string.h>

#include "lib/papi/shared.h"

static PAPI_hw_info_t hardware;

static int fact(enum pmutop_fact which)
{
    return (int)pmutop_machine(which);
}

static int ratio_of(enum pmutop_fact whole, enum pmutop_fact part)
{
    return fact(whole) / MAX(fact(part), 1);
}

static void add_cache(PAPI_mh_info_t *hierarchy, const struct pmutop_cache *cache)
{
    if (cache->level < 1 || cache->level > PAPI_MAX_MEM_HIERARCHY_LEVELS)
        return;
    PAPI_mh_cache_info_t *places = hierarchy->level[cache->level - 1].cache;
    size_t place = 0;
    while (place < PAPI_MH_MAX_LEVELS && places[place].type)
        place++;
    if (place == PAPI_MH_MAX_LEVELS)
        return;
    places[place] = (PAPI_mh_cache_info_t){
        .type = (cache->holds_data ? PAPI_MH_TYPE_DATA : 0) |
                (cache->holds_instructions ? PAPI_MH_TYPE_INST : 0),
        .size = (int)MIN(cache->bytes, INT_MAX),
        .line_size = (int)cache->line_bytes,
        .num_lines = cache->line_bytes ? (int)(cache->bytes / cache->line_bytes) : 0,
        .associativity = (int)cache->ways};
    hierarchy->levels = MAX(hierarchy->levels, cache->level);
}

static void describe_hardware(void)
{
    static const int vendors[] = {[PMUTOP_INTEL] = PAPI_VENDOR_INTEL,
                                  [PMUTOP_AMD] = PAPI_VENDOR_AMD,
                                  [PMUTOP_ARM] = PAPI_VENDOR_ARM_ARM};
    const char *model = pmutop_machine_model();
    size_t maker = (size_t)fact(PMUTOP_MAKER);
    struct pmutop_cache cache;
    hardware =
        (PAPI_hw_info_t){.ncpu = ratio_of(PMUTOP_CPUS, PMUTOP_NODES),
                         .threads = ratio_of(PMUTOP_CPUS, PMUTOP_CORES),
                         .cores = ratio_of(PMUTOP_CORES, PMUTOP_SOCKETS),
                         .sockets = fact(PMUTOP_SOCKETS),
                         .nnodes = fact(PMUTOP_NODES),
                         .totalcpus = fact(PMUTOP_CPUS),
                         .mhz = (float)fact(PMUTOP_CLOCK_KHZ) / 1000,
                         .vendor = maker < COUNT_OF(vendors) ? vendors[maker] : PAPI_VENDOR_UNKNOWN,
                         .model = fact(PMUTOP_MODEL_NUMBER),
                         .revision = (float)fact(PMUTOP_STEPPING),
                         .cpuid_family = fact(PMUTOP_FAMILY),
                         .cpuid_model = fact(PMUTOP_MODEL_NUMBER),
                         .cpuid_stepping = fact(PMUTOP_STEPPING),
                         .virtualized = fact(PMUTOP_IS_VIRTUAL)};
    hardware.cpu_max_mhz = hardware.cpu_min_mhz = hardware.clock_mhz = (int)hardware.mhz;
    PAPI_COPY(hardware.model_string, model);
    snprintf(hardware.vendor_string, PAPI_MAX_STR_LEN, "%.*s", (int)strcspn(model, " ("), model);
    for (size_t i = 0; pmutop_machine_cache(i, &cache) == PMUTOP_OK; i++)
        add_cache(&hardware.mem_hierarchy, &cache);
}

const PAPI_hw_info_t *PAPI_get_hardware_info(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, describe_hardware);
    return &hardware;
}

/* The list has the CPU, and starts again after its end. The handle is the struct. */
int PAPI_enum_dev_type(int modifier, void **handle)
{
    static _Thread_local bool gave_cpu;
    if (!handle)
        return papi_result(PAPI_EINVAL);
    gave_cpu =
        modifier == PAPI_DEV_TYPE_ENUM__FIRST || (modifier & PAPI_DEV_TYPE_ENUM__CPU && !gave_cpu);
    *handle = gave_cpu ? (void *)PAPI_get_hardware_info() : NULL;
    return papi_answer(gave_cpu ? PAPI_OK : PAPI_EINVAL);
}

static int give_number(void *value, int number)
{
    *(int *)value = number;
    return PAPI_OK;
}

static int give_text(void *value, const char *text)
{
    *(const char **)value = text;
    return PAPI_OK;
}

int PAPI_get_dev_type_attr(void *handle, PAPI_dev_type_attr_e attribute, void *value)
{
    if (handle != PAPI_get_hardware_info() || !value)
        return papi_result(PAPI_EINVAL);
    switch (attribute) {
    case PAPI_DEV_TYPE_ATTR__INT_PAPI_ID:
        return give_number(value, PAPI_DEV_TYPE_ID__CPU);
    case PAPI_DEV_TYPE_ATTR__INT_VENDOR_ID:
        return give_number(value, hardware.vendor);
    case PAPI_DEV_TYPE_ATTR__INT_COUNT:
        return give_number(value, hardware.sockets);
    case PAPI_DEV_TYPE_ATTR__CHAR_NAME:
        return give_text(value, hardware.vendor_string);
    case PAPI_DEV_TYPE_ATTR__CHAR_STATUS:
        return give_text(value, "Available");
    default:
        return papi_result(PAPI_ENOSUPP);
    }
}

/* These attributes come in fours: for the two caches of level 1, and for levels 2 and 3. */
static int cache_attribute(int index)
{
    int type = index % 4 ? PAPI_MH_TYPE_DATA : PAPI_MH_TYPE_INST;
    const PAPI_mh_level_t *level = &hardware.mem_hierarchy.level[MAX(index % 4 - 1, 0)];
    for (size_t i = 0; i < PAPI_MH_MAX_LEVELS; i++) {
        const PAPI_mh_cache_info_t *cache = &level->cache[i];
        const int figures[] = {cache->size, cache->line_size, cache->num_lines,
                               cache->associativity};
        if (cache->type & type)
            return figures[index / 4];
    }
    return 0;
}

int PAPI_get_dev_attr(void *handle, int id, PAPI_dev_attr_e attribute, void *value)
{
    if (handle != PAPI_get_hardware_info() || !value)
        return papi_result(PAPI_EINVAL);
    const int figures[] = {
        [PAPI_DEV_ATTR__CPU_UINT_SOCKET_COUNT] = hardware.sockets,
        [PAPI_DEV_ATTR__CPU_UINT_NUMA_COUNT] = hardware.nnodes,
        [PAPI_DEV_ATTR__CPU_UINT_CORE_COUNT] = hardware.cores,
        [PAPI_DEV_ATTR__CPU_UINT_THREAD_COUNT] = hardware.totalcpus,
        [PAPI_DEV_ATTR__CPU_UINT_FAMILY] = hardware.cpuid_family,
        [PAPI_DEV_ATTR__CPU_UINT_MODEL] = hardware.cpuid_model,
        [PAPI_DEV_ATTR__CPU_UINT_STEPPING] = hardware.cpuid_stepping,
    };
    if (attribute < 0 || attribute >= (int)COUNT_OF(figures))
        return papi_result(PAPI_ENOSUPP);
    if (id < 0 || id >= hardware.sockets)
        return papi_result(PAPI_EINVAL);
    if (attribute == PAPI_DEV_ATTR__CPU_CHAR_NAME)
        return give_text(value, hardware.model_string);
    if (attribute < PAPI_DEV_ATTR__CPU_UINT_SOCKET_COUNT)
        return give_number(value,
                           cache_attribute(attribute - PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_SIZE));
    return give_number(value, figures[attribute]);
}
