#include "runtime/v8/functions.h"

#include <ctype.h>
#include <limits.h>

#include "base/table.h"
#include "base/text.h"

enum { SCRIPT_SOURCE = 8, SCRIPT_NAME = 16, SCRIPT_LINE_OFFSET = 24, SCRIPT_FUNCTIONS = 88 };
enum { DEBUG_INFO_SCRIPT = 24 };
enum { SCOPE_LOCAL_COUNT = 24, NAME_BYTES = 512 };
/* V8 does not keep where lines end. We keep the count at each block, and read the rest again. */
enum { BLOCK_CHARACTERS = 512, BLOCKS_A_READ = 64, MOST_BLOCKS = 256 * 1024 };

struct process_key {
    uint64_t id, process_serial;
};

struct known_function {
    struct process_key key;
    const struct module *module;
    uint32_t first_line;
};

struct known_script {
    struct script_key {
        uint64_t address;
        uint32_t id, process_serial;
    } key;
    ARRAY(uint32_t) newlines; /* up to the end of each block, as far as has been needed */
};

struct v8_functions {
    TABLE(struct known_function) functions;
    TABLE(struct known_script) scripts;
    size_t newline_bytes;
};

void *v8_functions_open(void)
{
    return memory_zeroed(1, sizeof(struct v8_functions));
}

void v8_functions_close(void *codes)
{
    struct v8_functions *known = codes;
    ARRAY_EACH(script, known->scripts)
        ARRAY_FREE(script->newlines);
    TABLE_FREE(known->scripts);
    TABLE_FREE(known->functions);
    free(known);
}

size_t v8_functions_bytes(const void *codes)
{
    const struct v8_functions *known = codes;
    return TABLE_BYTES(known->functions) + TABLE_BYTES(known->scripts) + known->newline_bytes;
}

static uint32_t count_newlines(const uint8_t *bytes, size_t size, uint32_t width)
{
    uint32_t count = 0;
    for (const uint8_t *at = bytes; (at = memchr(at, '\n', size - (size_t)(at - bytes))); at++)
        count += width == 1 || ((at - bytes) % 2 == 0 && !at[1]);
    return count;
}

static bool count_blocks(const struct v8_question *question, struct known_script *script,
                         struct v8_text source, size_t blocks)
{
    struct v8_functions *known = question->naming->codes;
    size_t block_bytes = (size_t)BLOCK_CHARACTERS * source.width;
    while (script->newlines.count < blocks) {
        size_t done = script->newlines.count;
        size_t more = MIN(source.length / BLOCK_CHARACTERS - done, BLOCKS_A_READ);
        CLEANUP(v8_bytes_free)
        struct v8_bytes text =
            v8_copy(&question->heap, source.address + done * block_bytes, more * block_bytes);
        if (!text.size)
            return false;
        uint32_t count = done ? ARRAY_LAST(script->newlines) : 0;
        known->newline_bytes -= ARRAY_BYTES(script->newlines);
        for (size_t at = 0; at < text.size; at += block_bytes) {
            count += count_newlines(text.data + at, block_bytes, source.width);
            ARRAY_PUSH(script->newlines, count);
        }
        known->newline_bytes += ARRAY_BYTES(script->newlines);
    }
    return true;
}

