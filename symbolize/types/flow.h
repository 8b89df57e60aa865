/* Follows pointers through a function, from the variables that DWARF describes to each instruction
 * that touches memory. One thread at a time. */
#pragma once

#include "symbolize/types/values.h"

/* `effects` and `places` have one for each instruction. */
void flow_find_places(struct program *program, const struct code *code,
                      const struct effect *effects, struct place *places);
