/* Unwind rules by module and exact offset, failures too. A module's table is opened on a thread of
 * its own and then handed over, so asking takes no lock and waits for no disk. One thread asks. */
#pragma once

#include "maps/task_history.h"
#include "symbolize/dwarf/frames.h"

struct rule_cache;

struct rule_cache *rule_cache_create(const struct symbol_sources *sources,
                                     const struct architecture *architecture);
void rule_cache_destroy(struct rule_cache *cache);

/* Valid until the next call. NULL while the module's table is being opened, unless `patient`.
 * `after_call` if the frame is a return address. `pid` has the module mapped. */
const struct rule *rule_cache_find(struct rule_cache *cache, struct frame frame, bool after_call,
                                   pid_t pid, bool patient);
/* NULL unless the module's table is open. */
struct frame_table *rule_cache_table(const struct module *module);
/* Changes when the rules that were handed out are freed. */
uint32_t rule_cache_epoch(const struct rule_cache *cache);
/* Takes over the tables that have been opened. True if there were any. */
bool rule_cache_collect(struct rule_cache *cache);
/* Waits until there may be one to take, or until a time; 0 is for ever. */
void rule_cache_wait(const struct rule_cache *cache, uint64_t deadline_ns);

/* Around a sweep: keeps the modules that are being opened, and lets go of those released. */
void rule_cache_mark_modules(const struct rule_cache *cache, const struct modules *modules);
void rule_cache_forget(struct rule_cache *cache, const struct module_list *released);