/* 0 if it has none, and -1 if the script's text is not there now. */
static int32_t line_of(const struct v8_question *question, uint64_t script, int32_t character)
{
    const struct v8_heap *heap = &question->heap;
    struct v8_functions *known = question->naming->codes;
    size_t blocks = (uint32_t)character / BLOCK_CHARACTERS;
    int64_t line = 1 + (int64_t)v8_integer(heap, script, SCRIPT_LINE_OFFSET);
    struct v8_text source;
    if (!v8_flat_text(heap, v8_word(heap, script, SCRIPT_SOURCE), &source) ||
        (uint32_t)character > source.length)
        return -1;
    if (blocks >= MOST_BLOCKS)
        return 0;
    if (blocks) {
        struct script_key key = {script, (uint32_t)v8_integer(heap, script, V8_SCRIPT_ID),
                                 question->naming->process_serial};
        uint32_t id = TABLE_INTERN(known->scripts, &key);
        if (!count_blocks(question, &known->scripts.items[id], source, blocks))
            return -1;
        line += known->scripts.items[id].newlines.items[blocks - 1];
    }
    uint8_t rest[2 * BLOCK_CHARACTERS];
    size_t size = (size_t)character % BLOCK_CHARACTERS * source.width;
    if (!process_read(heap->memory, source.address + blocks * BLOCK_CHARACTERS * source.width, rest,
                      size))
        return -1;
    line += count_newlines(rest, size, source.width);
    return line > 0 && line <= INT32_MAX ? (int32_t)line : 0;
}

/* 0 if it has none. */
static uint64_t script_of(const struct v8_heap *heap, uint64_t shared)
{
    uint64_t script = v8_word(heap, shared, heap->layout.shared_script);
    if (v8_type_of(heap, script) == heap->facts.debug_info_type)
        script = v8_word(heap, script, DEBUG_INFO_SCRIPT);
    return v8_type_of(heap, script) == heap->facts.script_type ? script : 0;
}

static uint32_t literal_of(const struct v8_heap *heap, uint64_t shared)
{
    return (uint32_t)v8_word(heap, shared, heap->layout.shared_literal);
}

uint64_t v8_id_of_function(const struct v8_heap *heap, uint64_t shared)
{
    if (v8_type_of(heap, shared) != heap->layout.shared_type || !script_of(heap, shared))
        return 0;
    uint64_t script = v8_word(heap, shared, heap->layout.shared_script);
    return v8_function_id(shared, v8_word(heap, script, V8_SCRIPT_ID), literal_of(heap, shared));
}

/* Baseline code may stand before it, and so may the data of an interpreter of its own. */
uint64_t v8_bytecode_of(const struct v8_heap *heap, uint64_t shared)
{
    enum { INTERPRETER_DATA_BYTECODE = 8 };
    uint64_t data = v8_word(heap, shared, V8_SHARED_DATA);
    if (v8_type_of(heap, data) == heap->facts.code_type)
        data = v8_word(heap, data, heap->layout.code_data);
    if (v8_type_of(heap, data) == heap->facts.interpreter_data_type)
        data = v8_word(heap, data, INTERPRETER_DATA_BYTECODE);
    return v8_type_of(heap, data) == heap->layout.bytecode_type ? data : 0;
}

/* A module's name is a URL. */
static bool read_file_name(const struct v8_heap *heap, uint64_t script, char *path, size_t room)
{
    if (!v8_read_string(heap, v8_word(heap, script, SCRIPT_NAME), path, room))
        return false;
    if (!*path)
        text_copy(path, room, "<eval>");
    if (!text_starts_with(path, "file:///"))
        return true;
    for (const char *from = path + strlen("file://"); *from && *from != '?' && *from != '#';) {
        bool is_escape = *from == '%' && isxdigit((uint8_t)from[1]) && isxdigit((uint8_t)from[2]);
        *path++ = (char)(is_escape ? strtol((char[]){from[1], from[2], '\0'}, NULL, 16) : *from);
        from += is_escape ? 3 : 1;
    }
    *path = '\0';
    return true;
}

/* After a scope's variables come its name, a number, and the name that V8 has inferred. Returns the
 * character at which the function begins, or -1. */
