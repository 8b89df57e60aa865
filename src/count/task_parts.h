/* The threads or the tree of processes of a ledger, as the parts of counts. The main thread. */
#pragma once

#include "count/counts.h"
#include "count/ledger.h"

/* By the split that the counts have. Where the target is not a few named tasks, those that did
 * nothing are left out. */
void task_parts_add(struct counts *counts, struct ledger *ledger);
