#include "runtime/python/functions.h"

#include <iconv.h>
#include <wchar.h>

#include "base/arena.h"
#include "base/table.h"
#include "base/text.h"
#include "bpf/runtimes/python_record.h"
#include "runtime/python/line_table.h"

struct known_code {
    uint64_t key;                  /* its id */
    const struct module *function; /* NULL for the interpreter's own glue */
    struct python_lines lines;
};

struct known_instruction {
    struct {
        uint64_t code;
        int64_t offset;
    } key;
    uint64_t word;
};

struct python_functions {
    struct task_history *history;
    struct modules *modules;
    iconv_t to_utf8;
    TABLE(struct known_code) codes;
    TABLE(struct known_instruction) instructions;
    struct arena line_tables;
    size_t text_bytes;
};

void *python_functions_open(struct task_history *history, struct modules *modules)
{
    struct python_functions *functions = memory_zeroed(1, sizeof *functions);
    *functions = (struct python_functions){
        .history = history, .modules = modules, .to_utf8 = iconv_open("UTF-8//IGNORE", "WCHAR_T")};
    return functions;
}

void python_functions_close(void *codes)
{
    struct python_functions *functions = codes;
    TABLE_FREE(functions->codes);
    TABLE_FREE(functions->instructions);
    arena_free(&functions->line_tables);
    iconv_close(functions->to_utf8);
    free(functions);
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

void python_functions_add(void *codes, const struct code_head *head)
{
    struct python_functions *functions = codes;
    const struct python_code *code = (const struct python_code *)head;
    char name[2 * PYTHON_NAME_BYTES];
    char file[2 * PYTHON_FILE_BYTES];
    if (TABLE_FIND(functions->codes, &(uint64_t){head->id}) != NO_ID)
        return;
    to_utf8(functions, code->name, code->name_size, name, sizeof name);
    to_utf8(functions, code->file, code->file_size, file, sizeof file);
    uint32_t id = TABLE_ADD(functions->codes, &(uint64_t){head->id});
    struct known_code *known = &functions->codes.items[id];
    if (code->minor >= 13 && code->first_line <= 0 && text_equal(name, "__init__"))
        return; /* it checks what a class's own __init__ returns */
    known->function =
        modules_intern_function(functions->modules, PYTHON_OBJECT, file, *name ? name : "[unknown]",
                                (uint32_t)MAX(code->first_line, 0));
    known->lines = (struct python_lines){
        code->minor, code->first_line,
        arena_copy(&functions->line_tables, code->lines, code->line_bytes), code->line_bytes};
    functions->text_bytes += module_bytes(known->function) + code->line_bytes;
    word_for(functions, known->function, 0); /* which keeps the module */
}

bool python_functions_word(void *codes, const struct runtime_frame *frame, uint64_t *word)
{
    struct python_functions *functions = codes;
    struct known_instruction wanted = {.key = {frame->code, frame->offset}};
    uint32_t id = TABLE_FIND(functions->instructions, &wanted.key);
    if (id != NO_ID) {
        *word = functions->instructions.items[id].word;
        return true;
    }
    if (!frame->code) {
        *word = word_for(
            functions,
            modules_intern_function(functions->modules, PYTHON_OBJECT, "", "[unknown]", 0), 0);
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

size_t python_functions_bytes(const void *codes)
{
    const struct python_functions *functions = codes;
    /* The history has a frame for most instructions. */
    return TABLE_BYTES(functions->codes) + 2 * TABLE_BYTES(functions->instructions) +
           functions->text_bytes;
}
