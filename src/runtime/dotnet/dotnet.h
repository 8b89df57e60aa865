/* .NET's row in the table of runtimes. A program that pmutop starts is asked to write the names of
 * its code. The files that this makes are ours to remove. */
#pragma once

#include "runtime/runtime.h"

extern const struct runtime dotnet_runtime;
