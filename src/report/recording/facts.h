/* What a recording says of itself, in the lines that scripts for perf look for. One thread. */
#pragma once

#include <stdio.h>

#include "perfdata/inventory.h"

enum event_detail { EVENT_NAME_ALONE, EVENT_RATE, EVENT_ATTRIBUTES };

void write_recording_header(const struct inventory *inventory, FILE *out);
void write_recording_events(const struct inventory *inventory, enum event_detail detail, FILE *out);
void write_recording_build_ids(const struct inventory *inventory, FILE *out);
void write_recording_statistics(const struct inventory *inventory, FILE *out);
