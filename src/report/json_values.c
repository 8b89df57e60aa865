#include "report/json_values.h"

#include "base/text.h"

json_t *json_count(uint64_t count)
{
    return count > INT64_MAX ? json_real((double)count) : json_integer((json_int_t)count);
}

json_t *json_notes(const struct notes *notes)
{
    json_t *list = json_array();
    ARRAY_EACH(note, notes->list)
        json_array_append_new(list, json_text(note->text));
    return list;
}

static void write_with(json_t *value, size_t flags, FILE *out)
{
    AUTO_FREE char *text =
        json_dumps(value, flags | JSON_REAL_PRECISION(15) | JSON_ENSURE_ASCII | JSON_ENCODE_ANY);
    if (!text)
        memory_exhausted();
    fputs(text, out);
    json_decref(value);
}

void json_write(json_t *value, FILE *out)
{
    write_with(value, 0, out);
}

void json_write_document(json_t *value, FILE *out)
{
    write_with(value, JSON_INDENT(1), out);
    fputc('\n', out);
}

void json_write_members(json_t *object, FILE *out)
{
    write_with(object, JSON_EMBED, out);
}
