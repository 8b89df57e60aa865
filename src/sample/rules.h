/* Unwind rules by module and exact offset, failures too. A module's table is opened on a thread of
 * its own and then handed over, so asking takes no lock and waits for no disk. One thread asks. */
#pragma once

#include "sample/spaces.h"
#include "symbolize/frames.h"

struct rules;

struct rules *rules_create(const struct symbol_sources *sources,
                           const struct architecture *architecture);
void rules_destroy(struct rules *rules);

/* Valid until the next call. NULL while the module's table is being opened, unless `patient`.
 * `pid` has the module mapped. */
const struct rule *rules_find(struct rules *rules, struct frame frame, pid_t pid, bool patient);
/* Changes when the rules that were handed out are freed. */
uint32_t rules_epoch(const struct rules *rules);
/* Takes over the tables that have been opened. True if there were any. */
bool rules_collect(struct rules *rules);
