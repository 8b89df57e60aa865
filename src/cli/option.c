#include "cli/option.h"

#include <ctype.h>
#include <math.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"

bool option_bad_value(const struct option_row *row, const char *value, const char *expected,
                      struct error *error)
{
    if (row->letter)
        return fail_usage(error, "bad value '%s' for -%c (--%s): expected %s", value, row->letter,
                          row->name, expected);
    return fail_usage(error, "bad value '%s' for --%s: expected %s", value, row->name, expected);
}

bool option_is_listed(const struct option_row *row)
{
    return row->help && row->set != option_refuse;
}

OPTION_SETTER(option_ignore)
{
    (void)options;
    return true;
}

OPTION_SETTER(option_refuse)
{
    (void)options;
    if (row->letter)
        error_set(error, true, 0, "pmutop does not have perf's -%c (--%s)", row->letter, row->name);
    else
        error_set(error, true, 0, "pmutop does not have perf's --%s", row->name);
    return fail_fix(error, "%s", row->help);
}

OPTION_SETTER(option_set_flag)
{
    OPTION_FIELD(bool) = true;
    return true;
}

OPTION_SETTER(option_set_text)
{
    OPTION_FIELD(const char *) = value;
    return *value || option_bad_value(row, value, row->value, error);
}

OPTION_SETTER(option_set_names)
{
    if (strstr(value, "file://"))
        return option_bad_value(row, value, "the names themselves, as in \"$(paste -sd, FILE)\"",
                                error);
    return option_set_text(row, value, options, error);
}

OPTION_SETTER(option_set_count)
{
    return (text_to_unsigned(value, &OPTION_FIELD(uint64_t)) && OPTION_FIELD(uint64_t) &&
            OPTION_FIELD(uint64_t) <= INT64_MAX) ||
           option_bad_value(row, value, "a whole number above 0", error);
}

OPTION_SETTER(option_set_delay)
{
    uint64_t ms;
    if (!text_to_unsigned(value, &ms) || ms > INT32_MAX)
        return option_bad_value(row, value, "one time in milliseconds", error);
    OPTION_FIELD(uint64_t) = ms * NS_PER_MS;
    return true;
}

static bool read_real(const char *text, double *number, const char **unit)
{
    char *end;
    *number = strtod(text, &end);
    *unit = end;
    return (isdigit((unsigned char)*text) || *text == '.') && end != text && isfinite(*number);
}

OPTION_SETTER(option_set_seconds)
{
    double number;
    const char *unit;
    bool valid = read_real(value, &number, &unit);
    double scale = !*unit || text_equal(unit, "s") ? 1
                   : text_equal(unit, "ms")        ? 1e-3
                   : text_equal(unit, "m")         ? 60
                                                   : 0;
    if (!valid || number * scale < 1e-3 || number * scale > 1e9)
        return option_bad_value(row, value, "a time in seconds, such as 2 or 0.5", error);
    OPTION_FIELD(uint64_t) = (uint64_t)(number * scale * (double)NS_PER_S);
    return true;
}

OPTION_SETTER(option_set_quantum)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    double number;
    const char *unit;
    bool valid = read_real(value, &number, &unit);
    unit += strspn(unit, " ");
    size_t at = 0; /* as in perf, a bare number is in nanoseconds */
    for (; *unit && at < COUNT_OF(units) && !text_equal(unit, units[at]); at++)
        number *= 1000;
    if (!valid || at == COUNT_OF(units) || number < 1 || number > 1e18)
        return option_bad_value(row, value, "a time in s, ms, us or ns, such as 100ms", error);
    OPTION_FIELD(uint64_t) = (uint64_t)llround(number);
    return true;
}

OPTION_SETTER(option_set_percent)
{
    const char *unit;
    return (read_real(value, &OPTION_FIELD(double), &unit) && OPTION_FIELD(double) <= 100 &&
            (!*unit || text_equal(unit, "%"))) ||
           option_bad_value(row, value, "a percentage from 0 to 100", error);
}

bool option_read_size(const char *text, size_t default_unit, size_t *bytes)
{
    static const char prefixes[] = "BKMG";
    double number;
    const char *unit;
    if (!read_real(text, &number, &unit))
        return false;
    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    if (*unit &&
        (!prefix || (unit[1] && !text_equal(unit + 1, "B") && !text_equal(unit + 1, "iB"))))
        return false;
    number *= (double)(prefix ? (size_t)1 << (10 * (prefix - prefixes)) : default_unit);
    *bytes = number < 1e15 ? (size_t)number : 0;
    return *bytes > 0;
}

OPTION_SETTER(option_add_to_list)
{
    char **list = &OPTION_FIELD(char *);
    size_t length = *list ? strlen(*list) : 0;
    size_t size = length + strlen(value) + 2;
    *list = memory_resize(*list, size, 1);
    text_format(*list + length, size - length, "%s%s", length ? "," : "", value);
    return true;
}
