#include "runtime/python/line_table.h"

#include <linux/types.h>
#include <stdbool.h>
#include <stdint.h>

#include "bpf/runtimes/python_record.h"

/* Pairs: how far the next line starts, and how much its number is higher. */
static int64_t line_to_3_9(const struct python_lines *lines, int64_t offset)
{
    int64_t line = lines->first_line;
    for (size_t at = 0; at + 1 < lines->size; at += 2) {
        offset -= lines->bytes[at];
        if (offset < 0)
            return line;
        line += (int8_t)lines->bytes[at + 1];
    }
    return lines->size < PYTHON_LINE_BYTES ? line : 0; /* the last line has no end */
}

/* Pairs: the length of a range, and how much its line is higher. */
static int64_t line_in_3_10(const struct python_lines *lines, int64_t offset)
{
    int64_t line = lines->first_line;
    for (size_t at = 0; at + 1 < lines->size; at += 2) {
        int8_t change = (int8_t)lines->bytes[at + 1];
        line += change == INT8_MIN ? 0 : change;
        offset -= lines->bytes[at];
        if (offset < 0)
            return line;
    }
    return 0;
}

/* Six bits to a byte, lowest first, and the sign in the lowest bit of all. */
static int64_t signed_number_at(const struct python_lines *lines, size_t at)
{
    enum { MORE = 64 };
    int64_t value = 0;
    for (unsigned shift = 0; shift < 32 && at < lines->size; shift += 6) {
        value |= (int64_t)(lines->bytes[at] % MORE) << shift;
        if (!(lines->bytes[at++] & MORE))
            break;
    }
    return value & 1 ? -(value / 2) : value / 2;
}

/* Only the first byte of an entry has the top bit. It also has the form, and the length of the
 * range in units of two bytes, less one. */
static int64_t line_from_3_11(const struct python_lines *lines, int64_t offset)
{
    enum { STARTS = 128, SAME_LINE = 10, TWO_LINES_ON = 12, WITHOUT_COLUMNS = 13, LONG = 14 };
    int64_t line = lines->first_line;
    for (size_t at = 0; at < lines->size; at++) {
        int form = lines->bytes[at] >> 3 & 15;
        if (!(lines->bytes[at] & STARTS))
            continue;
        if (form >= SAME_LINE && form <= TWO_LINES_ON)
            line += form - SAME_LINE;
        else if (form == WITHOUT_COLUMNS || form == LONG)
            line += signed_number_at(lines, at + 1);
        offset -= (int64_t)2 * ((lines->bytes[at] & 7) + 1);
        if (offset < 0)
            return line;
    }
    return 0;
}

uint32_t python_line_at(const struct python_lines *lines, int32_t offset)
{
    int64_t line = offset < 0           ? lines->first_line /* it has not begun to run */
                   : lines->minor <= 9  ? line_to_3_9(lines, offset)
                   : lines->minor == 10 ? line_in_3_10(lines, offset)
                                        : line_from_3_11(lines, offset);
    return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}
