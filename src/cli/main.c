/* Chooses the command. */
#include <locale.h>

#include "base/text.h"
#include "base/user/lent.h"
#include "cli/commands.h"
#include "cli/perf_options.h"

/* The first is the default. */
/* clang-format off */
static const struct cli_command *const commands[] = {
    &top_command,
    &stat_command,
    &calls_command,
    &record_command,
    &report_command,
    &daemon_command,
    &replay_command,
    &serve_command,
    &annotate_command,
    &script_command,
    &diff_command,
    &evlist_command,
    &buildid_list_command,
    &roofline_command,
    &list_command,
    &info_command,
};
/* clang-format on */

static void print_help(const struct cli_command *command)
{
    printf("Usage: pmutop %s\n\n%s.\n", command->usage, command->summary);
    options_print_help(command, stdout);
    if (command == commands[0])
        printf("  %-27s %s\n", "-V, --version", "the version");
    printf("\nExamples:\n%s", command->examples);
    for (size_t i = 1; command == commands[0] && i < COUNT_OF(commands); i++)
        printf("%s  %-12s %s\n", i == 1 ? "\nOther commands, each with its own --help:\n" : "",
               commands[i]->name, commands[i]->summary);
}

static const struct cli_command *find_command(const char *name, struct error *error)
{
    char names[256] = "";
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (text_equal(name, commands[i]->name))
            return commands[i];
        text_append(names, sizeof names, "%s%s", i ? ", " : "", commands[i]->name);
    }
    if (perf_command_substitute(name)) {
        error_set(error, true, 0, "pmutop does not have perf's command '%s'", name);
        error_set_fix(error, "%s", perf_command_substitute(name));
        return NULL;
    }
    error_set(error, true, 0, "unknown command '%s'", name);
    error_set_fix(error, "the commands are %s; to profile a program: pmutop -- %s", names, name);
    return NULL;
}

int main(int argc, char **argv)
{
    struct error error;
    lent_rights_settle();
    catch_faults();
    /* Only the character set: numbers in reports must not follow the locale. */
    setlocale(LC_CTYPE, "");
    if (argc > 2 && text_equal(argv[1], "--no-pager")) { /* perf's; we have none */
        argv[1] = argv[0];
        argv++;
        argc--;
    }
    if (argc == 2 && text_list_has("--version,-V,-v,version", argv[1])) {
        puts("pmutop " PMUTOP_VERSION);
        return STATUS_DONE;
    }
    if (argc > 1 && text_equal(argv[1], "help")) {
        const struct cli_command *asked = argc > 2 ? find_command(argv[2], &error) : commands[0];
        if (asked)
            print_help(asked);
        return asked ? STATUS_DONE : print_error(&error);
    }
    bool named = argc > 1 && argv[1][0] != '-';
    const struct cli_command *command = named ? find_command(argv[1], &error) : commands[0];
    if (!command)
        return print_error(&error);
    struct options *options = options_parse(command, argc - named, argv + named, &error);
    if (!options) {
        if (!error.fix[0])
            error_set_fix(&error, "`pmutop %s --help` lists the options", command->name);
        return print_error(&error);
    }
    if (options->sources.symfs) /* a root of the user's choosing */
        lent_rights_stop_inspecting();
    int status = STATUS_DONE;
    options->words = argv;
    if (options->help)
        print_help(command);
    else
        status = command->run(options);
    options_destroy(options);
    return status;
}
