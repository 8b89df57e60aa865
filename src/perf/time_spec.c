#include "perf/time_spec.h"

#include <ctype.h>
#include <math.h>

#include "base/array.h"

/* Digit by digit, as a double has too few. Leaves `*time_ns` as it is if there is no number. */
static bool read_seconds(const char **text, uint64_t *time_ns)
{
    enum { MOST_DIGITS = 10, MOST_DECIMALS = 9 };
    size_t digits = strspn(*text, "0123456789");
    bool has_point = (*text)[digits] == '.';
    const char *fraction = *text + digits + has_point;
    size_t decimals = has_point ? strspn(fraction, "0123456789") : 0;
    if (!digits && !decimals)
        return !has_point;
    if (digits > MOST_DIGITS || decimals > MOST_DECIMALS)
        return false;
    *time_ns = digits ? strtoull(*text, NULL, 10) : 0;
    for (size_t i = 0; i < MOST_DECIMALS; i++)
        *time_ns = *time_ns * 10 + (i < decimals ? (uint64_t)(fraction[i] - '0') : 0);
    *text = fraction + decimals;
    return true;
}

static bool read_range(const char **text, struct time_range *range)
{
    const char *start = *text;
    uint64_t last_ns = 0;
    if (!read_seconds(text, &range->begin_ns))
        return false;
    if (**text == ',') {
        ++*text;
        if (!read_seconds(text, &last_ns))
            return false;
    }
    range->end_ns = last_ns ? last_ns + 1 : UINT64_MAX;
    return *text > start && range->begin_ns < range->end_ns;
}

static bool read_percent(const char **text, double *share)
{
    char *end;
    *share = strtod(*text, &end) / 100;
    bool valid = (isdigit((unsigned char)**text) || **text == '.') && *end == '%';
    *text = end + valid;
    return valid;
}

static bool read_shares(const char **text, double *from, double *to)
{
    double share;
    unsigned long number = 1;
    if (!read_percent(text, &share))
        return false;
    if (**text == '-') {
        ++*text;
        *from = share;
        return read_percent(text, to) && *from <= *to && *to <= 1;
    }
    if (**text == '/' && isdigit((unsigned char)(*text)[1])) {
        char *end;
        number = strtoul(*text + 1, &end, 10);
        *text = end;
    }
    *from = share * (double)(number - 1);
    *to = share * (double)number;
    return number && *to <= 1 + 1e-9;
}

bool time_spec_parse(struct time_spec *spec, const char *text)
{
    *spec = (struct time_spec){.in_percent = strchr(text, '%') != NULL};
    const char *between = spec->in_percent ? ", " : " ";
    for (text += strspn(text, " "); *text && spec->count < MOST_TIME_RANGES; spec->count++) {
        size_t i = spec->count;
        if (spec->in_percent ? !read_shares(&text, &spec->shares[i].from, &spec->shares[i].to)
                             : !read_range(&text, &spec->ranges[i]))
            return false;
        if (*text && !strchr(between, *text))
            return false;
        text += strspn(text, between);
    }
    return spec->count && !*text;
}

void time_spec_resolve(struct time_spec *spec, uint64_t first_ns, uint64_t last_ns)
{
    double length_ns = fmin((double)(last_ns - first_ns), 1e19);
    for (size_t i = 0; spec->in_percent && i < spec->count; i++) {
        uint64_t begin_ns = first_ns + (uint64_t)round(spec->shares[i].from * length_ns);
        uint64_t end_ns = first_ns + (uint64_t)round(spec->shares[i].to * length_ns);
        /* Only the last range has its end, so that no sample is in two. */
        spec->ranges[i] = (struct time_range){
            begin_ns, end_ns >= last_ns || end_ns <= begin_ns ? MIN(end_ns, last_ns) + 1 : end_ns};
    }
}

bool time_spec_has(const struct time_spec *spec, uint64_t time_ns)
{
    for (size_t i = 0; i < spec->count; i++)
        if (time_range_has(spec->ranges[i], time_ns))
            return true;
    return !spec->count;
}

struct time_range time_spec_hull(const struct time_spec *spec)
{
    struct time_range hull = {spec->count ? UINT64_MAX : 0, spec->count ? 0 : UINT64_MAX};
    for (size_t i = 0; i < spec->count; i++)
        hull = (struct time_range){MIN(hull.begin_ns, spec->ranges[i].begin_ns),
                                   MAX(hull.end_ns, spec->ranges[i].end_ns)};
    return hull;
}

struct time_range time_spec_next_gap(const struct time_spec *spec, uint64_t time_ns)
{
    struct time_range gap = {UINT64_MAX, UINT64_MAX};
    for (const struct time_range *range = spec->ranges; range < spec->ranges + spec->count; range++)
        if (range->end_ns > time_ns && !time_spec_has(spec, range->end_ns))
            gap.begin_ns = MIN(gap.begin_ns, range->end_ns);
    for (const struct time_range *range = spec->ranges; range < spec->ranges + spec->count; range++)
        if (range->begin_ns > gap.begin_ns)
            gap.end_ns = MIN(gap.end_ns, range->begin_ns);
    return gap.end_ns == UINT64_MAX ? (struct time_range){0} : gap;
}
