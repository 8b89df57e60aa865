/* The numbers that the Arm architecture gives to the kernel's generic events. Any thread. */
#pragma once

#include <stdbool.h>

#include "perf/abi.h"

/* Turns a generic event that names a PMU into that PMU's own. False if there is no number. */
bool arm_code_for(struct perf_event_attr *attr);
