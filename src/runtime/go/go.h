/* Go's row in the table of runtimes. */
#pragma once

#include "runtime/runtime.h"

extern const struct runtime go_runtime;
