/* The threads or the tree of processes of the accounts, as the parts of counts. The main thread. */
#pragma once

#include "accounts/accounts.h"
#include "count/counts.h"

/* By the split that the counts have. Where the target is not a few named tasks, those that did
 * nothing are left out. */
void task_parts_add(struct counts *counts, struct accounts *accounts);
