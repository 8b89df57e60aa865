#include "runtime/script_names.h"

#include "base/text.h"

static bool read_text(struct naming *naming, const struct script_code *code, enum script_text which,
                      char *text)
{
    size_t bytes = code->texts[which].bytes;
    if (code->texts[which].unread)
        return process_string(&naming->memory, code->texts[which].unread, text, bytes + 1);
    memcpy(text, code->copies + code->texts[which].at, bytes);
    text[bytes] = '\0';
    return true;
}

enum naming_result script_name_frame(struct naming *naming, const struct runtime_frame *frame,
                                     script_speller *spell)
{
    const struct script_code *code = (const void *)naming_description(naming, frame->code);
    struct script_texts texts;
    char name[2 * SCRIPT_TEXT_BYTES];
    if (!code)
        return NAMING_FORGOTTEN;
    texts.is_of_class = code->is_of_class;
    for (enum script_text which = 0; which < SCRIPT_TEXT_COUNT; which++)
        if (!read_text(naming, code, which, texts.of[which]))
            return NAMING_FAILED;
    spell(&texts, name, sizeof name);
    const char *file = *texts.of[SCRIPT_FILE] ? texts.of[SCRIPT_FILE] : SCRIPT_BUILT_IN;
    naming_add(naming, naming_function(naming, file, name, code->first_line),
               (uint32_t)MAX(frame->offset, 0));
    return NAMING_DONE;
}
