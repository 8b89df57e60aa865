#include "symbolize/jit/runtimes.h"

#include <limits.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "tasks/procfs.h"

/* A runtime is known by the start of its program's name, or by a library. */
static const struct runtime {
    const char *program, *library;
    const char *variable, *flag; /* to put before its command, or after the first word */
} runtimes[] = {
    {"node", "/libnode.so", "", " --perf-basic-prof"},
    {"deno", NULL, "DENO_V8_FLAGS=--perf-basic-prof ", ""},
    {"dotnet", "/libcoreclr.so", "DOTNET_PerfMapEnabled=1 ", ""},
    {"ruby", "/libruby", "", " --yjit-perf"},
    {"php", NULL, "", " -d opcache.jit_debug=16"},
    {"beam", NULL, "ERL_FLAGS='+JPperf true' ", ""},
};

static const struct runtime *runtime_of(pid_t pid)
{
    char link[64];
    char program[PATH_MAX] = "";
    char path[PATH_MAX];
    text_format(link, sizeof link, "/proc/%d/exe", pid);
    if (readlink(link, program, sizeof program - 1) < 0)
        return NULL;
    for (const struct runtime *each = runtimes; each < runtimes + COUNT_OF(runtimes); each++)
        if (text_starts_with(text_base_name(program), each->program) ||
            (each->library && procfs_find_mapping(pid, each->library, "", path, sizeof path)))
            return each;
    return NULL;
}

/* As a shell would take it. A long one ends in dots. */
static void append_command(pid_t pid, const char *flag, char *text, size_t size)
{
    enum { LONGEST = 160 };
    char line[LONGEST + 2] = "";
    file_read(line, sizeof line - 1, "/proc/%d/cmdline", pid);
    for (const char *word = line; *word; word += strlen(word) + 1) {
        if (word + strlen(word) >= line + LONGEST || strpbrk(word, "'\n")) {
            text_append(text, size, " ...");
            return;
        }
        const char *quote = strpbrk(word, " \t\"\\$&|;<>()*?[]{}#~`!") ? "'" : "";
        text_append(text, size, "%s%s%s%s%s", word == line ? "" : " ", quote, word, quote,
                    word == line ? flag : "");
    }
}

void runtime_explain_missing_map(pid_t pid, bool recorded, char *text, size_t size)
{
    char path[PATH_MAX];
    const struct runtime *runtime = recorded ? NULL : runtime_of(pid);
    if (!recorded && procfs_find_mapping(pid, "/libjvm.so", "", path, sizeof path)) {
        text_format(text, size,
                    "Java's code has names only if its JVM writes a map. pmutop asks one that is "
                    "given with -p or zoomed to, and so does: jcmd %d Compiler.perfmap",
                    pid);
    } else if (runtime) {
        text_format(text, size, "the JIT code of process %d has names if it is started as: %s", pid,
                    runtime->variable);
        append_command(pid, runtime->flag, text, size);
    } else {
        text_format(text, size,
                    "JIT code has names only if its process writes /tmp/perf-%d.map or a jitdump: "
                    "most runtimes have an option for that, such as node --perf-basic-prof",
                    recorded ? pid : procfs_inner_pid(pid));
    }
}
