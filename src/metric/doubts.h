/* Notes on figures that cannot be true. A hypervisor or an erratum can make an event open, run and
 * count nonsense. One thread. */
#pragma once

#include "metric/derived.h"

void doubts_add(const struct counts *counts, struct notes *notes);
