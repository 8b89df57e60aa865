#include "symbolize/jit/jit.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "symbolize/files/root.h"
#include "symbolize/jit/dump_symbols.h"
#include "symbolize/jit/runtimes.h"
#include "tasks/procfs.h"

/* The times of files and of processes come from clocks that tick this coarsely. */
#define CLOCK_SLACK_NS (20 * NS_PER_MS)

enum { LONGEST_LINE = 2048, MOST_LINES = 64 * 1024 * 1024 };

static uint64_t start_time_ns(const struct task_status *status)
{
    uint64_t age_ticks = procfs_now_ticks() - status->start_ticks;
    uint64_t now_ns = clock_now_ns();
    return now_ns - MIN(now_ns, age_ticks * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK)));
}

/* On the samples' clock. */
static uint64_t written_time_ns(const struct stat *map)
{
    uint64_t boot_ns = clock_read_ns(CLOCK_REALTIME) - clock_now_ns();
    return MAX(timespec_ns(map->st_mtim), boot_ns + 1) - boot_ns;
}

struct owner {
    bool runs;
    uint64_t from_ns, until_ns; /* when a map of its can have been written last */
};

static struct owner find_owner(const struct symbol_sources *sources, const struct module *module)
{
    struct task_status process;
    uint64_t replaced_ns = module->uses->replaced_ns;
    bool exists = procfs_status(module->identity.pid, &process) &&
                  (process.state != 'Z' || process.threads > 1);
    uint64_t started_ns = exists ? start_time_ns(&process) : 0;
    /* One whose start we did not see has taken over the id. */
    if (!replaced_ns && started_ns > module->interned_ns + CLOCK_SLACK_NS)
        replaced_ns = started_ns;
    struct owner owner = {exists && !replaced_ns, module->identity.born_ns,
                          replaced_ns ? replaced_ns - CLOCK_SLACK_NS : UINT64_MAX};
    if (owner.from_ns)
        owner.from_ns -= CLOCK_SLACK_NS;
    else
        owner.from_ns = MAX(owner.runs ? started_ns : sources->began_ns, NS_PER_S) - NS_PER_S;
    return owner;
}

/* /tmp keeps the maps of other programs that had this id, and anyone can write there. */
static int open_live_map(const struct symbol_sources *sources, const struct module *module,
                         const char *folder, struct stat *map)
{
    pid_t pid = module->identity.pid;
    struct owner owner = find_owner(sources, module);
    uid_t user = owner.runs ? procfs_user_of(pid) : (uid_t)-1;
    AUTO_CLOSE int file =
        root_open_file(owner.runs ? root_of_process(pid).path : "", "%s/perf-%d.map", folder,
                       owner.runs ? procfs_inner_pid(pid) : pid);
    if (file < 0 || fstat(file, map) != 0 || written_time_ns(map) < owner.from_ns ||
        written_time_ns(map) > owner.until_ns ||
        (user != (uid_t)-1 && map->st_uid && map->st_uid != user))
        return -1;
    return take_descriptor(&file);
}

static int open_map_in(const struct symbol_sources *sources, const struct module *module,
                       const char *folder, struct stat *map)
{
    pid_t pid = module->identity.pid;
    if (!sources->recorded)
        return open_live_map(sources, module, folder, map);
    if (module->uses->replaced_ns) /* the file is that of the last program with this id */
        return -1;
    int file = sources->symfs ? root_open_file(sources->symfs, "%s/perf-%d.map", folder, pid) : -1;
    return file < 0 && module->identity.recorded_ns
               ? file_open_regular("%s/perf-%d.map", folder, pid)
               : file;
}

/* .NET can be told of another folder, and then puts its map there beside its jitdump. */
static int open_map(const struct symbol_sources *sources, const struct module *module,
                    struct stat *map)
{
    char folder[PATH_MAX];
    const struct module *dump = module->uses->dump;
    if (dump)
        text_copy_span(folder, sizeof folder, dump->path,
                       (size_t)(text_base_name(dump->path) - dump->path));
    int file = dump ? open_map_in(sources, module, folder, map) : -1;
    return file >= 0 ? file : open_map_in(sources, module, "/tmp", map);
}

void jit_explain_replacement(const struct module *module, struct symtab *table)
{
    text_format(
        table->problem, sizeof table->problem,
        "some JIT code has no names: /tmp/perf-%d.map belongs to a later program with that id",
        module->identity.pid);
}

static int by_start_then_age(const void *left, const void *right)
{
    const struct symbol *one = left;
    const struct symbol *other = right;
    return one->start != other->start ? COMPARE(one->start, other->start)
                                      : COMPARE(one->name, other->name);
}

