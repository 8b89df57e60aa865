/* The main thread's part in reading Python's frames: the BPF program is loaded once an interpreter
 * has been seen, and the user is told what cannot be read. */
#pragma once

#include "base/notes.h"
#include "python/python.h"
#include "tasks/target.h"

/* Before sampling starts: looks through the processes that were named, for a moment at most. */
void python_search_target(struct python *python, const struct target *target);
/* Whether it is time for python_load_or_note(). */
bool python_is_wanted(const struct python *python);
/* NULL on failure. */
struct python_probe *python_load_or_note(const struct python *python, bool without_bpf,
                                         struct notes *notes);
void python_update_notes(const struct python *python, struct notes *notes);
