/* The mean clock of the CPUs, for a live display, as cpufreq tells it. It needs no rights and no
 * counter. A zeroed gauge is ready. One thread at a time. */
#pragma once

#include "base/array.h"

struct frequency_gauge {
    ARRAY(double) mhz; /* by CPU, as last read; 0 if not known */
    int next_cpu;
    double mean_mhz; /* 0 if not known */
};

void frequency_gauge_read(struct frequency_gauge *gauge);
void frequency_gauge_close(struct frequency_gauge *gauge);
