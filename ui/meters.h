/* The meters in the header: how many CPUs the target keeps busy in the chosen time, and the
 * machine's load. The main thread. */
#pragma once

#include "count/energy.h"
#include "count/frequency.h"
#include "ui/view.h"

struct meters {
    struct series load; /* of the target */
    int target_cpus, machine_cpus;
    double load_average;
    struct energy_gauge energy;
    struct frequency_gauge frequency;
};

void meters_close(struct meters *meters);
/* At each refresh. */
void meters_measure(struct app *app);
/* At the right end of the pen's line, as many as there is room for. */
void meters_draw(struct app *app, struct pen pen);
