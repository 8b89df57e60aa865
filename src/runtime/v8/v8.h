/* JavaScript in V8, as Node.js has it. */
#pragma once

#include "runtime/runtime.h"

extern const struct runtime v8_runtime;
