#include "symbolize/jit/runtimes.h"

#include <limits.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "tasks/procfs.h"

#define JAVA_FLAGS "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"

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

static bool is_launched_by_us(pid_t pid)
{
    enum { DEEPEST = 64 };
    struct task_status status = {.parent = pid};
    for (int depth = 0; depth < DEEPEST && procfs_status(status.parent, &status); depth++)
        if (status.parent == getpid())
            return true;
    return false;
}

/* jcmd begins with a SIGQUIT, which a program that embeds a JVM may take as the order to stop. */
static void explain_java(pid_t pid, bool is_embedded, char *text, size_t size)
{
    if (!is_embedded && !is_launched_by_us(pid)) {
        text_format(text, size, "Java's code has names once you run: jcmd %d Compiler.perfmap",
                    pid);
        return;
    }
    text_format(text, size, "the Java code of process %d has names at its exit if it is started ",
                pid);
    text_append(text, size, "%s",
                is_embedded ? "with: JAVA_TOOL_OPTIONS='" JAVA_FLAGS "'" : "as: ");
    if (!is_embedded)
        append_command(pid, " " JAVA_FLAGS, text, size);
}

void runtime_explain_missing_map(pid_t pid, bool recorded, char *text, size_t size)
{
    char path[PATH_MAX];
    char program[PATH_MAX] = "";
    bool runs = !recorded && procfs_program(pid, program, sizeof program);
    const char *name = text_base_name(program);
    const struct runtime *runtime = runs ? runtime_of(pid, name) : NULL;
    if (runs && procfs_find_mapping(pid, "/libjvm.so", "", path, sizeof path)) {
        explain_java(pid, !text_equal(name, "java"), text, size);
    } else if (runtime) {
        text_format(text, size, "the JIT code of process %d has names if it is started as: %s", pid,
                    runtime->variable);
        append_command(pid, runtime->flag, text, size);
    } else {
        text_format(text, size,
                    "JIT code has names only if its process writes /tmp/perf-%d.map or a jitdump, "
                    "as with `node --perf-basic-prof`, `java " JAVA_FLAGS "`, or for a JVM that "
                    "still runs `jcmd %d Compiler.perfmap`",
                    runs ? procfs_inner_pid(pid) : pid, pid);
    }
}
