#include "runtime/dotnet/dotnet.h"

#include <elf.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "tasks/procfs.h"

#define ENABLED "DOTNET_PerfMapEnabled=1"

struct dotnet_maps {
    char folder[32]; /* that we made for the files */
    char folder_variable[64];
    char *variables[3];
    uint64_t asked_ns; /* on the clock of files */
};

/* A program's own launcher has its settings beside it, and `dotnet` has the runtimes. */
static bool is_dotnet(const char *name)
{
    char path[PATH_MAX];
    char start[SELFMAG + 1];
    AUTO_FREE char *real = command_find_file(name, path, sizeof path) ? realpath(path, NULL) : NULL;
    if (!real || !file_read(start, sizeof start, "%s", real) || !text_equal(start, ELFMAG))
        return false;
    const char *base = text_base_name(real);
    if (text_equal(base, "dotnet"))
        text_format(path, sizeof path, "%.*shost/fxr", (int)(base - real), real);
    else
        text_format(path, sizeof path, "%s.runtimeconfig.json", real);
    return access(path, F_OK) == 0;
}

/* Unless the user has chosen already. */
static void *ask_for_maps(struct command_setup *command, struct notes *notes)
{
    if (getenv("DOTNET_PerfMapEnabled") || getenv("COMPlus_PerfMapEnabled") ||
        !is_dotnet(command->argv[0]))
        return NULL;
    struct dotnet_maps *maps = memory_zeroed(1, sizeof *maps);
    *maps = (struct dotnet_maps){"/tmp/pmutop-dotnet-XXXXXX",
                                 .asked_ns = clock_read_ns(CLOCK_REALTIME_COARSE)};
    if (!mkdtemp(maps->folder)) {
        free(maps);
        return NULL;
    }
    text_format(maps->folder_variable, sizeof maps->folder_variable, "DOTNET_PerfMapJitDumpPath=%s",
                maps->folder);
    maps->variables[0] = ENABLED;
    maps->variables[1] = maps->folder_variable;
    command->variables = maps->variables;
    notes_set(notes, "dotnet",
              "the command has " ENABLED
              ", so that .NET names its code; the files for that are removed afterwards");
    return maps;
}

/* The variables also reach the command's descendants. Those that are .NET leave a jitdump. */
static void list_writers(const struct dotnet_maps *maps, pid_t command, struct id_list *writers)
{
    AUTO_CLOSEDIR DIR *entries = opendir(maps->folder);
    if (command)
        ARRAY_PUSH(writers->ids, command);
    for (const char *name; (name = directory_next(entries));)
        if (text_starts_with(name, "jit-"))
            ARRAY_PUSH(writers->ids, (pid_t)strtol(name + strlen("jit-"), NULL, 10));
    id_list_sort(writers);
}

/* Before .NET 8 the maps go to /tmp, which also has those of earlier programs with that id. */
static bool is_made_for_us(const struct dotnet_maps *maps, const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
           timespec_ns(status.st_mtim) >= maps->asked_ns;
}

static void each_map(const void *prepared, pid_t command, perf_map_visitor *visit, void *context)
{
    const struct dotnet_maps *maps = prepared;
    CLEANUP(id_list_free) struct id_list writers = {0};
    list_writers(maps, command, &writers);
    ARRAY_EACH(pid, writers.ids) {
        char path[PATH_MAX];
        text_format(path, sizeof path, "%s/perf-%d.map", maps->folder, *pid);
        if (!is_made_for_us(maps, path))
            text_format(path, sizeof path, "/tmp/perf-%d.map", *pid);
        AUTO_CLOSE int file = is_made_for_us(maps, path) ? file_open_regular("%s", path) : -1;
        if (file >= 0)
            visit(context, *pid, file);
    }
}

static void remove_maps(void *prepared, pid_t command)
{
    static const char *const strays[] = {"/tmp/perf-%d.map", "/tmp/perfinfo-%d.map",
                                         "/tmp/jit-%d.dump"};
    CLEANUP(id_list_free) struct id_list writers = {0};
    AUTO_FREE struct dotnet_maps *maps = prepared;
    list_writers(maps, command, &writers);
    ARRAY_EACH(pid, writers.ids) {
        for (size_t i = 0; i < COUNT_OF(strays); i++) {
            char path[PATH_MAX];
            text_format(path, sizeof path, strays[i], *pid);
            if (is_made_for_us(maps, path))
                unlink(path);
        }
    }
    AUTO_CLOSEDIR DIR *entries = opendir(maps->folder);
    for (const char *name; entries && (name = directory_next(entries));)
        unlinkat(dirfd(entries), name, 0);
    rmdir(maps->folder);
}

const struct runtime dotnet_runtime = {
    .library_functions = (const char *const[]){"System.", NULL},
    .launch = &(const struct launch_support){ask_for_maps, each_map, remove_maps}};
