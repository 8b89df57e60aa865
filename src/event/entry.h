/* One line of the list of events, as each source of names hands it to a visitor. */
#pragma once

enum event_kind {
    KIND_HARDWARE,
    KIND_SOFTWARE,
    KIND_CACHE,
    KIND_PMU,
    KIND_PRESET,
    KIND_NATIVE,
    KIND_TRACEPOINT,
};

/* The strings last for the visit only. */
struct event_entry {
    enum event_kind kind;
    const char *name;
    const char *alias; /* or NULL */
    const char *description;
};

typedef void event_visitor(void *context, const struct event_entry *entry);
