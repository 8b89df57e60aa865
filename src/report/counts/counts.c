#include "report/counts/counts.h"

#include <ctype.h>

#include "base/text.h"
#include "count/counts_json.h"
#include "report/counts/page.h"

static const char byte_order_mark[] = "\xef\xbb\xbf";

void write_counts_html(const struct derived *derived, const struct counts_style *style, FILE *out)
{
    CLEANUP(count_timeline_free) struct count_timeline run = {0};
    count_timeline_add(&run, derived->counts);
    write_counts_page(&run, 1, style->metrics, out);
}

const struct format *counts_format_choose(const char *separator, const char *name, const char *path,
                                          struct error *error)
{
    static const struct format columns = {"-x",
                                          .counts = {write_counts_columns, .carries_notes = true}};
    static const struct format objects = {PERF_JSON_FORMAT,
                                          .counts = {write_counts_objects, .carries_notes = true}};
    if (!separator && name && text_equal(name, objects.name))
        return &objects;
    if (separator && name && !text_equal(name, "csv")) {
        error_set(error, true, 0, "give -x or --format %s, not both", name);
        return NULL;
    }
    return separator ? &columns : format_choose(SUBJECT_COUNTS, name, path, error);
}

void counts_write(const struct format *format, const struct counts *counts,
                  const struct counts_style *style, FILE *out)
{
    CLEANUP(derived_close) struct derived derived;
    derived_open(&derived, counts, style->metrics);
    format->counts.write(&derived, style, out);
}

bool counts_may_start_with(int byte)
{
    /* 0xfe and 0xff start UTF-16, which is refused by name. */
    return byte == '{' || byte == '[' || isspace(byte) || byte == (unsigned char)*byte_order_mark ||
           byte == 0xfe || byte == 0xff;
}

static size_t line_of(const char *text, const char *at)
{
    size_t line = 1;
    for (; text < at; text++)
        line += *text == '\n';
    return line;
}

static bool read_documents(const char *text, const char *end, const char *name,
                           struct counts_list *list, struct error *error)
{
    const char *at = text + (text_starts_with(text, byte_order_mark) ? strlen(byte_order_mark) : 0);
    do {
        json_error_t problem;
        struct error wrong = {0};
        json_t *document = json_loadb(
            at, (size_t)(end - at),
            JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES, &problem);
        if (!document) {
            error_set(error, false, 0, "cannot read %s: line %zu is not valid JSON: %s", name,
                      line_of(text, at) + (size_t)MAX(problem.line, 1) - 1, problem.text);
            return fail_fix(error, "the file may be cut short, or hold a command's own output: "
                                   "save counts with `pmutop stat --format json -o FILE`");
        }
        ARRAY_EXTEND(list->list, list->list.count + 1);
        bool valid = counts_from_json(&ARRAY_LAST(list->list), document, &wrong);
        json_decref(document);
        if (!valid) {
            error_set(error, false, 0, "cannot read %s: %s", name, wrong.cause);
            return fail_fix(error, "%s", wrong.fix);
        }
        at += problem.position;
        at += strspn(at, " \t\r\n");
    } while (at < end);
    return true;
}

bool counts_read(FILE *in, const char *name, struct counts_list *list, struct error *error)
{
    AUTO_FREE char *text = NULL;
    size_t capacity = 0;
    ssize_t length = getdelim(&text, &capacity, '\0', in);
    if (length <= 0)
        return ferror(in) ? fail_system(error, "cannot read %s", name)
                          : fail(error, 0, "cannot read %s: it is empty", name);
    if (text[length - 1])
        return read_documents(text, text + length, name, list, error);
    error_set(error, false, 0, "cannot read %s: it has a zero byte, so it is not UTF-8 text", name);
    return fail_fix(error, "if it is UTF-16, convert it: iconv -f UTF-16 -t UTF-8");
}

void counts_list_free(struct counts_list *list)
{
    ARRAY_EACH(counts, list->list)
        counts_free(counts);
    ARRAY_FREE(list->list);
}
