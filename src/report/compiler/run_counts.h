/* How often each instruction of one function ran, judged from samples or from branch records.
 * Any thread. */
#pragma once

#include "symbolize/elf/code.h"

/* One for each instruction of the code. */
struct evidence {
    double samples;
    double arrivals, departures; /* by branches that were taken */
    double runs;                 /* what these two work out */
};

/* In hundredths of a sample, so that a rare block does not round to a cold one. */
void runs_from_samples(const struct code *code, struct evidence *all);
/* The records must have every kind of branch. */
void runs_from_branches(const struct code *code, struct evidence *all);