/* Names are stored in the order of their lines, so a name's place tells its age. */
static void drop_replaced(struct symtab *table)
{
    struct symbol *symbols = table->symbols.items;
    size_t kept = 0;
    ARRAY_SORT(table->symbols, by_start_then_age);
    for (size_t i = 0; i < table->symbols.count; i++) {
        const struct symbol *last = kept ? &symbols[kept - 1] : NULL;
        bool overlaps = last && symbols[i].start - last->start < last->size;
        if (overlaps && last->name > symbols[i].name)
            continue;
        kept -= overlaps;
        symbols[kept++] = symbols[i];
    }
    table->symbols.count = kept;
}

/* Code that was replaced goes first. Returns the size at which to do this again. */
static size_t make_room(struct symtab *table, const struct jit_selection *selection)
{
    drop_replaced(table);
    jit_pack_names(table);
    if (jit_table_bytes(table) > selection->most_bytes / 2)
        jit_keep_sampled(table, selection);
    return MAX(selection->most_bytes, 2 * jit_table_bytes(table));
}

void jit_parse(FILE *map, const struct jit_selection *selection, struct symtab *table)
{
    size_t most_bytes = selection->most_bytes;
    char line[LONGEST_LINE];
    bool continues = false;
    for (size_t count = 0; count < MOST_LINES && fgets(line, sizeof line, map); count++) {
        bool is_rest = continues;
        char *rest;
        continues = !strchr(line, '\n');
        uint64_t start = strtoull(line, &rest, 16);
        uint64_t size = *rest == ' ' ? strtoull(rest, &rest, 16) : 0;
        /* A last line with no end is still being written. */
        if (is_rest || (continues && feof(map)) || *rest != ' ' || !size || size > UINT32_MAX)
            continue;
        const char *name = text_trim(rest);
        if (*name && (!table->is_partial || jit_is_sampled(selection, start, size)))
            symtab_add(table,
                       (struct symbol){.start = start, .size = (uint32_t)size, .rank = RANK_GLOBAL},
                       name, strlen(name));
        if (jit_table_bytes(table) > most_bytes)
            most_bytes = make_room(table, selection);
    }
    drop_replaced(table);
    symtab_finish(table);
}

static int open_dump(const struct symbol_sources *sources, const struct module *module,
                     struct error *error)
{
    const struct module *dump = module->uses->dump;
    return dump ? locate_module(sources, dump, module->identity.pid, error) : -1;
}

/* False if there is none. */
static bool read_map(const struct symbol_sources *sources, const struct module *module,
                     const struct jit_selection *selection, struct symtab *table)
{
    struct stat status = {0};
    CLEANUP(symtab_free) struct symtab own = {0};
    char *recorded = module->uses->recorded_map;
    int file = recorded ? -1 : open_map(sources, module, &status);
    AUTO_FCLOSE FILE *map = recorded   ? fmemopen(recorded, strlen(recorded), "r")
                            : file < 0 ? NULL
                                       : fdopen(file, "r");
    if (!map)
        return false;
    jit_parse(map, selection, table->symbols.count ? &own : table);
    table->is_partial |= own.is_partial;
    symtab_fill_gaps(table, &own);
    if (file >= 0 && fstat(file, &status) == 0)
        table->written_ns = written_time_ns(&status);
    return true;
}

void jit_read_symbols(const struct symbol_sources *sources, const struct module *module,
                      const struct jit_selection *selection, struct symtab *table)
{
    struct error error = {0};
    int dump = open_dump(sources, module, &error);
    if (dump >= 0 && !jitdump_read_symbols(dump, selection, table))
        text_format(table->problem, sizeof table->problem,
                    "%s is damaged, so some JIT code has no names", module->uses->dump->path);
    if (read_map(sources, module, selection, table) || dump >= 0)
        return;
    if (error.cause[0])
        text_copy(table->problem, sizeof table->problem, error.cause);
    else if (module->uses->replaced_ns)
        jit_explain_replacement(module, table);
    else
        runtime_explain_missing_map(sources, module->identity.pid, table->problem,
                                    sizeof table->problem);
}

/* Takes the descriptor. */
static uint64_t stamp_of(int file)
{
    struct stat status;
    AUTO_CLOSE int own = file;
    return own < 0 || fstat(own, &status) != 0
               ? 0
               : timespec_ns(status.st_mtim) + (uint64_t)status.st_size;
}

uint64_t jit_stamp(const struct symbol_sources *sources, const struct module *module)
{
    return stamp_of(open_map(sources, module, &(struct stat){0})) +
           stamp_of(open_dump(sources, module, &(struct error){0}));
}

bool jit_has_ended(const struct symbol_sources *sources, const struct module *module)
{
    return !find_owner(sources, module).runs;
}

bool jit_is_of_successor(const struct module *module, const struct symtab *table)
{
    uint64_t replaced_ns = module->uses->replaced_ns;
    return replaced_ns && table->written_ns + CLOCK_SLACK_NS > replaced_ns;
}
