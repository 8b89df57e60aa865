#include "metric/cpu_events.h"

#include "base/file.h"
#include "base/text.h"
#include "event/cpu_family.h"

enum {
    ANY = 0, /* whatever has the name in sysfs */
    OLD_INTEL = CPU_SANDY_BRIDGE | CPU_SKYLAKE,
    FP_ARITH = CPU_SKYLAKE | CPU_ICE_LAKE,
    ZEN = CPU_ZEN_4 | CPU_ZEN_5,
    NEOVERSE = CPU_EARLY_N2 | CPU_N2 | CPU_V1 | CPU_V2,
};

/* Scales that are no number. */
enum { AS_IN_SYSFS = 0, WIDTH = -1, LINE_BYTES = 64 };

struct cpu_event {
    const char *name;
    unsigned families;
    int scale;
    const char *pmu;   /* NULL for that of the big cores, and "atom" for that of the E-cores */
    const char *terms; /* several events that are joined by '+' are summed */
    const char *leader;
};

/* clang-format off */
#define SYSFS(name, leader) {name, ANY, AS_IN_SYSFS, NULL, name, leader}
#define RAW(name, families, config, scale) {name, families, scale, NULL, "config=" #config, NULL}
#define ATOM(name, families, config, scale) {name, families, scale, "atom", "config=" #config, NULL}
#define DRAM(name, families, pmu, terms) {name, families, LINE_BYTES, pmu, terms, NULL}
#define CHANNEL(number, event) DRAM("dram-" #number, CPU_ZEN_2, "amd_df", "event=" #event ",umask=0x38")

/* Never libpfm4's names: 4.13 lacks some of these, and gives wrong codes for others. */
static const struct cpu_event cpu_events[] = {
    SYSFS("slots", "slots"),
    SYSFS("topdown-retiring", "slots"), SYSFS("topdown-bad-spec", "slots"),
    SYSFS("topdown-fe-bound", "slots"), SYSFS("topdown-be-bound", "slots"),
    SYSFS("topdown-heavy-ops", "slots"), SYSFS("topdown-br-mispredict", "slots"),
    SYSFS("topdown-fetch-lat", "slots"), SYSFS("topdown-mem-bound", "slots"),

    SYSFS("topdown-total-slots", NULL), SYSFS("topdown-slots-issued", NULL),
    SYSFS("topdown-slots-retired", NULL), SYSFS("topdown-fetch-bubbles", NULL),
    SYSFS("topdown-recovery-bubbles", NULL),
    RAW("topdown-unfed-slots", OLD_INTEL, 0x400019c, WIDTH),
    RAW("topdown-mispredicts", OLD_INTEL, 0xc5, 0),
    RAW("topdown-clears", OLD_INTEL, 0x10401c3, 0),

    ATOM("ecore-slots", CPU_E_CORE, 0x3c, WIDTH),
    ATOM("ecore-retiring", CPU_GRACEMONT, 0xc2, 0),
    ATOM("ecore-retiring", CPU_CRESTMONT, 0x72, 0),
    ATOM("ecore-retiring", CPU_SKYMONT, 0x2c2, 0),
    ATOM("ecore-bad-spec", CPU_CRESTMONT | CPU_SKYMONT, 0x73, 0),
    ATOM("ecore-fe-bound", CPU_GRACEMONT | CPU_CRESTMONT, 0x71, 0),
    ATOM("ecore-fe-bound", CPU_SKYMONT, 0x19c, 0),
    ATOM("ecore-be-bound", CPU_GRACEMONT | CPU_CRESTMONT, 0x74, 0),
    ATOM("ecore-be-bound", CPU_SKYMONT, 0x2a4, 0),

    RAW("zen-slots", ZEN, 0x76, WIDTH),
    RAW("zen-ops-retired", ZEN, 0xc1, 0),
    RAW("zen-ops-dispatched", ZEN, 0x7aa, 0),
    RAW("zen-frontend-slots", ZEN, 0x1000001a0, 0),
    RAW("zen-backend-slots", ZEN, 0x100001ea0, 0),
    RAW("zen-smt-slots", ZEN, 0x1000060a0, 0),
    RAW("zen-unfed-slots", CPU_ZEN_4, 0x1060001a0, WIDTH),
    RAW("zen-unfed-slots", CPU_ZEN_5, 0x1080001a0, WIDTH),
    RAW("zen-load-waits", ZEN, 0xa2d6, 0),
    RAW("zen-retire-waits", ZEN, 0x2d6, 0),
    RAW("zen-microcode-ops", ZEN, 0x1000000c2, 0),

    RAW("arm-slots", NEOVERSE, 0x11, WIDTH),
    RAW("arm-mispredict-slots", NEOVERSE, 0x10, WIDTH),
    RAW("arm-ops-retired", NEOVERSE, 0x3a, 0),
    RAW("arm-ops-speculated", NEOVERSE, 0x3b, 0),
    RAW("arm-stall-slots", CPU_N2 | CPU_V1 | CPU_V2, 0x3f, 0),
    RAW("n2-early-stall-slots", CPU_EARLY_N2, 0x3f, 0),
    RAW("n2-frontend-slots", CPU_N2 | CPU_V2, 0x3e, 0),
    RAW("n2-early-frontend-slots", CPU_EARLY_N2, 0x3e, 0),
    RAW("n2-backend-slots", CPU_EARLY_N2 | CPU_N2 | CPU_V2, 0x3d, 0),
    RAW("v1-frontend-slots", CPU_V1, 0x3e, 0),
    RAW("v1-backend-slots", CPU_V1, 0x3d, 0),

    RAW("fp-scalar-double", FP_ARITH, 0x1c7, 0), RAW("fp-scalar-single", FP_ARITH, 0x2c7, 0),
    RAW("fp-128-double", FP_ARITH, 0x4c7, 0), RAW("fp-128-single", FP_ARITH, 0x8c7, 0),
    RAW("fp-256-double", FP_ARITH, 0x10c7, 0), RAW("fp-256-single", FP_ARITH, 0x20c7, 0),
    RAW("fp-512-double", FP_ARITH, 0x40c7, 0), RAW("fp-512-single", FP_ARITH, 0x80c7, 0),
    RAW("fp-operations", CPU_ZEN_2 | CPU_ZEN_5, 0xf03, 0),
    RAW("fp-operations", CPU_ZEN_4, 0x1f03, 0),

    DRAM("dram-read", ANY, "uncore_imc", "cas_count_read"),
    DRAM("dram-written", ANY, "uncore_imc", "cas_count_write"),
    DRAM("dram-read", ANY, "uncore_imc", "cas_count_read_sch0+cas_count_read_sch1"),
    DRAM("dram-written", ANY, "uncore_imc", "cas_count_write_sch0+cas_count_write_sch1"),
    DRAM("dram-read", ANY, "uncore_imc", "data_reads"),
    DRAM("dram-written", ANY, "uncore_imc", "data_writes"),
    DRAM("dram-read", ANY, "uncore_imc_free_running", "data_read"),
    DRAM("dram-written", ANY, "uncore_imc_free_running", "data_write"),
    DRAM("dram-read", ZEN, "amd_umc", "config=0x10a"),
    DRAM("dram-written", ZEN, "amd_umc", "config=0x20a"),
    CHANNEL(0, 0x07), CHANNEL(1, 0x47), CHANNEL(2, 0x87), CHANNEL(3, 0xc7),
    CHANNEL(4, 0x107), CHANNEL(5, 0x147), CHANNEL(6, 0x187), CHANNEL(7, 0x1c7),
};
/* clang-format on */

