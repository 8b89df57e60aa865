#include "base/user/calendar.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* The year 2200. */
#define LATEST_S INT64_C(7258118400)

static const struct length_unit {
    const char *names;
    double seconds;
} units[] = {
    {"ms,msec", 0.001},          {"s,sec,second,seconds", 1}, {"m,min,minute,minutes", 60},
    {"h,hr,hour,hours", 3600},   {"d,day,days", 86400},       {"w,week,weeks", 604800},
    {"M,month,months", 2629800}, {"y,year,years", 31557600},
};

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

/* Moves past it. 0 if it is none. */
static double read_unit(const char **text)
{
    char name[16];
    size_t length = 0;
    while (isalpha((unsigned char)(*text)[length]))
        length++;
    text_copy_span(name, sizeof name, *text, length);
    *text += length;
    for (size_t i = 0; length && i < COUNT_OF(units); i++)
        if (text_list_has(units[i].names, name))
            return units[i].seconds;
    return length || **text ? 0 : 1;
}

bool calendar_read_length(const char *text, uint64_t *length_ns)
{
    double seconds = 0;
    text = skip_blanks(text);
    do {
        char digits[32];
        char *end;
        text_copy_span(digits, sizeof digits, text, strspn(text, "0123456789."));
        double number = strtod(digits, &end);
        text = skip_blanks(text + strlen(digits));
        double unit = read_unit(&text);
        if (end == digits || *end || unit <= 0)
            return false;
        seconds += number * unit;
    } while (*(text = skip_blanks(text)));
    *length_ns = seconds < (double)LATEST_S ? (uint64_t)(seconds * (double)NS_PER_S + 0.5) : 0;
    return seconds < (double)LATEST_S;
}

static struct tm local_parts(uint64_t time_ns)
{
    struct tm parts = {0};
    tzset();
    localtime_r(&(time_t){(time_t)(time_ns / NS_PER_S)}, &parts);
    return parts;
}

/* mktime() may take either of an hour that comes twice. */
static time_t from_local(struct tm parts)
{
    struct tm summer = parts;
    summer.tm_isdst = 1;
    parts.tm_isdst = -1;
    time_t any = mktime(&parts);
    time_t first = mktime(&summer);
    return first < any && summer.tm_hour == parts.tm_hour && summer.tm_min == parts.tm_min ? first
                                                                                           : any;
}

/* Moves past the first of the forms that fits. */
static bool read_form(const char **text, const char *const *forms, struct tm *parts)
{
    for (; *forms; forms++) {
        struct tm tried = *parts;
        const char *end = strptime(*text, *forms, &tried);
        if (end) {
            *parts = tried;
            *text = skip_blanks(end);
            return true;
        }
    }
    return false;
}

/* False for a date that the calendar does not have. */
static bool read_day(const char **text, struct tm *parts, bool *has_day)
{
    static const char *const names[] = {"yesterday", "today", "tomorrow"};
    static const char *const dates[] = {"%Y-%m-%d", "%a %Y-%m-%d", NULL};
    for (int i = 0; i < (int)COUNT_OF(names); i++) {
        if (strncasecmp(*text, names[i], strlen(names[i])) == 0) {
            parts->tm_mday += i - 1;
            *text = skip_blanks(*text + strlen(names[i]));
            return *has_day = true;
        }
    }
    *has_day = read_form(text, dates, parts);
    *text += *has_day && **text == 'T' && (*text)[1];
    parts->tm_year += parts->tm_year < 100 - 1900 ? 2000 : 0;
    struct tm settled = *parts;
    timegm(&settled);
    return settled.tm_mday == parts->tm_mday;
}

