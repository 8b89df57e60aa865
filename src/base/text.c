#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "base/clock.h"
#include "base/memory.h"

void text_copy(char *to, size_t size, const char *from)
{
    text_copy_span(to, size, from, size);
}

void text_copy_span(char *to, size_t size, const char *from, size_t length)
{
    length = strnlen(from, MIN(length, size - 1));
    memmove(to, from, length);
    to[length] = '\0';
}

void text_format(char *to, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(to, size, format, arguments);
    va_end(arguments);
}

void text_append(char *to, size_t size, const char *format, ...)
{
    size_t used = strlen(to);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(to + used, size - used, format, arguments);
    va_end(arguments);
}

bool text_equal(const char *left, const char *right)
{
    return strcmp(left, right) == 0;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_starts_with_any(const char *text, const char *const *prefixes)
{
    for (; prefixes && *prefixes; prefixes++)
        if (text_starts_with(text, *prefixes))
            return true;
    return false;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && text_equal(text + length - suffix_length, suffix);
}

const char *text_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && slash[1] ? slash + 1 : path;
}

char *text_trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text;
}

bool text_list_has(const char *list, const char *entry)
{
    size_t length = strlen(entry);
    for (const char *at = list; length && (at = strstr(at, entry)); at++)
        if ((at == list || at[-1] == ',') && (at[length] == ',' || !at[length]))
            return true;
    return false;
}

uint64_t text_number_after(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

bool text_to_unsigned(const char *text, uint64_t *value)
{
    if (!isdigit((unsigned char)text[0]))
        return false;
    char *end;
    errno = 0;
    *value = strtoull(text, &end, tolower((unsigned char)text[1]) == 'x' ? 16 : 10);
    return !errno && !*end;
}

static bool same_letter(char left, char right)
{
    return tolower((unsigned char)left) == tolower((unsigned char)right);
}

size_t text_distance(const char *left, const char *right)
{
    enum { LONGEST = 127 };
    size_t rows[3][LONGEST + 1] = {{0}};
    size_t height = strnlen(left, LONGEST);
    size_t width = strnlen(right, LONGEST);
    for (size_t y = 0; y <= height; y++) {
        size_t *row = rows[y % 3];
        const size_t *above = rows[(y + 2) % 3];
        const size_t *two_above = rows[(y + 1) % 3];
        for (size_t x = 0; x <= width; x++) {
            if (!x || !y) {
                row[x] = x + y;
                continue;
            }
            size_t replace = above[x - 1] + !same_letter(left[y - 1], right[x - 1]);
            size_t add_or_drop = MIN(above[x], row[x - 1]) + 1;
            row[x] = MIN(replace, add_or_drop);
            if (x > 1 && y > 1 && same_letter(left[y - 1], right[x - 2]) &&
                same_letter(left[y - 2], right[x - 1]))
                row[x] = MIN(row[x], two_above[x - 2] + 1);
        }
    }
    return rows[height % 3][width];
}

size_t text_decode(const char *text, uint32_t *character)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *character = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    uint32_t value = bytes[0] & (0xffU >> (length + 1));
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3fU);
    }
    if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value < 0xe000))
        return 0;
    *character = value;
    return length;
}

static bool is_safe(uint32_t character, enum text_safety safety)
{
    if (safety == TEXT_VALID)
        return true;
    if (character < 0x20 || (character >= 0x7f && character < 0xa0))
        return false;
    if (safety == TEXT_ASCII)
        return character < 0x80;
    /* Line separators and direction marks rearrange the text around them. */
    return !(character == 0x200e || character == 0x200f ||
             (character >= 0x2028 && character <= 0x202e) ||
             (character >= 0x2066 && character <= 0x2069) || character == 0xfffe ||
             character == 0xffff);
}

char *text_escape(const char *text, enum text_safety safety)
{
    char *escaped = memory_resize(NULL, strlen(text) + 1, 4);
    char *out = escaped;
    while (*text) {
        uint32_t character;
        size_t length = text_decode(text, &character);
        if (length && is_safe(character, safety)) {
            out = mempcpy(out, text, length);
            text += length;
        } else {
            out += snprintf(out, 5, "\\x%02x", (unsigned char)*text++);
        }
    }
    *out = '\0';
    return escaped;
}

struct number_text text_grouped(uint64_t number)
{
    char digits[24];
    struct number_text result = {{0}};
    int count = snprintf(digits, sizeof digits, "%" PRIu64, number);
    for (int i = 0, out = 0; i < count; i++) {
        if (i && (count - i) % 3 == 0)
            result.text[out++] = ',';
        result.text[out++] = digits[i];
    }
    return result;
}

struct number_text text_compact(double number)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    struct number_text result;
    size_t prefix = 0;
    for (; number >= 999.5 && prefix + 1 < COUNT_OF(prefixes); prefix++)
        number /= 1000;
    int decimals = !prefix || number >= 99.95 ? 0 : number >= 9.995 ? 1 : 2;
    text_format(result.text, sizeof result.text, "%.*f%s", decimals, number, prefixes[prefix]);
    return result;
}

int text_width(const char *text)
{
    int width = 0;
    for (; *text && (unsigned char)*text < 0x80; text++)
        width++;
    if (!*text)
        return width;
    locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    locale_t before = uselocale(unicode);
    while (*text) {
        uint32_t character;
        size_t length = text_decode(text, &character);
        width += length ? abs(wcwidth((wchar_t)character)) : 1;
        text += length ? length : 1;
    }
    uselocale(before);
    if (unicode)
        freelocale(unicode);
    return width;
}

int text_field_width(const char *text, int cells)
{
    return cells ? cells + (int)strlen(text) - text_width(text) : 0;
}

struct number_text text_duration(uint64_t ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    struct number_text out;
    uint64_t seconds = ns / NS_PER_S + (ns % NS_PER_S >= NS_PER_S / 2);
    double number = (double)ns;
    size_t unit = 0;
    for (; number >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        number /= 1000;
    if (seconds < 100)
        text_format(out.text, sizeof out.text, "%.3g %s", number, units[unit]);
    else if (seconds < 3600)
        text_format(out.text, sizeof out.text, "%" PRIu64 " min", seconds / 60);
    else if (seconds < 100 * UINT64_C(3600))
        text_format(out.text, sizeof out.text, "%" PRIu64 " h", seconds / 3600);
    else
        text_format(out.text, sizeof out.text, "%.3g days", (double)seconds / 86400);
    uint64_t rest = seconds < 3600 ? seconds % 60 : seconds / 60 % 60;
    if (seconds >= 100 && seconds < 100 * UINT64_C(3600) && rest)
        text_append(out.text, sizeof out.text, " %" PRIu64 " %s", rest,
                    seconds < 3600 ? "s" : "min");
    return out;
}

struct number_text text_timestamp(uint64_t ns)
{
    struct number_text out;
    bool is_fine = ns % 1000;
    text_format(out.text, sizeof out.text, "%" PRIu64 ".%0*" PRIu64, ns / NS_PER_S, is_fine ? 9 : 6,
                ns % NS_PER_S / (is_fine ? 1 : 1000));
    return out;
}
