#include "event/machine.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/text.h"

enum { KIB = 1024, PROC_TEXT_SIZE = 8192 };

/* The value of the first line "name : value" in a file of /proc; empty if there is none. */
static bool find_field(const char *text, const char *name, char *value, size_t size)
{
    value[0] = '\0';
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (!text_starts_with(line, name))
            continue;
        const char *rest = line + strlen(name);
        rest += strspn(rest, " \t");
        if (*rest == ':') {
            rest += 1 + strspn(rest + 1, " \t");
            text_copy_span(value, size, rest, strcspn(rest, "\n"));
            return true;
        }
    }
    return false;
}

static double find_number(const char *text, const char *name)
{
    char value[64];
    find_field(text, name, value, sizeof value);
    return strtod(value, NULL);
}

/* An Arm CPU has no name for itself, only the numbers of its maker and part. */
static void name_arm_model(struct machine *machine, unsigned maker, unsigned part)
{
    static const struct {
        unsigned maker, part;
        const char *name;
    } models[] = {
        {0x41, 0xd03, "Arm Cortex-A53"},  {0x41, 0xd05, "Arm Cortex-A55"},
        {0x41, 0xd07, "Arm Cortex-A57"},  {0x41, 0xd08, "Arm Cortex-A72"},
        {0x41, 0xd0b, "Arm Cortex-A76"},  {0x41, 0xd0c, "Arm Neoverse N1"},
        {0x41, 0xd40, "Arm Neoverse V1"}, {0x41, 0xd49, "Arm Neoverse N2"},
        {0x41, 0xd4f, "Arm Neoverse V2"}, {0x46, 0x001, "Fujitsu A64FX"},
    };
    text_format(machine->model, sizeof machine->model, "Arm implementer 0x%02x, part 0x%03x", maker,
                part);
    for (size_t i = 0; i < COUNT_OF(models); i++)
        if (models[i].maker == maker && models[i].part == part)
            text_copy(machine->model, sizeof machine->model, models[i].name);
}

static struct machine_id identify(const char *text)
{
    struct machine_id id = {MAKER_OTHER, (unsigned)find_number(text, "cpu family"),
                            (unsigned)find_number(text, "model"),
                            (unsigned)find_number(text, "stepping")};
    if (find_number(text, "CPU implementer") == 0x41)
        return (struct machine_id){
            MAKER_ARM, 0, (unsigned)find_number(text, "CPU part"),
            (unsigned)(16 * find_number(text, "CPU variant") + find_number(text, "CPU revision"))};
    id.maker = strstr(text, "GenuineIntel")   ? MAKER_INTEL
               : strstr(text, "AuthenticAMD") ? MAKER_AMD
                                              : MAKER_OTHER;
    return id;
}

struct machine_id machine_identify(const char *sysfs)
{
    char text[PROC_TEXT_SIZE];
    file_read(text, sizeof text, "%s/../proc/cpuinfo", sysfs);
    return identify(text);
}

static void load_model(struct machine *machine, const char *sysfs)
{
    char text[PROC_TEXT_SIZE];
    file_read(text, sizeof text, "%s/../proc/cpuinfo", sysfs);
    unsigned maker = (unsigned)find_number(text, "CPU implementer");
    if (maker)
        name_arm_model(machine, maker, (unsigned)find_number(text, "CPU part"));
    else if (!find_field(text, "model name", machine->model, sizeof machine->model) &&
             !find_field(text, "cpu", machine->model, sizeof machine->model))
        text_copy(machine->model, sizeof machine->model, "unknown");
    machine->id = identify(text);
    machine->is_virtual = strstr(text, " hypervisor") != NULL;

    static const char *const frequencies[] = {"base_frequency", "cpuinfo_max_freq"};
    int64_t khz = 0;
    for (size_t i = 0; khz <= 0 && i < COUNT_OF(frequencies); i++)
        khz = file_read_number(0, "%s/devices/system/cpu/cpu%d/cpufreq/%s", sysfs,
                               cpus_next(&machine->online, 0), frequencies[i]);
    machine->mhz = khz > 0 ? (double)khz / 1000 : find_number(text, "cpu MHz");
}

static int node_of(const char *directory)
{
    AUTO_CLOSEDIR DIR *entries = directory_open_at(AT_FDCWD, "%s", directory);
    uint64_t node;
    for (const char *name; (name = directory_next(entries));)
        if (text_starts_with(name, "node") && text_to_unsigned(name + strlen("node"), &node))
            return (int)node;
    return 0;
}

