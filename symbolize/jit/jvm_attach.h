/* Asks a HotSpot JVM to write its perf map, through its attach mechanism.
 *
 * The first request takes a SIGQUIT, which would kill another program, and make a JVM that refuses
 * attaching print all its threads. So it is sent only to a JVM whose own counters say that it has
 * started and accepts attaching. Slow; any thread. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

enum jvm_answer {
    JVM_WROTE,
    JVM_IS_NONE,  /* no JVM, or not any more */
    JVM_NOT_YET,  /* it is starting, or stopped */
    JVM_WILL_NOT, /* the error says why */
};

enum jvm_answer jvm_ask_for_map(pid_t pid, struct error *error);
