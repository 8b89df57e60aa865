#include "runtime/python/layout.h"

#include <string.h>

#include "base/memory.h"

enum {
    FIRST_WITH_TABLE = 13,
    FREE_THREADED_WORD = 2,
    DATA_TO_EXECUTOR = 40,
    LARGEST_OFFSET = UINT16_MAX
};

#define FIELD(name) offsetof(struct python_layout, name)

/* Up to 3.12 these are offsets. From 3.13 on, they tell which word of the table has the offset. */
static const struct {
    size_t field;
    uint16_t by_minor[PYTHON_NEWEST_MINOR - PYTHON_OLDEST_MINOR + 1];
} fields[] = {
    /* clang-format off */
    /*                             3.8  3.9 3.10 3.11 3.12 3.13 3.14 */
    {FIELD(runtime_interpreter), { 32,  32,  32,  40,  40,   5,   5}},
    {FIELD(interpreter_next),    {  0,   0,   0,   0,   0,   8,   8}},
    {FIELD(interpreter_thread),  {  8,   8,   8,  16,  72,   9,   9}},
    {FIELD(thread_next),         {  8,   8,   8,   8,   8,  21,  24}},
    {FIELD(thread_handle),       {176, 176, 176, 152, 136,  24,  27}},
    {FIELD(thread_frame),        { 24,  24,  24,  56,  56,  23,  26}},
    {FIELD(thread_executor),     {  0,   0,   0,   0,   0,   0,  29}},
    {FIELD(c_frame_frame),       {  0,   0,   0,   8,   0,   0,   0}},
    {FIELD(frame_code),          { 32,  32,  32,  32,   0,  30,  33}},
    {FIELD(frame_previous),      { 24,  24,  24,  48,   8,  29,  32}},
    {FIELD(frame_instruction),   {104, 104,  96,  56,  56,  31,  34}},
    {FIELD(frame_entry),         {  0,   0,   0,  68,  70,  33,  36}},
    {FIELD(frame_copy),          {  0,   0,   0,   0,   0,   0,  38}},
    {FIELD(code_file),           {104, 104, 104, 112, 112,  35,  40}},
    {FIELD(code_qualified_name), {112, 112, 112, 128, 128,  37,  42}},
    {FIELD(code_lines),          {120, 120, 120, 136, 136,  38,  43}},
    {FIELD(code_first_line),     { 40,  40,  40,  72,  68,  39,  44}},
    {FIELD(code_start),          {  0,   0,   0, 184, 192,  43,  48}},
    {FIELD(code_copies),         {  0,   0,   0,   0,   0,   0,  49}},
    {FIELD(object_type),         {  8,   8,   8,   8,   8,  45,  51}},
    {FIELD(text_ascii),          { 48,  48,  48,  48,  40,  70,  80}},
    /* clang-format on */
};

/* To the end of the word that the last of the fields lies in. */
static uint16_t bytes_for(const uint16_t *offsets, size_t count)
{
    uint16_t last = 0;
    for (size_t i = 0; i < count; i++)
        last = MAX(last, offsets[i]);
    return (uint16_t)MIN(last / 8 * 8 + 8, LARGEST_OFFSET);
}

bool python_layout_of(unsigned minor, const uint64_t table[PYTHON_TABLE_WORDS],
                      struct python_layout *layout)
{
    bool has_table = minor >= FIRST_WITH_TABLE;
    if (minor < PYTHON_OLDEST_MINOR || minor > PYTHON_NEWEST_MINOR ||
        (has_table && memcmp(table, "xdebugpy", sizeof *table) != 0))
        return false;
    *layout = (struct python_layout){.minor = (uint16_t)minor};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        uint16_t value = fields[i].by_minor[minor - PYTHON_OLDEST_MINOR];
        if (has_table && value)
            value = (uint16_t)MIN(table[value], LARGEST_OFFSET);
        memcpy((char *)layout + fields[i].field, &value, sizeof value);
    }
    /* The table lacks it, and has the stack of data, which lies a little before. */
    if (layout->thread_executor)
        layout->thread_executor += DATA_TO_EXECUTOR;
    layout->text_kind_shift = minor >= 14 && table[FREE_THREADED_WORD] ? 8 : 2;
    layout->text_other = (uint16_t)(layout->text_ascii + (minor >= 12 ? 16 : 24));
    const uint16_t of_frame[] = {layout->frame_code, layout->frame_previous,
                                 layout->frame_instruction, layout->frame_entry,
                                 layout->frame_copy};
    const uint16_t of_code[] = {layout->code_file, layout->code_qualified_name, layout->code_lines,
                                layout->code_first_line, layout->code_copies};
    layout->frame_bytes = bytes_for(of_frame, COUNT_OF(of_frame));
    layout->code_bytes = bytes_for(of_code, COUNT_OF(of_code));
    return MAX(layout->frame_bytes, layout->code_bytes) <= PYTHON_OBJECT_BYTES;
}
