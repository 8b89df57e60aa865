/* What each runtime needs to be told to name its code. Any thread. */
#pragma once

#include "symbolize/files/locate.h"

/* Why a process's JIT code has no names, and the very line that would give them. */
void runtime_explain_missing_map(const struct symbol_sources *sources, pid_t pid, char *text,
                                 size_t size);
