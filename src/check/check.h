/* Tries the default events on workloads with known answers, through the same session and counters
 * as every command. The main thread, before it has started any other. */
#pragma once

#include "check/workloads.h"
#include "session/session.h"

enum check_status { CHECK_OK, CHECK_WRONG, CHECK_SKIPPED };

struct check {
    const char *name, *event;
    enum check_status status;
    char detail[sizeof(struct error)];
};

/* A zeroed list is empty. */
struct checks {
    ARRAY(struct check) list; /* by event */
    struct notes notes;       /* of the session */
};

/* Fails only if nothing can be tried. */
bool checks_run(struct checks *checks, const struct sampling *sampling, struct error *error);
void checks_free(struct checks *checks);

/* For the files that make up the checks. */

/* What is known of one event. */
struct expectation {
    const char *event;
    enum workload workload;
    const char *steps;  /* of the workload, in words */
    double least, most; /* its count for each step; 0 where that is judged by the clock */
};

void check_conclude(struct check *check, enum check_status status, const char *format, ...)
    PRINTF_LIKE(3);
/* Of one of so many events, on a CPU with so many general counters (0 if that is not known). */
void check_turns(struct check *check, double share, unsigned events, unsigned counters);
void check_count(struct check *check, const struct expectation *known,
                 const struct workloads *workloads, struct catalog *catalog);
