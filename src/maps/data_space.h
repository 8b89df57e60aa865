/* All the mappings of an address space, for the addresses of data. They are kept apart from those
 * of code, which change far less often, and only while samples have such addresses. One thread. */
#pragma once

#include "maps/task_history.h"

/* For a mapping of code or of data. */
void data_space_map(struct address_space *data, struct modules *modules, const struct meta *meta);
/* A frame of MODULE_DATA, whose module is NULL outside every mapping. */
struct frame data_space_find(const struct sample_origin *origin, uint64_t address, uint64_t time);
