/* Between the order in which the kernel saves a task's registers and that of perf's samples, as
 * architecture_perf_mask() asks for them. Any thread. */
#pragma once

#include <linux/types.h>
#include <stdint.h>

void registers_for_sample(const __u64 *saved, uint64_t *sampled);
void registers_as_saved(const uint64_t *sampled, __u64 *saved);
