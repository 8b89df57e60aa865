/* Reads the goroutines that have no thread from a running process. The pipeline's thread. */
#pragma once

#include "runtime/looks/tasks.h"

void goroutines_look(struct task_look *look);
