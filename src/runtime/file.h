/* A program or a library that may hold a runtime, open for each runtime to look at. Addresses are
 * the linker's. The finder's own thread. */
#pragma once

#include <gelf.h>

#include "runtime/process_memory.h"
#include "symbolize/files/locate.h"
#include "symbolize/symtab.h"

struct runtime_file {
    const struct symbol_sources *sources;
    const struct module *module;
    int descriptor;
    Elf *elf;
    bool is_native;      /* it is for this CPU */
    struct segment text; /* its largest with code */

    /* A process that has just been seen to map it, and may not have initialized it yet. */
    struct process_memory memory;
    uint64_t bias; /* its addresses there, less the linker's */
};

/* The process maps `offset` of it at `start`. False if it is no ELF file; it is closed anyway. */
bool runtime_file_open(struct runtime_file *file, const struct symbol_sources *sources,
                       const struct module *module, pid_t pid, uint64_t start, uint64_t offset);
void runtime_file_close(struct runtime_file *file);

/* Returns whether to go on. */
typedef bool symbol_visitor(void *context, const char *name, const GElf_Sym *symbol);
/* Those that it defines with such a name: the dynamic ones, and then any others. */
void runtime_file_each_symbol(const struct runtime_file *file, const char *prefix,
                              symbol_visitor *visit, void *context);
/* 0 if it does not define it. */
uint64_t runtime_file_symbol(const struct runtime_file *file, const char *name);
/* As they are in the file. False if they are not all there. */
bool runtime_file_read(const struct runtime_file *file, uint64_t address, void *to, size_t size);
/* Its functions as a profile has them, with those of its debug file. Slow. */
void runtime_file_functions(const struct runtime_file *file, struct symtab *table);

static inline uint64_t bias_of_text(struct segment text, uint64_t start, uint64_t offset)
{
    return start + (text.offset - offset) - text.address;
}