static const struct pmu *core_pmu(const struct pmus *pmus, bool atom)
{
    ARRAY_EACH(pmu, pmus->list) {
        if (pmu->core &&
            (pmus->core_count == 1 || text_equal(pmu->name, atom ? "cpu_atom" : "cpu_core")))
            return pmu;
    }
    return NULL;
}

/* Slots in a cycle. */
static double width_of(unsigned family, const struct pmu *pmu)
{
    char text[32];
    uint64_t slots;
    if (family & NEOVERSE && file_read(text, sizeof text, "%s/caps/slots", pmu->directory) &&
        text_to_unsigned(text, &slots) && slots)
        return (double)slots;
    return family & OLD_INTEL                                 ? 4
           : family & (CPU_GRACEMONT | CPU_EARLY_N2 | CPU_N2) ? 5
           : family & (CPU_CRESTMONT | CPU_ZEN_4)             ? 6
                                                              : 8;
}

static bool parse_terms(struct catalog *catalog, const char *pmu, const char *terms,
                        struct event *event)
{
    CLEANUP(event_list_free) struct event_list parsed = {0};
    AUTO_FREE char *copy = memory_copy_string(terms);
    for (char *rest = copy, *summand; (summand = strsep(&rest, "+"));) {
        char text[EVENT_NAME_SIZE];
        text_format(text, sizeof text, "%s/%s/", pmu, summand);
        if (!catalog_parse(catalog, text, &parsed, &(struct error){0}))
            return false;
    }
    if (!parsed.events.count)
        return false;
    *event = parsed.events.items[0];
    for (size_t i = 1; i < parsed.events.count; i++)
        event_add_parts(event, &catalog->parts, parsed.events.items[i].parts,
                        parsed.events.items[i].part_count);
    return true;
}

static bool resolve_row(struct event_source source, const struct cpu_event *row,
                        struct event *event)
{
    const struct pmus *pmus = &source.catalog->pmus;
    unsigned family = cpu_family_of(&source.machine->id, pmus);
    bool atom = row->pmu && text_equal(row->pmu, "atom");
    const struct pmu *core = core_pmu(pmus, atom);
    bool on_core = !row->pmu || atom;
    if ((row->families && !(row->families & family)) || (on_core && !core))
        return false;
    /* E-cores have the members' names without `slots`. */
    if ((row->leader && on_core && !pmu_has_event(core, row->leader)) ||
        !parse_terms(source.catalog, on_core ? core->name : row->pmu, row->terms, event))
        return false;
    text_copy(event->name, sizeof event->name, row->name);
    if (row->scale)
        event->scale = row->scale == WIDTH && core ? width_of(family, core) : row->scale;
    if (row->scale == LINE_BYTES)
        text_copy(event->unit, sizeof event->unit, "bytes");
    return true;
}

bool cpu_event_is_known(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(cpu_events); i++)
        if (*name == *cpu_events[i].name && text_equal(name, cpu_events[i].name))
            return true;
    return false;
}

bool cpu_event_resolve(struct event_source source, const char *name, struct event *event,
                       const char **leader)
{
    for (size_t i = 0; i < COUNT_OF(cpu_events); i++) {
        *leader = cpu_events[i].leader;
        if (text_equal(name, cpu_events[i].name) && resolve_row(source, &cpu_events[i], event))
            return true;
    }
    return false;
}

bool cpu_event_spans_core(struct event_source source, const struct event *event)
{
    enum { ANY_THREAD = 1 << 21 };
    return source.machine->id.maker == MAKER_INTEL && text_starts_with(event->name, "topdown-") &&
           event->parts[0].code.config[0] & ANY_THREAD;
}