static int32_t read_name(const struct v8_heap *heap, uint64_t scope, char *name, size_t room)
{
    enum { FEWEST_HASHED_NAMES = 75, PLAIN_HEADER_WORDS = 3, WORD = sizeof(uint64_t) };
    uint64_t locals = (uint32_t)v8_integer(heap, scope, SCOPE_LOCAL_COUNT);
    uint64_t names = locals < FEWEST_HASHED_NAMES ? locals : 1;
    uint64_t at = (1 + heap->facts.scope_first_local + names + locals) * WORD;
    if (!v8_read_string(heap, v8_word(heap, scope, at), name, room) ||
        (!*name && !v8_read_string(heap, v8_word(heap, scope, at + 2ULL * WORD), name, room)))
        return -1;
    bool has_start_in_header = heap->facts.scope_first_local > PLAIN_HEADER_WORDS;
    return v8_integer(heap, scope,
                      has_start_in_header ? SCOPE_LOCAL_COUNT + WORD : at + 3ULL * WORD);
}

static bool read_function(const struct v8_question *question, uint64_t shared,
                          struct known_function *function)
{
    const struct v8_heap *heap = &question->heap;
    uint64_t scope = v8_word(heap, shared, heap->facts.shared_name);
    uint64_t script = script_of(heap, shared);
    char name[NAME_BYTES] = "";
    char path[PATH_MAX];
    /* A function that has died is still there for a while, but what it points to may not be. */
    uint64_t functions = v8_word(heap, script, SCRIPT_FUNCTIONS);
    if (v8_type_of(heap, scope) != heap->facts.scope_type ||
        v8_element(heap, functions, literal_of(heap, shared)) != shared)
        return false;
    /* The first literal is the script itself. CommonJS makes the second of the same text. */
    int32_t start = literal_of(heap, shared) ? read_name(heap, scope, name, sizeof name) : 0;
    if (!*name)
        text_copy(name, sizeof name, start > 0 ? "<anonymous>" : "<module>");
    int32_t line = start < 0 ? -1 : line_of(question, script, start);
    if (line < 0 || !read_file_name(heap, script, path, sizeof path))
        return false;
    function->first_line = (uint32_t)line;
    function->module = naming_function(question->naming, path, name, function->first_line);
    return true;
}

/* It lasts until the next call. NULL if it is not known, and not there to be read. */
static const struct known_function *find_function(const struct v8_question *question, uint64_t id)
{
    struct v8_functions *known = question->naming->codes;
    struct known_function function = {.key = {id, question->naming->process_serial}};
    uint32_t found = TABLE_FIND(known->functions, &function.key);
    if (found != NO_ID)
        return &known->functions.items[found];
    if (!id || v8_id_of_function(&question->heap, v8_shared_of_id(id)) != id ||
        !read_function(question, v8_shared_of_id(id), &function))
        return NULL;
    found = TABLE_ADD(known->functions, &function.key);
    known->functions.items[found] = function;
    return &known->functions.items[found];
}

bool v8_add_by_id(const struct v8_question *question, uint64_t id)
{
    const struct known_function *function = find_function(question, id);
    if (function)
        naming_add(question->naming, function->module, 0);
    return function != NULL;
}

bool v8_add_at_character(const struct v8_question *question, uint64_t shared, int32_t character)
{
    const struct v8_heap *heap = &question->heap;
    const struct known_function *function =
        find_function(question, v8_id_of_function(heap, shared));
    if (function)
        naming_add(question->naming, function->module,
                   character < 0
                       ? function->first_line
                       : (uint32_t)MAX(line_of(question, script_of(heap, shared), character), 0));
    return function != NULL;
}

bool v8_add_at_bytecode(const struct v8_question *question, uint64_t shared, int32_t offset)
{
    const struct v8_heap *heap = &question->heap;
    uint64_t bytecode = v8_bytecode_of(heap, shared);
    bool is_within = bytecode && offset >= -1 && offset < (int64_t)v8_length(heap, bytecode);
    CLEANUP(v8_bytes_free)
    struct v8_bytes table = v8_copy_array(
        heap, is_within ? v8_word(heap, bytecode, heap->facts.bytecode_positions) : 0);
    if (!table.size)
        return v8_add_by_id(question, v8_id_of_function(heap, shared));
    return v8_add_at_character(question, shared,
                               v8_position_at(table, heap->facts.version, offset).character);
}
