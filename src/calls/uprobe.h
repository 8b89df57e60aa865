/* A function's entry as an event. It is made a tracepoint, since the kernel's other kind of uprobe
 * cannot be inherited, and so follows no threads or children. One thread at a time. */
#pragma once

#include "event/catalog.h"

/* For "FILE:FUNCTION" or "FILE:0xOFFSET". Gives the tracepoint's id, which lasts until the catalog
 * is closed or the process ends in any way. */
bool uprobe_define(struct catalog *catalog, const char *place, uint64_t *id, struct error *error);