static bool read_absolute(const char *text, uint64_t now_ns, uint64_t *time_ns)
{
    static const char *const times[] = {"%H:%M:%S", "%H:%M", NULL};
    static const char *const zones[] = {"%z", "UTC", NULL};
    struct tm parts = local_parts(now_ns);
    bool has_day;
    if (text_ends_with(text, "UTC"))
        gmtime_r(&(time_t){(time_t)(now_ns / NS_PER_S)}, &parts);
    parts.tm_hour = parts.tm_min = parts.tm_sec = 0;
    const char *colon = strchr(text, ':');
    bool is_exact =
        colon && strlen(colon) > 3 && (colon[3] != '-' || (colon - text > 3 && colon[-3] == 'T'));
    if (!read_day(&text, &parts, &has_day) || (!read_form(&text, times, &parts) && !has_day))
        return false;
    if (*text == '.') /* history has whole seconds */
        text = skip_blanks(text + 1 + strspn(text + 1, "0123456789"));
    parts.tm_gmtoff = 0;
    /* "03:00-04:00" is meant as a range, and not as a zone. */
    bool has_zone = (is_exact || *text != '-') && read_form(&text, zones, &parts);
    long east_s = parts.tm_gmtoff;
    time_t seconds = has_zone ? timegm(&parts) - east_s : from_local(parts);
    for (parts.tm_isdst = 0; *text && !has_zone && parts.tm_isdst < 2; parts.tm_isdst++) {
        if (text_equal(text, tzname[parts.tm_isdst])) {
            seconds = mktime(&parts);
            text = "";
        }
    }
    *time_ns = (uint64_t)seconds * NS_PER_S;
    return !*text && seconds >= 0 && seconds < LATEST_S;
}

bool calendar_read_time(const char *text, uint64_t now_ns, uint64_t *time_ns)
{
    AUTO_FREE char *copy = memory_copy_string(text);
    char *own = text_trim(copy);
    uint64_t length_ns = 0;
    bool is_past = *own == '-';
    if (*own == '@')
        return calendar_read_length(own + 1, time_ns);
    if (text_ends_with(own, " ago")) {
        own[strlen(own) - strlen(" ago")] = '\0';
        is_past = true;
    } else if (is_past || *own == '+') {
        own++;
    } else if (strcasecmp(own, "now") != 0) {
        return read_absolute(own, now_ns, time_ns);
    }
    bool is_read = strcasecmp(own, "now") == 0 || calendar_read_length(own, &length_ns);
    *time_ns = is_past ? now_ns - MIN(now_ns, length_ns) : now_ns + length_ns;
    return is_read;
}

uint64_t calendar_add_days(uint64_t time_ns, int days)
{
    struct tm parts = local_parts(time_ns);
    parts.tm_mday += days;
    time_t seconds = from_local(parts);
    return (uint64_t)MAX(seconds, 0) * NS_PER_S + time_ns % NS_PER_S;
}

static uint64_t east_ns(uint64_t time_ns)
{
    return (uint64_t)local_parts(time_ns).tm_gmtoff * NS_PER_S;
}

uint64_t calendar_next_round(uint64_t time_ns, uint64_t length_ns)
{
    uint64_t local_ns = time_range_around(time_ns + east_ns(time_ns) - 1, length_ns).end_ns;
    uint64_t guess_ns = local_ns - east_ns(time_ns);
    /* The zone's offset may change on the way. */
    uint64_t round_ns = local_ns - east_ns(guess_ns);
    return length_ns > NS_PER_HOUR && round_ns >= time_ns ? round_ns : guess_ns;
}

struct number_text calendar_text(uint64_t time_ns, const char *format)
{
    struct number_text out = {""};
    struct tm parts = local_parts(time_ns);
    strftime(out.text, sizeof out.text, format, &parts);
    return out;
}

struct number_text calendar_plain(uint64_t time_ns)
{
    return calendar_text(time_ns, "%F %T");
}

struct number_text calendar_rfc3339(uint64_t time_ns)
{
    struct number_text out = calendar_text(time_ns, "%FT%T");
    struct number_text zone = calendar_text(time_ns, "%z");
    if (time_ns % NS_PER_S)
        text_append(out.text, sizeof out.text, ".%03u", (unsigned)(time_ns % NS_PER_S / NS_PER_MS));
    text_append(out.text, sizeof out.text, "%.3s:%s", zone.text, zone.text + 3);
    return out;
}
