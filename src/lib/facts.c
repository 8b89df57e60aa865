#include "lib/facts.h"

#include <pthread.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "event/trial.h"
#include "lib/guard.h"

static struct machine machine;

const char *pmutop_version(void)
{
    return PMUTOP_VERSION;
}

uint64_t pmutop_real_ns(void)
{
    return clock_now_ns();
}

uint64_t pmutop_thread_ns(void)
{
    return clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
}

static bool load_step(void *context, struct error *error)
{
    (void)error;
    machine_load(context, "/sys");
    return true;
}

static void load_once(void)
{
    guarded(load_step, &machine);
}

const struct machine *facts_machine(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    return &machine;
}

static struct machine_cache cache_at(int level)
{
    const struct machine_cache *cache = machine_data_cache(&machine, level);
    return cache ? *cache : (struct machine_cache){0};
}

uint64_t pmutop_machine(enum pmutop_fact fact)
{
    static const unsigned makers[] = {
        [MAKER_INTEL] = PMUTOP_INTEL, [MAKER_AMD] = PMUTOP_AMD, [MAKER_ARM] = PMUTOP_ARM};
    if (fact == PMUTOP_COUNTERS)
        return machine_count_counters(0, -1);
    facts_machine();
    const uint64_t facts[] = {
        [PMUTOP_CPUS] = machine.cpus.count,
        [PMUTOP_CORES] = machine.cores,
        [PMUTOP_SOCKETS] = machine.sockets,
        [PMUTOP_NODES] = machine.nodes,
        [PMUTOP_CLOCK_KHZ] = (uint64_t)(machine.mhz * 1000),
        [PMUTOP_MEMORY_BYTES] = machine.memory_bytes,
        [PMUTOP_LINE_BYTES] = cache_at(1).line_bytes,
        [PMUTOP_L1_BYTES] = cache_at(1).bytes,
        [PMUTOP_L2_BYTES] = cache_at(2).bytes,
        [PMUTOP_L3_BYTES] = cache_at(3).bytes,
        [PMUTOP_MAKER] = makers[machine.id.maker],
        [PMUTOP_FAMILY] = machine.id.family,
        [PMUTOP_MODEL_NUMBER] = machine.id.model,
        [PMUTOP_STEPPING] = machine.id.revision,
        [PMUTOP_IS_VIRTUAL] = machine.is_virtual,
    };
    return (size_t)fact < COUNT_OF(facts) ? facts[fact] : 0;
}

const char *pmutop_machine_model(void)
{
    return facts_machine()->model;
}

int pmutop_machine_cache(size_t index, struct pmutop_cache *cache)
{
    if (!cache || index >= facts_machine()->caches.count)
        return refuse(PMUTOP_INVALID, "there is no cache %zu, or no place for it", index);
    const struct machine_cache *own = &machine.caches.items[index];
    *cache = (struct pmutop_cache){.level = own->level,
                                   .holds_data = !text_equal(own->type, "instruction"),
                                   .holds_instructions = !text_equal(own->type, "data"),
                                   .line_bytes = own->line_bytes,
                                   .ways = own->ways,
                                   .bytes = own->bytes};
    return PMUTOP_OK;
}

int pmutop_query(const char *events)
{
    pmutop_set *set;
    int status = pmutop_set_create(&set, events ? events : "", 0);
    pmutop_set_destroy(set);
    return status;
}
