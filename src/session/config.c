#include "session/config.h"

#include <ctype.h>
#include <errno.h>
#include <expat.h>
#include <sys/stat.h>

#include "base/text.h"
#include "base/user/home.h"
#include "event/catalog.h"

enum { LARGEST_FILE = 1 << 20, MOST_ENTRIES = 256, LONGEST_NAME = 64 };

struct reader {
    struct config *config;
    struct error *error;
    size_t line;
    XML_Parser parser;
    int depth;
    bool failed;
    ARRAY(char) events;
};

static bool is_name(const char *name, const char *others)
{
    size_t length = 0;
    while (name[length] && (isalnum((unsigned char)name[length]) || strchr(others, name[length])))
        length++;
    return isalpha((unsigned char)*name) && !name[length] && length <= LONGEST_NAME;
}

static bool any_event(void *context, const char *event, unsigned *index)
{
    (void)context;
    *index = 0;
    return *event;
}

static bool add_metric(struct config *config, const char *name, const char *text,
                       size_t line_number, struct error *error)
{
    struct formula formula;
    const char *namesake = metric_name_is_taken(&config->metrics, name);
    if (namesake)
        return fail_usage(error, "there is already %s called %s", namesake, name);
    config->metrics.path = config->path;
    ARRAY_PUSH(config->metrics.lines, line_number);
    const char *copy = memory_copy_string(text);
    ARRAY_PUSH(config->metrics.list,
               (struct metric){memory_copy_string(name), METRIC_OWN_GROUP, copy, 3, {copy}});
    return metric_compile(&ARRAY_LAST(config->metrics.list),
                          (struct metric_inputs){&config->metrics, any_event, NULL}, &formula,
                          error);
}

static bool set_columns(struct config *config, const char *name, char *titles, struct error *error)
{
    size_t size = strlen(titles) + 1;
    if (strcasecmp(name, "processes") != 0)
        return fail_usage(error, "[columns] takes processes = TITLE,..., not '%.40s'", name);
    char *list = config->process_columns = memory_resize(config->process_columns, size, 1);
    *list = '\0';
    for (char *title; (title = strsep(&titles, ", \t"));)
        if (*title)
            text_append(list, size, "%s%s", *list ? "," : "", title);
    return true;
}

static bool set_daemon(struct config *config, const char *name, const char *value,
                       struct error *error)
{
    config->daemon_copies_no_stacks = strcasecmp(value, "fp") == 0;
    return (strcasecmp(name, "stacks") == 0 &&
            (config->daemon_copies_no_stacks || strcasecmp(value, "dwarf") == 0)) ||
           fail_usage(error, "[daemon] takes stacks = dwarf or stacks = fp, not '%.40s = %.40s'",
                      name, value);
}

static bool read_line(struct config *config, char *line, size_t number, char *section,
                      struct error *error)
{
    line[strcspn(line, "#;")] = '\0';
    line = text_trim(line);
    if (!*line)
        return true;
    if (*line == '[' && text_ends_with(line, "]")) {
        line[strlen(line) - 1] = '\0';
        line = text_trim(line + 1);
        *section = (char)tolower((unsigned char)*line);
        return strcasecmp(line, "events") == 0 || strcasecmp(line, "metrics") == 0 ||
               strcasecmp(line, "columns") == 0 || strcasecmp(line, "daemon") == 0 ||
               fail_usage(
                   error,
                   "unknown section [%s]: there are [events], [metrics], [columns] and [daemon]",
                   line);
    }
    const char *name = text_trim(strsep(&line, "="));
    if (!line || !*(line = text_trim(line)))
        return fail_usage(error, "expected NAME = VALUE at '%.40s'", name);
    if (!*section)
        return fail_usage(error, "%.40s needs [events] or [metrics] above it", name);
    if (!is_name(name, *section == 'e' ? "_-" : "_"))
        return fail_usage(error, "'%.40s' is no name: use a letter, then letters, digits and _",
                          name);
    if (config->sets.count + config->metrics.list.count == MOST_ENTRIES)
        return fail_usage(error, "more than %d sets and metrics", MOST_ENTRIES);
    if (strchr("\"'", *line) && strchr(line + 1, *line) == line + strlen(line) - 1 &&
        (*section != 'm' || strchr(line, ' '))) { /* a whole value in quotes */
        line[strlen(line) - 1] = '\0';
        line++;
    }
    if (*section == 'm')
        return add_metric(config, name, line, number, error);
    if (*section == 'd')
        return set_daemon(config, name, line, error);
    if (*section == 'c')
        return set_columns(config, name, line, error);
    if (text_ends_with(line, ","))
        line[strlen(line) - 1] = '\0';
    ARRAY_PUSH(config->sets, (struct event_set){memory_copy_string(name),
                                                memory_copy_string(text_trim(line)), number});
    return true;
}

