/* What each runtime needs to be told to name its code. Any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Why a process's JIT code has no names, and the very line that would give them. */
void runtime_explain_missing_map(pid_t pid, bool recorded, char *text, size_t size);
