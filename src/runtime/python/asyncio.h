/* Finds the tasks of asyncio in a running process. The pipeline's thread. */
#pragma once

#include "runtime/looks/tasks.h"

void asyncio_look(struct task_look *look);
