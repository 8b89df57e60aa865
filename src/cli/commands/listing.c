#include "cli/commands/listing.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"

enum { NARROWEST_COLUMN = 24 };

static OPTION_SETTER(set_format)
{
    options->format = value;
    return text_equal(value, "text") || text_equal(value, "json") ||
           option_bad_value(row, value, "text or json", error);
}

const struct option_group listing_options = {
    "Options",
    (const struct option_row[]){{0, "format", "FORMAT", set_format, 0, "text or json"}, {0}}};

bool listing_is_json(const struct options *options)
{
    return options->format && text_equal(options->format, "json");
}

bool listing_wraps(void)
{
    return isatty(STDOUT_FILENO);
}

void listing_print_wrapped(const char *text, int indent)
{
    struct winsize size = {0};
    AUTO_FREE char *safe = text_escape(text, TEXT_ASCII);
    const char *rest = safe;
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    int room = size.ws_col - indent;
    while (room >= NARROWEST_COLUMN && strlen(rest) > (size_t)room) {
        const char *space = memrchr(rest, ' ', (size_t)room + 1);
        int length = space ? (int)(space - rest) : room;
        printf("%.*s\n%*s", length, rest, indent, "");
        rest += length + (space != NULL);
    }
    puts(rest);
}

int listing_finish(void)
{
    struct error error;
    if (fflush(stdout) == 0 && !ferror(stdout))
        return STATUS_DONE;
    error_set_system(&error, "cannot write to standard output");
    return print_error(&error);
}