static bool read_lines(struct reader *reader, char *text)
{
    char section = '\0';
    for (const char *ends = strchr(text, '\n') ? "\n" : "\r"; text; reader->line++)
        if (!read_line(reader->config, strsep(&text, ends), reader->line, &section, reader->error))
            return false;
    return true;
}

static bool read_element(struct reader *reader, const char *element, const char **attributes)
{
    const char *wanted = reader->depth++ ? "ps_hwpc_event" : "ps_hwpc_eventlist";
    char name[256] = "";
    char type[32] = "preset";
    if (strcasecmp(element, wanted) != 0)
        return fail_usage(reader->error, "expected <%s>, not <%s>", wanted, element);
    if (reader->depth == 1)
        return true;
    for (; *attributes; attributes += 2) {
        if (strcasecmp(*attributes, "name") == 0)
            text_copy(name, sizeof name, attributes[1]);
        if (strcasecmp(*attributes, "type") == 0)
            text_copy(type, sizeof type, attributes[1]);
    }
    const char *kind = text_trim(type);
    char *event = text_trim(name);
    bool preset = strcasecmp(kind, "preset") == 0;
    if (!preset && strcasecmp(kind, "native") != 0)
        return fail_usage(reader->error, "the type '%s' is neither preset nor native", kind);
    if (!*event)
        return fail_usage(reader->error, "the event has no name");
    for (char *at = event; preset && *at && *at != ':'; at++)
        *at = (char)toupper((unsigned char)*at);
    ARRAY_APPEND(reader->events, event, strlen(event));
    ARRAY_PUSH(reader->events, ',');
    return true;
}

/* The newest Expat prefers a call that older ones lack. */
static XML_Size current_line(XML_Parser parser)
{
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    return XML_GetCurrentLineNumber(parser);
#pragma GCC diagnostic pop
}

static void start_element(void *context, const char *element, const char **attributes)
{
    struct reader *reader = context;
    if (reader->failed)
        return;
    reader->line = current_line(reader->parser);
    reader->failed = !read_element(reader, element, attributes);
}

static void end_element(void *context, const char *element)
{
    (void)element;
    ((struct reader *)context)->depth--;
}

static bool read_event_list(struct reader *reader, const char *text, size_t size)
{
    reader->config->is_event_list = true;
    reader->parser = XML_ParserCreate(NULL);
    if (!reader->parser)
        memory_exhausted();
    XML_SetUserData(reader->parser, reader);
    XML_SetElementHandler(reader->parser, start_element, end_element);
    if (XML_Parse(reader->parser, text, (int)size, true) != XML_STATUS_OK && !reader->failed) {
        reader->line = current_line(reader->parser);
        reader->failed = !fail_usage(reader->error, "not valid XML: %s",
                                     XML_ErrorString(XML_GetErrorCode(reader->parser)));
    }
    XML_ParserFree(reader->parser);
    if (reader->failed || !reader->events.count) {
        ARRAY_FREE(reader->events);
        return !reader->failed && fail_usage(reader->error, "the list has no <ps_hwpc_event>");
    }
    ARRAY_LAST(reader->events) = '\0';
    ARRAY_PUSH(reader->config->sets,
               (struct event_set){memory_copy_string(DEFAULT_SET), reader->events.items, 1});
    return true;
}

static bool read_text(struct reader *reader, char *text, size_t size)
{
    char *start = text + (text_starts_with(text, "\xef\xbb\xbf") ? 3 : 0);
    char *first = start + strspn(start, " \t\r\n");
    bool wide = strlen(text) < size;
    if (size > LARGEST_FILE)
        return fail_usage(reader->error, "the file is larger than 1 MiB");
    if (wide && memchr(text, '<', MIN(size, 4)))
        return read_event_list(reader, text, size);
    if (wide)
        return fail_usage(reader->error, "the file is not UTF-8 text; save it as that");
    if (*first != '<')
        return read_lines(reader, start);
    /* XML allows nothing before its declaration, so the blank lines change places with it. */
    char *end = text_starts_with(first, "<?xml") ? strstr(first, "?>") : NULL;
    if (end && first > start) {
        AUTO_FREE char *blank = memory_zeroed(size, 1);
        size_t length = (size_t)(end + 2 - first);
        memcpy(blank, start, (size_t)(first - start));
        memmove(start, first, length);
        memcpy(start + length, blank, (size_t)(first - start));
    }
    return read_event_list(reader, text, size);
}

