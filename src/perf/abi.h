/* The kernel's interface to perf events, with what the headers of Linux 5.10 lack. The numbers are
 * the kernel's ABI, and an older kernel refuses or never sends them. */
#pragma once

#include <linux/perf_event.h>

#ifndef PERF_PMU_TYPE_SHIFT
#define PERF_PMU_TYPE_SHIFT 32
#define PERF_HW_EVENT_MASK 0xffffffff
#endif
#ifndef PERF_RECORD_MISC_MMAP_BUILD_ID
#define PERF_RECORD_MISC_MMAP_BUILD_ID (1 << 14)
#endif

/* The headers have these as enumerators, which the preprocessor cannot look for. */
#define PERF_COUNT_SW_CGROUP_SWITCHES 11
#define PERF_SAMPLE_WEIGHT_STRUCT (1U << 24)
#define PERF_FORMAT_LOST (1U << 4)
#define PERF_RECORD_CALLCHAIN_DEFERRED 22
#define PERF_CONTEXT_USER_DEFERRED ((__u64)-640)
