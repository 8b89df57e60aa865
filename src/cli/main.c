/* Chooses the command. */
#include <locale.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/commands.h"
#include "ui/terminal.h"

static const struct command_row {
    const char *name;
    enum command_id id;
    int (*run)(struct options *options);
    const char *usage, *summary, *examples;
} commands[] = {
    {"top", COMMAND_TOP, run_top, "[top] [OPTIONS] [-- COMMAND...]",
     "the live view of hot functions; one report with --format, or off a terminal",
     "  pmutop                          the whole machine\n"
     "  pmutop -p nginx -g              processes by name, with stacks\n"
     "  pmutop -e cache-misses -- ./app\n"
     "  pmutop --format json --duration 5 > profile.json\n"},
};

_Noreturn void memory_exhausted(void)
{
    terminal_rescue();
    fputs("pmutop: out of memory\n        lower --max-memory, or raise ulimit -v\n", stderr);
    _exit(STATUS_FAILED);
}

static void print_help(const struct command_row *command)
{
    printf("Usage: pmutop %s\n\nShows %s.\n", command->usage, command->summary);
    options_print_help(command->id, stdout);
    printf("\nExamples:\n%s", command->examples);
    for (size_t i = 1; command == commands && i < COUNT_OF(commands); i++)
        printf("%s  %-8s %s\n", i == 1 ? "\nOther commands, each with its own --help:\n" : "",
               commands[i].name, commands[i].summary);
}

static const struct command_row *find_command(const char *name, struct error *error)
{
    char names[128] = "";
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (text_equal(name, commands[i].name))
            return &commands[i];
        text_append(names, sizeof names, "%s%s", i ? ", " : "", commands[i].name);
    }
    error_set(error, true, 0, "unknown command '%s'", name);
    error_set_fix(error, "the commands are %s; to profile a program: pmutop -- %s", names, name);
    return NULL;
}

int main(int argc, char **argv)
{
    struct error error;
    /* Only the character set: numbers in reports must not follow the locale. */
    setlocale(LC_CTYPE, "");
    if (argc == 2 && (text_equal(argv[1], "--version") || text_equal(argv[1], "-V"))) {
        puts("pmutop " PMUTOP_VERSION);
        return STATUS_DONE;
    }
    bool named = argc > 1 && argv[1][0] != '-';
    const struct command_row *command = named ? find_command(argv[1], &error) : commands;
    if (!command)
        return print_error(&error);
    CLEANUP(options_free) struct options options;
    if (!options_parse(command->id, argc - named, argv + named, &options, &error)) {
        if (!error.fix[0])
            error_set_fix(&error, "`pmutop %s --help` lists the options", command->name);
        return print_error(&error);
    }
    if (!options.help)
        return command->run(&options);
    print_help(command);
    return STATUS_DONE;
}
