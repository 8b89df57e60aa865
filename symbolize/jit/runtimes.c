#include "symbolize/jit/runtimes.h"

#include <limits.h>

#include "base/file.h"
#include "base/text.h"
#include "tasks/procfs.h"

/* A runtime is known by the start of its program's name, or by a library. */
static const struct runtime {
    const char *program, *library;
    const char *variable, *flag; /* to put before its command, or after the first word */
    bool is_read;                /* from its memory, so that only --native needs a map */
} runtimes[] = {
    {"java", "/libjvm.so",
     "JAVA_TOOL_OPTIONS='-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit' ", "", true},
    {"node", "/libnode.so", "", " --perf-basic-prof", true},
    {"ruby", "/libruby", "", " --yjit-perf", true},
    {"php", NULL, "", " -d opcache.jit_debug=16", true},
    {"deno", NULL, "DENO_V8_FLAGS=--perf-basic-prof ", "", false},
    {"dotnet", "/libcoreclr.so", "DOTNET_PerfMapEnabled=1 ", "", false},
    {"beam", NULL, "ERL_FLAGS='+JPperf true' ", "", false},
};

static const struct runtime *runtime_of(pid_t pid, const char *program)
{
    char path[PATH_MAX];
    for (const struct runtime *each = runtimes; each < runtimes + COUNT_OF(runtimes); each++)
        if (text_starts_with(program, each->program) ||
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

void runtime_explain_missing_map(const struct symbol_sources *sources, pid_t pid, char *text,
                                 size_t size)
{
    char program[PATH_MAX] = "";
    bool runs = !sources->recorded && procfs_program(pid, program, sizeof program);
    const struct runtime *runtime = runs ? runtime_of(pid, text_base_name(program)) : NULL;
    if (runtime && runtime->is_read && !sources->native) {
        *text = '\0';
    } else if (runtime) {
        text_format(text, size, "the JIT code of process %d has names if it is started as: %s", pid,
                    runtime->variable);
        append_command(pid, runtime->flag, text, size);
    } else {
        text_format(text, size,
                    "JIT code has names only if its process writes /tmp/perf-%d.map or a jitdump%s",
                    runs ? procfs_inner_pid(pid) : pid,
                    sources->recorded && !sources->native
                        ? ". Java and Node.js need neither in a recording of pmutop's own"
                        : "");
    }
}
