/* Looks up source lines on a thread of its own, in batches, as DWARF can take seconds to open.
 * It keeps of the DWARF what fits its budget, and the reader keeps the answers.
 * One thread, the reader, makes all of these calls. */
#pragma once

#include "base/notes.h"
#include "symbolize/dwarf/lines.h"

struct line_question {
    const struct module *module;
    uint64_t offset;
    pid_t pid;
    uint32_t edition; /* of the module's symbols: a new one may come with a debug file */
};

/* The frames last for the visit. Their paths are whole, with no folder apart. */
typedef void line_visitor(void *context, const struct line_question *question,
                          const struct source_frame *frames, size_t count);

struct line_service;

/* `bell` is rung when line_service_update() has work. The sources outlive the service. */
struct line_service *line_service_open(const struct symbol_sources *sources, int bell);
void line_service_close(struct line_service *service);

void line_service_ask(struct line_service *service, struct line_question question);
/* Hands over the answers, and sends off the new questions. True if there were answers. */
bool line_service_update(struct line_service *service, line_visitor *visit, void *context);
/* Why some modules have no lines though they have DWARF: a note for each. */
const struct notes *line_service_problems(const struct line_service *service);
bool line_service_is_busy(const struct line_service *service);
