/* HotSpot's packed numbers, its tables of lines, and its names of classes. Nothing that they hold
 * is trusted. Any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct hotspot_stream {
    const uint8_t *at, *end;
    bool avoids_zero; /* from JDK 20 on, each byte has 1 added */
    bool has_ended;   /* before a number did */
};

uint32_t hotspot_next_number(struct hotspot_stream *stream);

struct hotspot_lines {
    uint32_t first, at_bytecode; /* 0 if the table is empty */
};

struct hotspot_lines hotspot_find_lines(struct hotspot_stream table, uint32_t bytecode);

/* In place, as a stack trace has it. What the JVM adds to a lambda's class differs in each run, and
 * is left out. */
void hotspot_tidy_class_name(char *name);
