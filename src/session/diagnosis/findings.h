/* The diagnosis: what the figures say holds a target back, and where to look next. A rule speaks
 * only where its figures leave little doubt. The main thread. */
#pragma once

#include "profile/profile.h"
#include "session/diagnosis/readings.h"

/* The most telling first. */
enum finding_kind {
    FINDING_THROTTLED,
    FINDING_CLIENTS,
    FINDING_DISK,
    FINDING_GROWTH,
    FINDING_QUEUED,
    FINDING_WAITING,
    FINDING_CACHE,
    FINDING_ONE_THREAD,
    FINDING_KINDS
};

struct finding_type {
    const char *name;    /* in JSON */
    char key;            /* of the view that has the cause */
    const char *options; /* of the report that has it */
};

extern const struct finding_type finding_types[FINDING_KINDS];

struct finding {
    enum finding_kind kind;
    char text[96];  /* with the target as its subject: "waits 82% of the time" */
    uint32_t event; /* to rank by first; or NO_ID */
};

struct findings {
    struct finding list[FINDING_KINDS];
    size_t count;
};

/* The readings tell only of the whole run, and of a range that reaches the present. */
struct findings findings_of(const struct readings *readings, const struct profile *profile,
                            struct time_range range);
