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

struct python_functions {
    iconv_t to_utf8;
    TABLE(struct known_code) codes;
    struct arena line_tables;
};

void *python_functions_open(void)
{
    struct python_functions *functions = memory_zeroed(1, sizeof *functions);
    functions->to_utf8 = iconv_open("UTF-8//IGNORE", "WCHAR_T");
    return functions;
}

void python_functions_close(void *codes)
{
    struct python_functions *functions = codes;
    TABLE_FREE(functions->codes);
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

void python_functions_add(struct naming *naming, const struct code_head *head)
{
    struct python_functions *functions = naming->codes;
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
    known->function = naming_function(naming, file, name, (uint32_t)MAX(code->first_line, 0));
    known->lines = (struct python_lines){
        code->minor, code->first_line,
        arena_copy(&functions->line_tables, code->lines, code->line_bytes), code->line_bytes};
}

enum naming_result python_functions_name(struct naming *naming, const struct runtime_frame *frame)
{
    const struct python_functions *functions = naming->codes;
    uint32_t id = TABLE_FIND(functions->codes, &(uint64_t){frame->code});
    if (id == NO_ID)
        return NAMING_FORGOTTEN;
    const struct known_code *code = &functions->codes.items[id];
    if (code->function)
        naming_add(naming, code->function, python_line_at(&code->lines, frame->offset));
    return NAMING_DONE;
}

size_t python_functions_bytes(const void *codes)
{
    const struct python_functions *functions = codes;
    return TABLE_BYTES(functions->codes) + functions->line_tables.bytes;
}
