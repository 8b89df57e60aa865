/* The names and lines of the code in a jitdump file, by place. Slow; any thread. */
#pragma once

#include "symbolize/jit/selection.h"

/* Takes the descriptor. False if the file is damaged: the table then has what came before. */
bool jitdump_read_symbols(int file, const struct jit_selection *selection, struct symtab *table);
