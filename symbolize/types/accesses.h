/* Which data and which branch a sampled instruction stands for. Functions are analyzed on a thread
 * of their own, when first asked about. One thread, the reader, makes all of these calls, and what
 * they give lasts until accesses_update(). */
#pragma once

#include "symbolize/types/analysis.h"

struct accesses;

/* `bell` is rung when accesses_update() has work. The sources outlive it. */
struct accesses *accesses_open(const struct symbol_sources *sources, int bell);
void accesses_close(struct accesses *accesses);
/* Takes the answers, and sends off the new questions. True if there were answers. */
bool accesses_update(struct accesses *accesses);
bool accesses_are_loading(const struct accesses *accesses);

/* For a sample, in a module that the symbolizer knows. If it `skids`, it came after the instruction
 * that is to blame. */
struct access accesses_find(struct accesses *accesses, const struct module *module, uint64_t offset,
                            bool skids);
/* Moves an offset to the branch that a sample of a misprediction there belongs to, and gives NULL;
 * or gives a text that says why there is none. */
const char *accesses_find_branch(struct accesses *accesses, const struct module *module,
                                 uint64_t *offset, bool skids);
/* Of a record that an access has named; or NULL. */
const struct type_layout *accesses_layout(const struct accesses *accesses, const char *type);
