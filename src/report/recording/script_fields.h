/* Which fields `script` prints of each kind of event. Plain values. */
#pragma once

#include "profile/profile.h"

enum script_field {
    FIELD_COMM = 1,
    FIELD_PID = 1 << 1,
    FIELD_TID = 1 << 2,
    FIELD_CPU = 1 << 3,
    FIELD_TIME = 1 << 4,
    FIELD_PERIOD = 1 << 5,
    FIELD_EVENT = 1 << 6,
    FIELD_TRACE = 1 << 7,
    FIELD_ADDR = 1 << 8,
    FIELD_WEIGHT = 1 << 9,
    FIELD_IP = 1 << 10,
    FIELD_SYM = 1 << 11,
    FIELD_SYMOFF = 1 << 12,
    FIELD_DSO = 1 << 13,
    FIELD_DSOFF = 1 << 14,
    FIELD_SRCLINE = 1 << 15,
    FIELD_BRSTACK = 1 << 16
};

enum script_kind { OF_HARDWARE, OF_SOFTWARE, OF_TRACEPOINT, OF_RAW, SCRIPT_KIND_COUNT };

/* A zeroed one has the defaults. */
struct script_fields {
    struct field_choice {
        bool replaces; /* the defaults */
        unsigned added, removed;
    } kinds[SCRIPT_KIND_COUNT];
};

/* One -F of perf's: "comm,ip", "+pid,-period" or "trace:time,trace". */
bool script_fields_parse(struct script_fields *fields, const char *list, struct error *error);
/* Fails if a field was asked for that no event has. */
bool script_fields_check(const struct script_fields *fields, const struct profile *profile,
                         struct error *error);
unsigned script_fields_of(const struct script_fields *fields, const struct profile_event *event);
