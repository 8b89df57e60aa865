/* The cells that every table of functions has. The main thread. */
#pragma once

#include "query/query.h"
#include "ui/widgets/pen.h"

/* A function's name in exactly `width` cells, shortened with care. */
/* The same, with a faint remark after it, or NULL. */
void draw_function_remarked(struct pen *pen, struct profile *profile, uint32_t id, int width,
                            enum style plain, const char *remark);
void draw_function_name(struct pen *pen, struct profile *profile, uint32_t id, int width,
                        enum style plain);
/* For the status line: its whole name and file, or why it has no name. */
void draw_function_status(struct pen *pen, struct names *names, uint32_t function);
void draw_percent(struct pen *pen, int width, uint64_t part, uint64_t whole, bool ranked);
/* As much of an event's name as says most in that width. */
void short_event_name(const char *name, int width, char *text, size_t size);
/* For one without a name, with the named function that it runs under. */
void draw_function_under(struct pen *pen, struct names *names, uint32_t id, uint32_t caller,
                         int width);
