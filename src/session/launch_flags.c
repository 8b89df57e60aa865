#include "session/launch_flags.h"

#include <limits.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

enum { SCRIPT_BYTES = 16384 };

/* A variable also reaches a runtime that a script or a build tool starts. */
static const struct setting {
    const char *programs;
    const char *beside; /* the end of a file's name that only its programs have beside them */
    const char *variable, *flag;
    const char *sign; /* that the user has already chosen; NULL if any value is one */
    const char *purpose;
} settings[] = {
    {"node,nodejs,npm,npx,yarn,pnpm", NULL, "NODE_OPTIONS", "--perf-basic-prof", "--perf-",
     "Node.js names its code"},
    {"java,mvn,gradle,sbt", NULL, "JAVA_TOOL_OPTIONS", "-XX:+PreserveFramePointer",
     "PreserveFramePointer", "Java has whole stacks"},
    {"dotnet,pwsh", ".runtimeconfig.json", "DOTNET_PerfMapEnabled", "1", NULL,
     ".NET names its code"},
};

/* The command's words, and the start of its file if that is a script. */
static char *describe_command(char *const *argv, const char *path)
{
    CLEANUP(memory_stream_free) struct memory_stream text;
    char script[SCRIPT_BYTES] = "";
    FILE *out = memory_stream_open(&text);
    for (; *argv; argv++)
        fprintf(out, "%s\n", *argv);
    if (file_read(script, sizeof script, "%s", path) && text_starts_with(script, "#!"))
        fputs(script, out);
    return memory_copy_string(memory_stream_text(&text));
}

/* As the last part of a word, with or without a version: "/usr/bin/python3.12". */
static bool mentions(const char *text, const char *programs)
{
    static const char between[] = " \t\n;&|()'\"`=";
    for (size_t length; *(text += strspn(text, between)); text += length) {
        char word[PATH_MAX];
        length = strcspn(text, between);
        text_copy_span(word, sizeof word, text, length);
        char *name = (char *)text_base_name(word);
        char *version = name + strcspn(name, "0123456789");
        if (version > name && !version[strspn(version, "0123456789.t")])
            *version = '\0';
        if (*name && text_list_has(programs, name))
            return true;
    }
    return false;
}

static bool has_file_beside(const char *path, const char *end)
{
    char beside[PATH_MAX];
    text_format(beside, sizeof beside, "%s%s", path, end ? end : "");
    return end && access(beside, F_OK) == 0;
}

static void add_variable(struct launch_flags *flags, const struct setting *setting,
                         const char *command, struct notes *notes)
{
    const char *before = getenv(setting->variable);
    const char *sign = setting->sign ? setting->sign : setting->variable;
    if (strstr(command, sign) || (before && (!setting->sign || strstr(before, sign))))
        return;
    CLEANUP(memory_stream_free) struct memory_stream text;
    fprintf(memory_stream_open(&text), "%s=%s%s%s", setting->variable, setting->flag,
            before ? " " : "", before ? before : "");
    ARRAY_PUSH(flags->variables, memory_copy_string(memory_stream_text(&text)));
    notes_set(notes, setting->variable, "the command has %s=%s, so that %s", setting->variable,
              setting->flag, setting->purpose);
}

/* 0 if the JDK's "release" file does not tell. */
static long java_version(const char *path)
{
    static const char label[] = "JAVA_VERSION=\"";
    char release[4096];
    AUTO_FREE char *real = realpath(path, NULL);
    const char *found = real && file_read(release, sizeof release, "%.*s../release",
                                          (int)(text_base_name(real) - real), real)
                            ? strstr(release, label)
                            : NULL;
    return found ? strtol(found + strlen(label), NULL, 10) : 0;
}

/* These would do harm in a variable: Node.js refuses its two there, and an older JVM the last. */
static void add_words(struct launch_flags *flags, const char *path, bool names_java,
                      struct notes *notes)
{
    const char *name = text_base_name(path);
    /* With its map V8 starts a log, and would leave that in the working folder. "+" has no name. */
    if (text_list_has("node,nodejs", name) && notes_has(notes, "NODE_OPTIONS"))
        ARRAY_APPEND(flags->words, ((char *[]){"--no-logfile-per-isolate", "--logfile=+"}), 2);
    else if (notes_has(notes, "NODE_OPTIONS"))
        notes_set(notes, "v8 log",
                  "with that flag, Node.js leaves an isolate-*-v8.log where it runs");
    if (text_equal(name, "java") && names_java && java_version(path) >= 17) {
        ARRAY_APPEND(flags->words,
                     ((char *[]){"-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit"}), 2);
        notes_set(notes, "java",
                  "java has -XX:+DumpPerfMapAtExit, so that its last code has names");
    }
}

void launch_flags_choose(struct launch_flags *flags, const struct command_setup *asked,
                         bool names_java, struct notes *notes)
{
    char path[PATH_MAX];
    command_find_file(asked->argv[0], path, sizeof path);
    AUTO_FREE char *command = describe_command(asked->argv, path);
    flags->expects_python = mentions(command, "python");
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (mentions(command, settings[i].programs) || has_file_beside(path, settings[i].beside))
            add_variable(flags, &settings[i], command, notes);
    ARRAY_PUSH(flags->variables, NULL);
    ARRAY_PUSH(flags->words, asked->argv[0]);
    add_words(flags, path, names_java, notes);
    for (char *const *word = asked->argv; *word; word++)
        ARRAY_PUSH(flags->words, word[1]);
    flags->setup = *asked;
    flags->setup.argv = flags->words.items;
    flags->setup.variables = flags->variables.items;
}

void launch_flags_free(struct launch_flags *flags)
{
    ARRAY_EACH(variable, flags->variables)
        free(*variable);
    ARRAY_FREE(flags->variables);
    ARRAY_FREE(flags->words);
}
