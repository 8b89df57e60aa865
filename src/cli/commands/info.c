/* pmutop info: the machine, what can be measured on it, and the fix for what cannot. */
#include <stdarg.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "check/abilities.h"
#include "cli/commands/info_check.h"
#include "cli/commands/listing.h"
#include "cli/option_groups.h"
#include "event/machine.h"
#include "event/trial.h"
#include "report/json_values.h"

enum { LABEL_WIDTH = 24, CPU_LIST_SIZE = 512, KIB = 1024 };

/* The sysctls under "kernel." that bear on measuring. */
static const char *const settings[] = {"perf_event_paranoid", "perf_event_max_sample_rate",
                                       "perf_event_mlock_kb", "kptr_restrict", "nmi_watchdog"};

struct info_options {
    struct options common;
    bool check;
};

struct facts {
    struct machine machine;
    struct catalog catalog;
    struct abilities abilities;
};

static bool read_setting(const char *name, int64_t *value)
{
    *value = file_read_number(INT64_MIN, "/proc/sys/kernel/%s", name);
    return *value != INT64_MIN;
}

static const char *pmu_kind(const struct pmu *pmu)
{
    return pmu->core ? "core" : pmu->uncore ? "uncore" : "other";
}

static unsigned count_counters(const struct pmu *pmu)
{
    return !pmu->core      ? 0
           : pmu->has_cpus ? machine_count_counters(pmu->type, cpus_next(&pmu->cpus, 0))
                           : machine_count_counters(0, -1);
}

static PRINTF_LIKE(2) void print_row(const char *label, const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    printf("  %-*s ", LABEL_WIDTH, label);
    listing_print_wrapped(text, LABEL_WIDTH + 3);
}

static struct number_text size_text(uint64_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
    struct number_text size;
    double amount = (double)bytes / KIB;
    size_t unit = 0;
    for (; amount >= KIB && unit + 1 < COUNT_OF(units); unit++)
        amount /= KIB;
    text_format(size.text, sizeof size.text, "%.4g %s", amount, units[unit]);
    return size;
}

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static void print_cache(const struct machine_cache *cache)
{
    char label[32];
    char shape[64] = "";
    text_format(label, sizeof label, "L%d %s cache", cache->level, cache->type);
    if (cache->line_bytes)
        text_append(shape, sizeof shape, ", %u-byte lines", cache->line_bytes);
    if (cache->ways)
        text_append(shape, sizeof shape, ", %u ways", cache->ways);
    print_row(label, "%zu x %s%s", cache->instances,
              cache->bytes ? size_text(cache->bytes).text : "unknown size", shape);
}

static void print_machine(const struct machine *machine)
{
    char online[CPU_LIST_SIZE];
    cpus_format(&machine->online, online, sizeof online);
    puts("Machine");
    print_row("CPU", "%s", machine->model);
    if (machine->mhz > 0)
        print_row("Frequency", "%.0f MHz", machine->mhz);
    print_row("Topology", "%zu socket%s, %zu core%s, %zu CPU%s (%s)", machine->sockets,
              plural(machine->sockets), machine->cores, plural(machine->cores), machine->cpus.count,
              plural(machine->cpus.count), online);
    ARRAY_EACH(cache, machine->caches)
        print_cache(cache);
    print_row("Memory", "%s in %zu node%s", size_text(machine->memory_bytes).text, machine->nodes,
              plural(machine->nodes));
    print_row("Kernel", "Linux %s, %s%s", machine->kernel, machine->architecture,
              machine->is_virtual ? ", in a virtual machine" : "");
}

static void print_pmus(const struct pmus *pmus)
{
    char uncore[1024] = "";
    char others[1024] = "";
    puts("\nPMUs");
    ARRAY_EACH(pmu, pmus->list) {
        char cpus[CPU_LIST_SIZE] = "all";
        unsigned counters = count_counters(pmu);
        char *names = pmu->uncore ? uncore : others;
        if (pmu->has_cpus)
            cpus_format(&pmu->cpus, cpus, sizeof cpus);
        if (counters)
            print_row("Core", "%s, %u general counters, CPUs: %s", pmu->name, counters, cpus);
        else if (pmu->core)
            print_row("Core", "%s, CPUs: %s", pmu->name, cpus);
        else if (pmu_box_count(pmus, pmu) == 1)
            text_append(names, sizeof others, "%s%s", names[0] ? ", " : "", pmu->name);
        else if (pmu_box_count(pmus, pmu))
            text_append(names, sizeof others, "%s%zu x %.*s", names[0] ? ", " : "",
                        pmu_box_count(pmus, pmu), (int)pmu_family_length(pmu), pmu->name);
    }
    if (!pmus->core_count)
        print_row("Core", "none");
    print_row("Uncore", "%s", uncore[0] ? uncore : "none");
    print_row("Other", "%s", others[0] ? others : "none");
}

/* Several abilities often lack one thing, which is explained once. */
static void print_ability(const struct abilities *abilities, const struct ability *ability)
{
    if (ability->present) {
        print_row(ability->title, "yes%s%s", ability->detail[0] ? ": " : "", ability->detail);
        return;
    }
    for (const struct ability *earlier = abilities->list.items; earlier < ability; earlier++) {
        if (!earlier->present && text_equal(earlier->lack.cause, ability->lack.cause)) {
            print_row(ability->title, "no: see \"%s\"", earlier->title);
            return;
        }
    }
    print_row(ability->title, "no: %s", ability->lack.cause);
    if (ability->lack.fix[0])
        print_row("", "fix: %s", ability->lack.fix);
}

