#include "python/functions.h"

#include <wchar.h>

#include "base/text.h"

void python_functions_open(struct python_functions *functions, struct task_history *history,
                           struct modules *modules)
{
    *functions = (struct python_functions){
        .history = history, .modules = modules, .to_utf8 = iconv_open("UTF-8//IGNORE", "WCHAR_T")};
}

void python_functions_clear(struct python_functions *functions)
{
    TABLE_FREE(functions->codes);
    TABLE_FREE(functions->instructions);
    arena_free(&functions->line_tables);
    functions->text_bytes = 0;
    task_history_forget_names(functions->history);
}

void python_functions_close(struct python_functions *functions)
{
    python_functions_clear(functions);
    iconv_close(functions->to_utf8);
}

/* A str has one, two or four bytes for each character. */
static void to_utf8(const struct python_functions *functions, const uint8_t *units,
                    struct python_text size, char *text, size_t room)
{
    wchar_t wide[PYTHON_FILE_BYTES] = {0};
    size_t count = size.bytes / size.width;
    for (size_t i = 0; i < count; i++)
        memcpy(&wide[i], units + i * size.width, size.width);
    iconv(functions->to_utf8, &(char *){(char *)wide}, &(size_t){count * sizeof *wide}, &text,
          &(size_t){room - 1});
    *text = '\0';
}

static uint64_t word_for(const struct python_functions *functions, const struct module *function,
                         uint32_t line)
{
    return task_history_name_frame(functions->history, (struct frame){function, line});
}

void python_functions_add(struct python_functions *functions, const struct python_code *code)
{
    char name[2 * PYTHON_NAME_BYTES];
    char file[2 * PYTHON_FILE_BYTES];
    if (TABLE_FIND(functions->codes, &(uint64_t){code->id}) != NO_ID)
        return;
    to_utf8(functions, code->name, code->name_size, name, sizeof name);
    to_utf8(functions, code->file, code->file_size, file, sizeof file);
    uint32_t id = TABLE_ADD(functions->codes, &(uint64_t){code->id});
    struct known_code *known = &functions->codes.items[id];
    if (code->minor >= 13 && code->first_line <= 0 && text_equal(name, "__init__"))
        return; /* it checks what a class's own __init__ returns */
    known->function = modules_intern_function(functions->modules, file, *name ? name : "[unknown]",
                                              (uint32_t)MAX(code->first_line, 0));
    known->lines = (struct python_lines){
        code->minor, code->first_line,
        arena_copy(&functions->line_tables, code->lines, code->line_bytes), code->line_bytes};
    functions->text_bytes += module_bytes(known->function) + code->line_bytes;
    word_for(functions, known->function, 0); /* which keeps the module */
}

bool python_functions_word(struct python_functions *functions, const struct python_frame *frame,
                           uint64_t *word)
{
    struct known_instruction wanted = {.key = {frame->code, frame->offset}};
    uint32_t id = TABLE_FIND(functions->instructions, &wanted.key);
    if (id != NO_ID) {
        *word = functions->instructions.items[id].word;
        return true;
    }
    if (!frame->code) {
        *word =
            word_for(functions, modules_intern_function(functions->modules, "", "[unknown]", 0), 0);
        return true;
    }
    id = TABLE_FIND(functions->codes, &wanted.key.code);
    if (id == NO_ID)
        return false;
    const struct known_code *code = &functions->codes.items[id];
    *word = code->function
                ? word_for(functions, code->function, python_line_at(&code->lines, frame->offset))
                : 0;
    id = TABLE_ADD(functions->instructions, &wanted.key);
    functions->instructions.items[id].word = *word;
    return true;
}

size_t python_functions_bytes(const struct python_functions *functions)
{
    /* The history has a frame for most instructions. */
    return TABLE_BYTES(functions->codes) + 2 * TABLE_BYTES(functions->instructions) +
           functions->text_bytes;
}
