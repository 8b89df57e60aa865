/* The machine code of one function, as text. Any thread. */
#pragma once

#include "base/arena.h"
#include "symbolize/elf/decoder.h"
#include "symbolize/files/locate.h"
#include "symbolize/symtab.h"

struct instruction {
    uint64_t address, offset; /* as the linker placed it, and as samples have it */
    uint64_t target;          /* of a jump within the function; or 0 */
    bool follows_previous;    /* the one before it always runs just before */
    const char *text;         /* with the name of what it calls */
    enum flow flow;
    uint64_t destination; /* of any direct jump or call; or 0 */
    bool is_conditional;  /* of a jump */
    bool is_target;       /* of a direct jump within the function */
};

struct code {
    ARRAY(struct instruction) instructions;
    struct arena texts;
    uint64_t end_offset;
    uint16_t machine;
    uint64_t modified_ns; /* of the file; 0 if there is none */
};

/* Of the function around an offset. On failure too, the caller calls code_free(). */
bool code_read(const struct symbol_sources *sources, const struct module *module, pid_t pid,
               const struct symtab *table, uint64_t offset, struct code *code, struct error *error);
void code_free(struct code *code);
/* The instruction that holds an offset; SIZE_MAX outside the function. */
size_t code_find(const struct code *code, uint64_t offset);
