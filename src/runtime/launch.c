#include "runtime/launch.h"

#include "base/file.h"
#include "base/text.h"

void runtime_launch_prepare(struct runtime_launch *launch, struct command_setup *command,
                            struct notes *notes)
{
    RUNTIME_EACH(row)
    {
        if ((*row)->launch && !launch->prepared)
            *launch =
                (struct runtime_launch){(*row)->launch, (*row)->launch->prepare(command, notes)};
    }
}

void runtime_launch_each_map(const struct runtime_launch *launch, pid_t command,
                             perf_map_visitor *visit, void *context)
{
    if (launch->prepared)
        launch->support->each_map(launch->prepared, command, visit, context);
}

void runtime_launch_clean_up(struct runtime_launch *launch, pid_t command)
{
    if (launch->prepared)
        launch->support->clean_up(launch->prepared, command);
    launch->prepared = NULL;
}

/* As the last part of a word. */
static unsigned mentioned_in(const char *text)
{
    static const char between[] = " \t\n;&|()'\"`=";
    unsigned walkers = 0;
    for (size_t length; *(text += strspn(text, between)); text += length) {
        char word[PATH_MAX];
        length = strcspn(text, between);
        text_copy_span(word, sizeof word, text, length);
        for (enum walker walker = 0; walker < WALKER_COUNT; walker++)
            if (runtime_frame_support(walker)->is_command(text_base_name(word)))
                walkers |= 1U << walker;
    }
    return walkers;
}

unsigned runtime_launch_expected(char *const *argv)
{
    enum { SCRIPT_BYTES = 16384 };
    char path[PATH_MAX];
    char script[SCRIPT_BYTES];
    unsigned walkers = 0;
    for (char *const *word = argv; *word; word++)
        walkers |= mentioned_in(*word);
    if (command_find_file(argv[0], path, sizeof path) &&
        file_read(script, sizeof script, "%s", path) && text_starts_with(script, "#!"))
        walkers |= mentioned_in(script);
    return walkers;
}