static void add_cpu(struct machine *machine, const char *directory, int cpu)
{
    int socket = (int)file_read_number(0, "%s/topology/physical_package_id", directory);
    int die = (int)file_read_number(0, "%s/topology/die_id", directory);
    struct machine_cpu added = {.cpu = cpu,
                                .core =
                                    (int)file_read_number(cpu, "%s/topology/core_id", directory),
                                .socket = MAX(socket, 0),
                                .die = MAX(die, 0),
                                .node = node_of(directory)};
    bool new_socket = true;
    bool new_core = true;
    ARRAY_EACH(known, machine->cpus) {
        new_socket &= known->socket != added.socket;
        new_core &=
            known->socket != added.socket || known->die != added.die || known->core != added.core;
    }
    machine->sockets += new_socket;
    machine->cores += new_core;
    ARRAY_PUSH(machine->cpus, added);
}

static bool read_list(struct cpus *set, const char *directory, const char *file)
{
    char list[4096];
    return file_read(list, sizeof list, "%s/%s", directory, file) && cpus_parse(set, list);
}

/* Returns false after a CPU's last cache. A shared one is counted for the first CPU that has it. */
static bool add_cache(struct machine *machine, const char *directory, int cpu)
{
    struct machine_cache cache = {.instances = 1};
    struct cpus sharers;
    char size[32];
    if (!file_read(cache.type, sizeof cache.type, "%s/type", directory))
        return false;
    if (read_list(&sharers, directory, "shared_cpu_list") && cpus_next(&sharers, 0) != cpu)
        return true;
    cache.type[0] = (char)tolower((unsigned char)cache.type[0]);
    cache.level = (int)file_read_number(0, "%s/level", directory);
    cache.line_bytes = (unsigned)file_read_number(0, "%s/coherency_line_size", directory);
    cache.ways = (unsigned)file_read_number(0, "%s/ways_of_associativity", directory);
    file_read(size, sizeof size, "%s/size", directory);
    cache.bytes = strtoull(size, NULL, 10) * KIB;
    ARRAY_EACH(known, machine->caches) {
        if (known->level == cache.level && known->bytes == cache.bytes &&
            text_equal(known->type, cache.type)) {
            known->instances++;
            return true;
        }
    }
    ARRAY_PUSH(machine->caches, cache);
    return true;
}

static int compare_caches(const void *left, const void *right)
{
    const struct machine_cache *one = left;
    const struct machine_cache *other = right;
    int by_type = strcmp(one->type, other->type);
    if (one->level != other->level)
        return COMPARE(one->level, other->level);
    return by_type ? by_type : COMPARE(other->bytes, one->bytes);
}

static void load_cpus(struct machine *machine, const char *sysfs)
{
    if (!read_list(&machine->online, sysfs, "devices/system/cpu/online"))
        cpus_online(&machine->online);
    CPUS_EACH(cpu, &machine->online) {
        char directory[PATH_MAX];
        char cache[PATH_MAX];
        text_format(directory, sizeof directory, "%s/devices/system/cpu/cpu%d", sysfs, cpu);
        add_cpu(machine, directory, cpu);
        int index = 0;
        do
            text_format(cache, sizeof cache, "%s/cache/index%d", directory, index++);
        while (add_cache(machine, cache, cpu));
    }
    ARRAY_SORT(machine->caches, compare_caches);
}

static void load_memory(struct machine *machine, const char *sysfs)
{
    char text[PROC_TEXT_SIZE];
    struct cpus nodes; /* the same list syntax */
    file_read(text, sizeof text, "%s/../proc/meminfo", sysfs);
    machine->memory_bytes = (uint64_t)find_number(text, "MemTotal") * KIB;
    machine->nodes =
        read_list(&nodes, sysfs, "devices/system/node/online") ? cpus_count(&nodes) : 1;
}

void machine_load(struct machine *machine, const char *sysfs)
{
    struct utsname system = {0};
    *machine = (struct machine){0};
    uname(&system);
    text_copy(machine->architecture, sizeof machine->architecture, system.machine);
    text_copy(machine->kernel, sizeof machine->kernel, system.release);
    load_cpus(machine, sysfs);
    load_model(machine, sysfs);
    load_memory(machine, sysfs);
}

void machine_free(struct machine *machine)
{
    ARRAY_FREE(machine->cpus);
    ARRAY_FREE(machine->caches);
}

const struct machine_cpu *machine_find_cpu(const struct machine *machine, int cpu)
{
    ARRAY_EACH(known, machine->cpus) {
        if (known->cpu == cpu)
            return known;
    }
    return NULL;
}

const struct machine_cache *machine_data_cache(const struct machine *machine, int level)
{
    ARRAY_EACH(cache, machine->caches) {
        if (cache->level == level && !text_equal(cache->type, "instruction"))
            return cache;
    }
    return NULL;
}