static void print_text(const struct facts *facts)
{
    print_machine(&facts->machine);
    print_pmus(&facts->catalog.pmus);
    puts("\nSettings");
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        int64_t value;
        if (read_setting(settings[i], &value))
            printf("  kernel.%s = %jd\n", settings[i], (intmax_t)value);
    }
    printf("\nWhat %s can measure\n", geteuid() ? "this user" : "root");
    ARRAY_EACH(ability, facts->abilities.list)
        print_ability(&facts->abilities, ability);
}

static json_t *count_if_known(uint64_t count)
{
    return count ? json_count(count) : json_null();
}

static json_t *describe_topology(const struct machine *machine)
{
    json_t *cpus = json_array();
    ARRAY_EACH(cpu, machine->cpus)
        json_array_append_new(cpus, json_pack("{si si si}", "cpu", cpu->cpu, "core", cpu->core,
                                              "socket", cpu->socket));
    return json_pack("{so so so so}", "sockets", json_count(machine->sockets), "cores",
                     json_count(machine->cores), "nodes", json_count(machine->nodes), "cpus", cpus);
}

static json_t *describe_caches(const struct machine *machine)
{
    json_t *caches = json_array();
    ARRAY_EACH(cache, machine->caches)
        json_array_append_new(caches, json_pack("{si so so so so so}", "level", cache->level,
                                                "type", json_text(cache->type), "bytes",
                                                count_if_known(cache->bytes), "line_bytes",
                                                count_if_known(cache->line_bytes), "ways",
                                                count_if_known(cache->ways), "instances",
                                                json_count(cache->instances)));
    return caches;
}

static json_t *describe_pmus(const struct pmus *pmus)
{
    json_t *list = json_array();
    ARRAY_EACH(pmu, pmus->list) {
        char cpus[CPU_LIST_SIZE];
        cpus_format(&pmu->cpus, cpus, sizeof cpus);
        json_array_append_new(list, json_pack("{so so ss ss? so}", "name", json_text(pmu->name),
                                              "type", json_count(pmu->type), "kind", pmu_kind(pmu),
                                              "cpus", pmu->has_cpus ? cpus : NULL, "counters",
                                              count_if_known(count_counters(pmu))));
    }
    return list;
}

static json_t *describe_settings(void)
{
    json_t *object = json_object();
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        int64_t value;
        bool known = read_setting(settings[i], &value);
        json_object_set_new(object, settings[i], known ? json_integer(value) : json_null());
    }
    return object;
}

static json_t *describe_abilities(const struct abilities *abilities)
{
    json_t *object = json_object();
    ARRAY_EACH(ability, abilities->list) {
        json_t *value =
            ability->present
                ? json_pack("{sb so}", "available", true, "detail", json_text(ability->detail))
                : json_pack("{sb so so}", "available", false, "cause",
                            json_text(ability->lack.cause), "fix", json_text(ability->lack.fix));
        json_object_set_new(object, ability->key, value);
    }
    return object;
}

static void print_json(const struct facts *facts)
{
    const struct machine *machine = &facts->machine;
    json_t *cpu = json_pack("{so so so sb}", "model", json_text(machine->model), "architecture",
                            json_text(machine->architecture), "mhz",
                            machine->mhz > 0 ? json_real(machine->mhz) : json_null(), "virtual",
                            machine->is_virtual);
    json_write_document(
        json_pack("{si so so so so so so so so}", "schema", 1, "kernel", json_text(machine->kernel),
                  "cpu", cpu, "topology", describe_topology(machine), "caches",
                  describe_caches(machine), "memory_bytes", json_count(machine->memory_bytes),
                  "pmus", describe_pmus(&facts->catalog.pmus), "settings", describe_settings(),
                  "abilities", describe_abilities(&facts->abilities)),
        stdout);
}

static int run_info(struct options *options)
{
    if (options->arguments) {
        struct error error;
        error_set(&error, true, 0, "info takes no argument such as '%s'", options->arguments[0]);
        error_set_fix(&error, "`pmutop list PATTERN` describes events");
        return print_error(&error);
    }
    if (((const struct info_options *)options)->check)
        return run_check(options);
    struct facts facts;
    machine_load(&facts.machine, "/sys");
    catalog_open(&facts.catalog, "/sys");
    abilities_probe(&facts.abilities, &facts.catalog);
    (listing_is_json(options) ? print_json : print_text)(&facts);
    abilities_free(&facts.abilities);
    catalog_close(&facts.catalog);
    machine_free(&facts.machine);
    return listing_finish();
}

static const struct option_group own_options = {
    NULL, (const struct option_row[]){{0, "check", NULL, option_set_flag,
                                       offsetof(struct info_options, check),
                                       "try the default events on workloads with known answers"},
                                      {0}}};

const struct cli_command info_command = {
    .name = "info",
    .usage = "info [OPTIONS]",
    .summary = "Describes the machine, what can be measured on it, and how to get the rest",
    .examples = "  pmutop info\n"
                "  pmutop info --format json\n"
                "  pmutop info --check\n",
    .groups =
        (const struct option_group *const[]){&listing_options, &own_options, &help_options, NULL},
    .options_size = sizeof(struct info_options),
    .run = run_info,
};
