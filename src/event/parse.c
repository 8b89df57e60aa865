/* The grammar of event lists; catalog.h declares its entry point. */
#include <errno.h>

#include "base/text.h"
#include "event/catalog.h"
#include "event/native.h"
#include "event/records/records.h"
#include "event/resolve.h"
#include "event/tracepoint.h"

static const char modifier_letters[] = "ukhIGHpPD";

struct parser {
    struct catalog *catalog;
    struct event_list *list;
    struct error *error;
};

static bool is_modifiers(const char *text)
{
    return *text && !text[strspn(text, modifier_letters)];
}

static bool apply_modifiers(struct event *event, const char *letters, struct error *error)
{
    struct event_modifiers *modifiers = &event->modifiers;
    if (*letters && !is_modifiers(letters)) {
        error_set(error, true, 0, "unknown modifier in '%s' for the event '%s'", letters,
                  event->name);
        return fail_fix(error, "the modifiers are u (user), k (kernel), h (hypervisor), p, pp, ppp "
                               "or P (precise), I (not idle), G (guest), H (host), D (pinned)");
    }
    if (strpbrk(letters, "ukh")) {
        if (!modifiers->levels_given)
            modifiers->exclude_user = modifiers->exclude_kernel = modifiers->exclude_hypervisor =
                true;
        modifiers->levels_given = true;
        modifiers->exclude_user &= !strchr(letters, 'u');
        modifiers->exclude_kernel &= !strchr(letters, 'k');
        modifiers->exclude_hypervisor &= !strchr(letters, 'h');
    }
    if (strchr(letters, 'G')) {
        modifiers->include_guest = true;
        modifiers->exclude_host = !strchr(letters, 'H');
    }
    modifiers->exclude_idle |= strchr(letters, 'I') != NULL;
    modifiers->pinned |= strchr(letters, 'D') != NULL;
    for (const char *letter = letters; *letter; letter++)
        modifiers->precise += *letter == 'p';
    if (modifiers->precise > 3)
        return fail_usage(error, "'%s' asks for more than the highest precision, ppp", event->name);
    if (strchr(letters, 'P')) {
        modifiers->precise = 3;
        modifiers->precise_at_most = true;
    }
    return true;
}

static bool push_event(const struct parser *parser, struct event *event, const char *modifiers)
{
    if (!apply_modifiers(event, modifiers, parser->error))
        return false;
    if (parser->list->events.count >= MAX_EVENTS)
        return fail_usage(parser->error, "more than %d events", MAX_EVENTS);
    ARRAY_PUSH(parser->list->events, *event);
    return true;
}

static bool unknown_event(const struct parser *parser, const char *name)
{
    char nearest[400];
    catalog_suggest(parser->catalog, name, nearest, sizeof nearest);
    error_set(parser->error, true, 0, "unknown event '%s'", name);
    if (nearest[0])
        return fail_fix(parser->error, "the nearest %s %s",
                        strchr(nearest, ',') ? "names are" : "name is", nearest);
    return fail_fix(parser->error, "`pmutop list PATTERN` searches all events");
}

static bool missing_pmu(const struct parser *parser, const char *name, const struct event *event)
{
    char known[400] = "";
    if (text_equal(name, "cpu"))
        return fail(parser->error, ENOENT,
                    "cannot use '%s': this machine exposes no hardware counters", event->name);
    ARRAY_EACH(pmu, parser->catalog->pmus.list)
        text_append(known, sizeof known, "%s%s", known[0] ? ", " : "", pmu->name);
    error_set(parser->error, true, 0, "unknown PMU '%s' in '%s'", name, event->name);
    return fail_fix(parser->error, "this machine has %s", known);
}

/* pmu/terms/modifiers, or event/terms/modifiers */
static bool parse_with_terms(const struct parser *parser, char *text, struct event *event)
{
    const char *name = strsep(&text, "/");
    const char *terms = strsep(&text, "/");
    if (!text)
        return fail_usage(parser->error, "the event '%s' lacks its closing '/'", event->name);
    if (!resolve_terms(parser->catalog, name, terms, event, parser->error))
        return false;
    if (!event->part_count) {
        if (!resolve_name(parser->catalog, name, event, parser->error))
            return false;
        if (!event->part_count)
            return missing_pmu(parser, name, event);
        if (!pmu_apply_terms(NULL, terms, &(struct event_code){0}, event, parser->error))
            return false;
    }
    return push_event(parser, event, text + (*text == ':'));
}

struct expansion {
    const struct parser *parser;
    const char *modifiers;
    bool failed;
};

static void add_tracepoint(void *context, const struct event_entry *entry)
{
    struct expansion *expansion = context;
    int64_t id = tracepoint_id(expansion->parser->catalog->tracefs, entry->name);
    struct event event = {0};
    if (id < 0 || expansion->failed)
        return;
    text_format(event.name, sizeof event.name, "%s%s%s", entry->name,
                *expansion->modifiers ? ":" : "", expansion->modifiers);
    event_add_parts(&event, &expansion->parser->catalog->parts,
                    &(struct event_part){.code = {PERF_TYPE_TRACEPOINT, {(uint64_t)id}}}, 1);
    expansion->failed = !push_event(expansion->parser, &event, expansion->modifiers);
}

