/* The names and lines of all the code in a jitdump file, by place. Slow; any thread. */
#pragma once

#include "symbolize/symtab.h"

/* Takes the descriptor. False if the file is damaged: the table then has what came before. */
bool jitdump_read_symbols(int file, struct symtab *table);
