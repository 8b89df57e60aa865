#include "event/generic.h"

#include <strings.h>

#include "base/text.h"
#include "event/tracing.h"

#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id

static const struct generic {
    const char *name, *alias;
    uint32_t type, config;
    const char *description;
} generics[] = {
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "CPU cycles, at the current frequency"},
    {"instructions", NULL, HARDWARE(INSTRUCTIONS), "Instructions retired"},
    {"cache-references", NULL, HARDWARE(CACHE_REFERENCES), "Accesses to the last-level cache"},
    {"cache-misses", NULL, HARDWARE(CACHE_MISSES),
     "Misses of the last level on Intel, L2 on AMD, L1 data on Arm"},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "Branches retired"},
    {"branch-misses", NULL, HARDWARE(BRANCH_MISSES), "Mispredicted branches"},
    {"bus-cycles", NULL, HARDWARE(BUS_CYCLES), "Cycles of the bus clock"},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
     "Cycles spent waiting for instructions"},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
     "Cycles spent waiting for data or execution units"},
    {"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), "Cycles at the nominal frequency"},
    {"cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "Time on a CPU, by a timer"},
    {"task-clock", NULL, SOFTWARE(TASK_CLOCK), "Time on a CPU, by the task's clock"},
    {"off-cpu", NULL, PERF_TYPE_SOFTWARE, SOFTWARE_OFF_CPU, "Time spent waiting, by stack (BPF)"},
    {"wall-clock", NULL, PERF_TYPE_SOFTWARE, SOFTWARE_WALL_CLOCK, "Time running or waiting (BPF)"},
    {"heap", NULL, PERF_TYPE_SOFTWARE, SOFTWARE_HEAP,
     "Bytes of growth, by the code that holds them"},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS), "Page faults"},
    {"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "Page faults served from memory"},
    {"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that waited for storage"},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "Switches from one task to another"},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "Moves of a task between CPUs"},
    {"alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS), "Unaligned accesses fixed up"},
    {"emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS), "Instructions emulated by the kernel"},
    {"cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES), "Switches to a task of another cgroup"},
    {"dummy", NULL, SOFTWARE(DUMMY), "Counts nothing"},
};

enum { LOADS = 1, STORES = 2, PREFETCHES = 4 };

/* In the kernel's order. Each list of spellings starts with the one that we print. */
static const struct cache {
    const char *spellings[5];
    const char *description;
    unsigned operations;
} caches[] = {
    {{"L1-dcache", "l1-data", "l1-d", "l1d"}, "Level 1 data cache", LOADS | STORES | PREFETCHES},
    {{"L1-icache", "l1-instruction", "l1-i", "l1i"},
     "Level 1 instruction cache",
     LOADS | PREFETCHES},
    {{"LLC"}, "Last-level cache", LOADS | STORES | PREFETCHES},
    {{"dTLB", "d-tlb", "data-tlb"}, "Data TLB", LOADS | STORES | PREFETCHES},
    {{"iTLB", "i-tlb", "instruction-tlb"}, "Instruction TLB", LOADS},
    {{"branch", "bpu", "btb", "bpc"}, "Branch predictor", LOADS},
    {{"node"}, "Local memory", LOADS | STORES | PREFETCHES},
};
static const char *const operations[][5] = {
    {"loads", "load", "read"}, {"stores", "store", "write"}, {"prefetches", "prefetch"}};
static const char *const results[][5] = {{"refs", "reference", "ops", "access"},
                                         {"misses", "miss"}};

/* Consumes one of the spellings, and the dash after it. */
static bool take_word(const char **text, const char *const *spellings)
{
    for (; *spellings; spellings++) {
        size_t length = strlen(*spellings);
        if (strncasecmp(*text, *spellings, length) != 0)
            continue;
        const char *rest = *text + length;
        if (!*rest || (*rest == '-' && rest[1])) {
            *text = rest + (*rest == '-');
            return true;
        }
    }
    return false;
}

static size_t take_choice(const char **text, const char *const (*choices)[5], size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (take_word(text, choices[i]))
            return i;
    return 0;
}

static bool cache_lookup(const char *name, struct event_code *code)
{
    for (size_t cache = 0; cache < COUNT_OF(caches); cache++) {
        if (!take_word(&name, caches[cache].spellings))
            continue;
        if (!*name)
            return false;
        size_t operation = take_choice(&name, operations, COUNT_OF(operations));
        size_t result = take_choice(&name, results, COUNT_OF(results));
        *code = (struct event_code){PERF_TYPE_HW_CACHE, {cache | operation << 8 | result << 16}};
        return !*name && (caches[cache].operations >> operation & 1);
    }
    return false;
}

bool generic_lookup(const char *name, struct event_code *code)
{
    for (size_t i = 0; i < COUNT_OF(generics); i++) {
        const struct generic *generic = &generics[i];
        if (strcasecmp(name, generic->name) == 0 ||
            (generic->alias && strcasecmp(name, generic->alias) == 0)) {
            *code = (struct event_code){generic->type, {generic->config}};
            return true;
        }
    }
    return cache_lookup(name, code);
}

bool generic_name(const struct event_code *code, char *name, size_t size)
{
    uint32_t config = (uint32_t)code->config[0];
    for (size_t i = 0; i < COUNT_OF(generics); i++) {
        if (generics[i].type == code->type && generics[i].config == config) {
            text_copy(name, size, generics[i].name);
            return true;
        }
    }
    size_t cache = config & 0xff;
    size_t operation = config >> 8 & 0xff;
    size_t missed = config >> 16;
    if (code->type != PERF_TYPE_HW_CACHE || cache >= COUNT_OF(caches) ||
        operation >= COUNT_OF(operations) || missed > 1)
        return false;
    text_format(name, size, "%s-%s%s", caches[cache].spellings[0], operations[operation][missed],
                missed ? "-misses" : "");
    return true;
}

void generic_each(event_visitor *visit, void *context)
{
    for (size_t i = 0; i < COUNT_OF(generics); i++) {
        const struct generic *generic = &generics[i];
        enum event_kind kind = generic->type == PERF_TYPE_HARDWARE ? KIND_HARDWARE : KIND_SOFTWARE;
        visit(context,
              &(struct event_entry){kind, generic->name, generic->alias, generic->description});
    }
    for (size_t cache = 0; cache < COUNT_OF(caches); cache++) {
        for (size_t i = 0; i < COUNT_OF(operations) * 2; i++) {
            size_t operation = i / 2;
            size_t missed = i % 2;
            if (!(caches[cache].operations >> operation & 1))
                continue;
            struct event_code code = {PERF_TYPE_HW_CACHE, {cache | operation << 8 | missed << 16}};
            char name[64];
            char description[96];
            generic_name(&code, name, sizeof name);
            text_format(description, sizeof description, "%s: %s%s", caches[cache].description,
                        operations[operation][0], missed ? " that missed" : "");
            visit(context, &(struct event_entry){KIND_CACHE, name, NULL, description});
        }
    }
}