bool config_load(struct config *config, const char *path, struct error *error)
{
    const char *folder = getenv("XDG_CONFIG_HOME");
    const char *home = getenv("HOME");
    struct error problem;
    struct reader reader = {.config = config, .error = &problem, .line = 1};
    if (path)
        text_copy(config->path, sizeof config->path, path);
    else if (folder && *folder)
        text_format(config->path, sizeof config->path, "%s/pmutop/config", folder);
    else if (home && *home)
        text_format(config->path, sizeof config->path, "%s/.config/pmutop/config", home);
    AUTO_FCLOSE FILE *file = fopen(config->path, "re");
    if (!file && !path)
        return true;
    AUTO_FREE char *text = memory_zeroed(LARGEST_FILE + 2, 1);
    size_t size = file ? fread(text, 1, LARGEST_FILE + 1, file) : 0;
    if (!file || ferror(file))
        return fail_system(error, "cannot read the configuration '%s'", config->path) ||
               fail_fix(error, "--config takes a file that exists; it may be empty");
    if (read_text(&reader, text, size))
        return true;
    error_set(error, true, 0, "%s, line %zu: %s", config->path, reader.line, problem.cause);
    return fail_fix(error, "it takes [events] with NAME = EVENT,... and [metrics] with NAME = "
                           "FORMULA, or a PerfSuite event list");
}

const char *config_set(const struct config *config, const char *name)
{
    for (size_t i = config->sets.count; i--;)
        if (strcasecmp(config->sets.items[i].name, name) == 0)
            return config->sets.items[i].events;
    return NULL;
}

char *config_expand(const struct config *config, const char *events)
{
    ARRAY(char) list = {0};
    if (!events && !config_set(config, DEFAULT_SET))
        return NULL;
    AUTO_FREE char *copy = memory_copy_string(events ? events : DEFAULT_SET);
    bool in_terms = false;
    for (char *rest = copy, *item; (item = strsep(&rest, ","));) {
        const char *set = in_terms ? NULL : config_set(config, text_trim(item));
        const char *text = set ? set : item;
        for (const char *at = item; *at; at++)
            in_terms ^= *at == '/';
        ARRAY_APPEND(list, text, strlen(text));
        ARRAY_PUSH(list, rest ? ',' : '\0');
    }
    return list.items;
}

static bool is_named_in(const char *events, const struct event_set *set)
{
    AUTO_FREE char *copy = memory_copy_string(events);
    for (char *rest = copy, *item; (item = strsep(&rest, ","));)
        if (strcasecmp(text_trim(item), set->name) == 0)
            return true;
    return false;
}

bool config_check_sets(const struct config *config, const char *events, struct error *error)
{
    ARRAY_EACH(set, config->sets) {
        if (config->is_event_list || config_set(config, set->name) != set->events ||
            !is_named_in(events ? events : DEFAULT_SET, set))
            continue;
        CLEANUP(catalog_close) struct catalog catalog;
        CLEANUP(event_list_free) struct event_list parsed = {0};
        struct error problem;
        catalog_open(&catalog, "/sys");
        if (catalog_parse(&catalog, set->events, &parsed, &problem) || !problem.usage)
            continue;
        error_set(error, true, 0, "%s, line %zu: %s", config->path, set->line, problem.cause);
        return fail_fix(error, "%s", problem.fix);
    }
    return true;
}

/* A later entry overrides an earlier one, so nothing that the user wrote is touched. */
static bool append_entry(const struct config *config, const char *section, const char *name,
                         const char *value, struct error *error)
{
    char folder[PATH_MAX];
    if (config->is_event_list)
        return fail(error, 0, "%s is a PerfSuite event list, which is only read", config->path);
    CLEANUP(home_leave) __attribute__((unused)) struct home_visit visit = home_enter(config->path);
    for (const char *slash = config->path; *slash && (slash = strchr(slash + 1, '/'));) {
        text_copy_span(folder, sizeof folder, config->path, (size_t)(slash - config->path));
        mkdir(folder, 0700);
    }
    AUTO_FCLOSE FILE *file = fopen(config->path, "ae");
    return (file && fprintf(file, "\n[%s]\n%s = %s\n", section, name, value) > 0 &&
            !fflush(file)) ||
           fail_system(error, "cannot write '%s'", config->path);
}

bool config_save_set(const struct config *config, const char *name, const char *events,
                     struct error *error)
{
    if (!is_name(name, "_-") && !config->is_event_list)
        return fail(error, 0, "type a name for the set: a letter, then letters, digits, _ and -");
    return append_entry(config, "events", name, events, error);
}

bool config_save_columns(const struct config *config, const char *columns, struct error *error)
{
    return append_entry(config, "columns", "processes", columns, error);
}

void config_free(struct config *config)
{
    ARRAY_EACH(set, config->sets) {
        free(set->name);
        free(set->events);
    }
    ARRAY_EACH(metric, config->metrics.list) {
        free((char *)metric->name);
        free((char *)metric->label);
    }
    free(config->process_columns);
    ARRAY_FREE(config->sets);
    ARRAY_FREE(config->metrics.list);
    ARRAY_FREE(config->metrics.lines);
}