static bool expand_tracepoints(const struct parser *parser, const char *name, const char *modifiers)
{
    char system[EVENT_NAME_SIZE];
    const char *colon = strchr(name, ':');
    if (!colon || colon[1] == ':')
        return true;
    struct expansion expansion = {parser, modifiers, false};
    text_copy_span(system, sizeof system, name, (size_t)(colon - name));
    tracepoint_each(catalog_tracefs(parser->catalog), system, colon + 1, add_tracepoint,
                    &expansion);
    return !expansion.failed;
}

static bool unresolved(const struct parser *parser, const char *name)
{
    const struct catalog *catalog = parser->catalog;
    bool like_tracepoint = strchr(name, ':') && !strstr(name, "::");
    if (!like_tracepoint || catalog->tracefs >= 0)
        return unknown_event(parser, name);
    errno = catalog->tracefs_errno;
    error_set_system(parser->error, "cannot look for the tracepoint '%s' in tracefs", name);
    return fail_fix(parser->error, "run as root, or make /sys/kernel/tracing readable");
}

/* name[:modifiers], where the name of a tracepoint or native event has colons of its own */
static bool parse_named(const struct parser *parser, char *name, struct event *event)
{
    char *colon = strchr(name, ':');
    if (colon)
        *colon = '\0';
    if (!resolve_name(parser->catalog, name, event, parser->error))
        return false;
    if (event->part_count)
        return push_event(parser, event, colon ? colon + 1 : "");
    if (colon)
        *colon = ':';

    const char *modifiers = "";
    colon = strrchr(name, ':');
    if (colon && is_modifiers(colon + 1)) {
        *colon = '\0';
        modifiers = colon + 1;
    }
    size_t before = parser->list->events.count;
    if (!expand_tracepoints(parser, name, modifiers))
        return false;
    if (parser->list->events.count > before)
        return true;
    enum native_result result = native_lookup(parser->catalog, name, event, parser->error);
    if (result == NATIVE_UNKNOWN)
        return unresolved(parser, name);
    return result == NATIVE_FOUND && push_event(parser, event, modifiers);
}

static bool parse_uprobe(const struct parser *parser, const char *place, struct event *event)
{
    uint64_t id;
    if (!parser->catalog->define_uprobe)
        return fail(parser->error, ENOTSUP, "only top, record and stat take a uprobe");
    if (!parser->catalog->define_uprobe(parser->catalog, place, &id, parser->error))
        return false;
    event_add_parts(event, &parser->catalog->parts,
                    &(struct event_part){.code = {PERF_TYPE_TRACEPOINT, {id}}}, 1);
    return push_event(parser, event, "");
}

static bool parse_unfiltered(const struct parser *parser, char *text)
{
    struct event event = {0};
    if (!*text)
        return fail_usage(parser->error, "an event's name is empty");
    if (strpbrk(text, "{}"))
        return fail_usage(parser->error, "misplaced brace in '%s'", text);
    if (strlen(text) + 8 > sizeof event.name)
        return fail_usage(parser->error, "the event name '%.40s...' is too long", text);
    text_copy(event.name, sizeof event.name, text);
    if (text_starts_with(text, "uprobe:"))
        return parse_uprobe(parser, text + strlen("uprobe:"), &event);
    if (text_starts_with(text, "uretprobe:")) {
        error_set(parser->error, true, 0,
                  "a return probe can crash Go, and break exceptions and coroutines");
        return fail_fix(parser->error, "`pmutop calls -f` times a function safely");
    }
    return strchr(text, '/') ? parse_with_terms(parser, text, &event)
                             : parse_named(parser, text, &event);
}

static bool parse_event(const struct parser *parser, char *text)
{
    struct pool *pool = &parser->catalog->parts;
    char *filter = text_ends_with(text, ")") ? strchr(text, '(') : NULL;
    size_t first = parser->list->events.count;
    if (filter) {
        *filter++ = '\0';
        filter[strlen(filter) - 1] = '\0';
    }
    if (text_list_has(TIME_EVENTS, text_trim(text))) {
        ARRAY_PUSH(parser->list->events, event_dummy(text_trim(text)));
        return parser->catalog->takes_times ||
               fail_usage(parser->error, "only `pmutop stat` takes %s", text_trim(text));
    }
    if (!parse_unfiltered(parser, text_trim(text)))
        return false;
    for (size_t i = first; filter && i < parser->list->events.count; i++) {
        struct event *event = &parser->list->events.items[i];
        if (!event_is_tracepoint(event))
            return fail_usage(parser->error, "only a tracepoint takes a filter, and '%s' is none",
                              event->name);
        event->filter = pool_string(pool, pool_intern_string(pool, filter));
    }
    return true;
}

