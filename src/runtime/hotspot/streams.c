#include "runtime/hotspot/streams.h"

#include <string.h>

uint32_t hotspot_next_number(struct hotspot_stream *stream)
{
    enum { MOST_BYTES = 5, FIRST_THAT_GOES_ON = 192, BITS = 6 };
    uint32_t sum = 0;
    for (unsigned i = 0; stream->at < stream->end; i++) {
        uint32_t byte = *stream->at++;
        sum += (byte - stream->avoids_zero) << BITS * i;
        if (byte < FIRST_THAT_GOES_ON || i + 1 == MOST_BYTES)
            return sum;
    }
    stream->has_ended = true;
    return 0;
}

static uint32_t next_difference(struct hotspot_stream *stream)
{
    uint32_t number = hotspot_next_number(stream);
    return number >> 1 ^ -(number & 1);
}

/* The rows are in no order. */
struct hotspot_lines hotspot_find_lines(struct hotspot_stream table, uint32_t bytecode)
{
    enum { ESCAPE = 255, LINE_BITS = 3 };
    struct hotspot_lines lines = {0};
    uint32_t best = 0;
    for (uint32_t start = 0, line = 0; table.at < table.end && *table.at;) {
        uint32_t byte = *table.at++;
        start += byte == ESCAPE ? next_difference(&table) : byte >> LINE_BITS;
        line += byte == ESCAPE ? next_difference(&table) : byte % (1 << LINE_BITS);
        if (table.has_ended)
            break;
        lines.first = lines.first ? lines.first : line;
        if (start <= bytecode && start >= best) {
            best = start;
            lines.at_bytecode = line;
        }
    }
    return lines;
}

void hotspot_tidy_class_name(char *name)
{
    static const char lambda[] = "$$Lambda";
    char *end = strstr(name, "+0x");
    if (end)
        *end = '\0';
    end = strstr(name, lambda);
    if (end && !end[strlen(lambda) + strspn(end + strlen(lambda), "$0123456789")])
        end[strlen(lambda)] = '\0';
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '.';
}
