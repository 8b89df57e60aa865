/* The row of async Rust's tokio in the table of runtimes. It only tells that there are tasks. */
#pragma once

#include "runtime/runtime.h"

extern const struct runtime tokio_runtime;