/* Cuts off the text up to a comma outside slashes, braces and parentheses. NULL after the last
 * item. */
static char *next_item(char **rest)
{
    char *item = *rest;
    if (!item)
        return NULL;
    bool in_terms = false;
    bool in_group = false;
    char *end = item;
    bool has_path = text_starts_with(item + strspn(item, " "), "uprobe:");
    bool in_quotes = false;
    for (int depth = 0; *end && (*end != ',' || in_terms || in_group || depth > 0); end++) {
        in_quotes ^= depth > 0 && *end == '"';
        depth += in_quotes ? 0 : (*end == '(') - (*end == ')');
        in_terms ^= *end == '/' && depth <= 0 && !has_path && !in_group;
        in_group = depth > 0 ? in_group : *end == '{' || (in_group && *end != '}');
    }
    *rest = *end ? end + 1 : NULL;
    *end = '\0';
    return text_trim(item);
}

static bool modify_from(const struct parser *parser, size_t first, const char *modifiers)
{
    for (size_t i = first; i < parser->list->events.count; i++) {
        struct event *event = &parser->list->events.items[i];
        if (!apply_modifiers(event, modifiers, parser->error))
            return false;
        const char *colon = strrchr(event->name, ':');
        bool joined = text_ends_with(event->name, "/") || (colon && is_modifiers(colon + 1));
        if (*modifiers)
            text_append(event->name, sizeof event->name, "%s%s", joined ? "" : ":", modifiers);
    }
    return true;
}

static bool parse_group(const struct parser *parser, char *text)
{
    char *close = strrchr(text, '}');
    if (!close || (close[1] && close[1] != ':'))
        return fail_usage(parser->error, "the group '%s' lacks its closing '}'", text);
    const char *modifiers = close[1] ? close + 2 : "";
    *close = '\0';
    size_t leader = parser->list->events.count;
    for (char *rest = text + 1, *item; (item = next_item(&rest));)
        if (!parse_event(parser, item))
            return false;
    for (size_t i = leader; i < parser->list->events.count; i++)
        parser->list->events.items[i].joins_previous = i > leader;
    return modify_from(parser, leader, modifiers);
}

static bool parse_memory(const struct parser *parser, const char *modifiers)
{
    const char *events = memory_events(&parser->catalog->pmus, parser->error);
    size_t first = parser->list->events.count;
    if (!events || !catalog_parse(parser->catalog, events, parser->list, parser->error))
        return false;
    for (size_t i = first; i < parser->list->events.count; i++) {
        struct event *event = &parser->list->events.items[i];
        event->samples_memory = !event_name_is_helper(event->name);
    }
    return modify_from(parser, first, modifiers);
}

static bool parse_item(const struct parser *parser, char *item)
{
    if (text_equal(item, "mem") || (text_starts_with(item, "mem:") && is_modifiers(item + 4)))
        return parse_memory(parser, item[3] ? item + 4 : "");
    return *item == '{' ? parse_group(parser, item) : parse_event(parser, item);
}

bool catalog_parse(struct catalog *catalog, const char *text, struct event_list *list,
                   struct error *error)
{
    const struct parser parser = {catalog, list, error};
    AUTO_FREE char *copy = memory_copy_string(text);
    size_t before = list->events.count;
    for (char *rest = copy, *item; (item = next_item(&rest));) {
        if (!parse_item(&parser, item)) {
            list->events.count = before;
            return false;
        }
    }
    for (size_t i = before; catalog->levels != COUNT_EVERYWHERE && i < list->events.count; i++) {
        struct event *event = &list->events.items[i];
        if (!event->modifiers.levels_given && !event->whole_machine)
            apply_modifiers(event, catalog->levels == COUNT_IN_USER ? "u" : "k", error);
    }
    return true;
}

static void write_filtered(char *item, const char *filter, FILE *out)
{
    char *own = text_ends_with(item, ")") ? strchr(item, '(') : NULL;
    if (own)
        fprintf(out, "%.*s(%s && (%s))", (int)(own - item), item, own, filter);
    else
        fprintf(out, "%s(%s)", item, filter);
}

char *catalog_add_filter(const char *text, const char *filter)
{
    CLEANUP(memory_stream_free) struct memory_stream list;
    AUTO_FREE char *copy = memory_copy_string(text);
    FILE *out = memory_stream_open(&list);
    for (char *rest = copy, *item; (item = next_item(&rest)); fputs(rest ? "," : "", out)) {
        char *close = *item == '{' ? strrchr(item, '}') : NULL;
        if (!close) {
            write_filtered(item, filter, out);
            continue;
        }
        *close = '\0';
        fputc('{', out);
        for (char *members = item + 1, *member; (member = next_item(&members));
             fputs(members ? "," : "", out))
            write_filtered(member, filter, out);
        fprintf(out, "}%s", close + 1);
    }
    return memory_copy_string(memory_stream_text(&list));
}
