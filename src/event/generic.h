/* The events that the kernel defines for every CPU, under perf's names. Any thread. */
#pragma once

#include "event/entry.h"
#include "event/event.h"

bool generic_lookup(const char *name, struct event_code *code);
/* False if the code is no generic event. */
bool generic_name(const struct event_code *code, char *name, size_t size);
void generic_each(event_visitor *visit, void *context);
