/* Whose the bytes of the event heap are. An allocator is the last function of every stack, so a
 * site counts for the innermost of the program's own. The reader's thread. */
#pragma once

#include "base/text.h"
#include "profile/profile.h"
#include "sample/heap/known_by.h"

/* KNOWN_BY_NOTHING for the labels of any other event. */
static inline enum known_by known_by_of(const struct profile *profile, uint32_t labels)
{
    return (enum known_by)store_label(&profile->store, labels, LABEL_KNOWN_BY);
}

uint32_t holder_location(struct profile *profile, const struct site *site);
/* In the program's own code, where that has had a library's inlined. */
uint32_t holder_line(struct profile *profile, uint32_t location);

/* The location that any site counts for. */
static inline uint32_t site_location(struct profile *profile, const struct site *site)
{
    return profile->events.items[site->key.event].role == ROLE_HEAP ? holder_location(profile, site)
                                                                    : site->key.location;
}

/* `ways` has a bit for each enum known_by. NULL if none of them is about code. */
const char *known_by_phrase(unsigned ways);
/* Whether a figure rests on so few samples that it may be off by a third. */
bool heap_samples_are_few(unsigned ways, struct amount held);
/* With a tilde if so. A row that holds nothing has what was there `earlier`, if anything. */
struct number_text heap_held_text(unsigned ways, struct amount held, uint64_t earlier_bytes);
/* Whether the bytes allocated are mostly from bursts, so that there may have been far more. */
bool heap_allocated_is_least(const struct values *values);
struct number_text heap_rate_text(const struct values *values, double seconds);
