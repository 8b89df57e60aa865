#include "base/notes.h"

#include <stdarg.h>

#include "base/text.h"

static struct note *find(const struct notes *notes, const char *topic)
{
    ARRAY_EACH(note, notes->list) {
        if (strncmp(note->topic, topic, sizeof note->topic - 1) == 0)
            return note;
    }
    return NULL;
}

void notes_set(struct notes *notes, const char *topic, const char *format, ...)
{
    struct note *note = find(notes, topic);
    if (!note) {
        ARRAY_EXTEND(notes->list, notes->list.count + 1);
        note = &ARRAY_LAST(notes->list);
        text_copy(note->topic, sizeof note->topic, topic);
    }
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note->text, sizeof note->text, format, arguments);
    va_end(arguments);
}

void notes_add_new(struct notes *notes, const struct notes *more)
{
    enum { MOST_NOTES = 32 };
    ARRAY_EACH(note, more->list) {
        bool known = notes->list.count >= MOST_NOTES;
        ARRAY_EACH(other, notes->list)
            known |= text_equal(other->text, note->text);
        if (!known)
            ARRAY_PUSH(notes->list, *note);
    }
}

bool notes_has(const struct notes *notes, const char *topic)
{
    return find(notes, topic) != NULL;
}

void notes_remove(struct notes *notes, const char *topic)
{
    const struct note *note = find(notes, topic);
    if (note)
        ARRAY_REMOVE(notes->list, (size_t)(note - notes->list.items), 1);
}

void notes_free(struct notes *notes)
{
    ARRAY_FREE(notes->list);
}
