/* The CPU's own events, by libpfm4's names: UOPS_ISSUED:ANY, skl::INST_RETIRED.ANY_P. All use of
 * libpfm4 is here; it starts on first use. Any thread. */
#pragma once

#include "base/error.h"
#include "event/catalog.h"

enum native_result { NATIVE_UNKNOWN, NATIVE_MALFORMED, NATIVE_FOUND };

/* Sets the event's part and levels. Only NATIVE_MALFORMED fills in the error. */
enum native_result native_lookup(struct catalog *catalog, const char *name, struct event *event,
                                 struct error *error);
void native_each(event_visitor *visit, void *context);

struct native_cpu {
    const char *name, *description;
};

/* False if libpfm4 does not know this CPU. */
bool native_describe_cpu(struct native_cpu *cpu);
