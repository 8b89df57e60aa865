/* The timers, and what the machine has. Any thread. */
#pragma once

#include "event/machine.h"

/* Read once, and kept. */
const struct machine *facts_machine(void);
