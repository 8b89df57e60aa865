/* The executable mappings of one address space, from its fork or exec on, with their history.
 * Changes arrive in time order; questions may be about any time. One thread. */
#pragma once

#include "base/array.h"
#include "symbolize/module.h"

struct mapping {
    uint64_t start, end, offset;
    uint64_t from, until; /* in time */
    const struct module *module;
};

/* A stretch of time in which the mappings did not change. */
struct version {
    uint64_t from;
    uint32_t id;
};

struct address_space {
    ARRAY(struct mapping) current; /* sorted, and disjoint */
    ARRAY(struct mapping) retired; /* in order of `until` */
    ARRAY(struct version) versions;
    uint32_t program_serial; /* of the first module that it had, which is never unloaded */
};

/* With a copy of the parent's current mappings, if there is a parent. */
struct address_space *address_space_create(const struct address_space *parent,
                                           struct version first);
void address_space_destroy(struct address_space *space);

/* Replaces what it overlaps, from `version.from` on. Mapping again what is there changes nothing.
 */
void address_space_map(struct address_space *space, struct mapping mapping, struct version version);
/* The same, but leaves what is mapped from its own module, at whatever offsets. */
void address_space_map_gaps(struct address_space *space, struct mapping mapping,
                            struct version version);

const struct mapping *address_space_find(const struct address_space *space, uint64_t address,
                                         uint64_t time);
/* The first piece of a file that is now mapped in a range. Its module is NULL if there is none. */
struct mapping address_space_file_in(const struct address_space *space, uint64_t start,
                                     uint64_t end);
/* Also narrows [*from, *until) to the times that have this version. */
uint32_t address_space_version(const struct address_space *space, uint64_t time, uint64_t *from,
                               uint64_t *until);
void address_space_forget_before(struct address_space *space, uint64_t time);
void address_space_mark_modules(const struct address_space *space, const struct modules *modules);
