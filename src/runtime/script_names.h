/* Names the frames of a walker that sends a `struct script_code` for each function. The pipeline's
 * thread. */
#pragma once

#include <linux/types.h>

#include "bpf/runtimes/script_record.h"
#include "runtime/naming.h"

/* In place of the file of a function that is written in C. */
#define SCRIPT_BUILT_IN "<built-in>"

/* What a function lacks is empty. */
struct script_texts {
    char of[SCRIPT_TEXT_COUNT][SCRIPT_TEXT_BYTES + 1];
    bool is_of_class;
};

/* Writes a function's name as its language does. */
typedef void script_speller(const struct script_texts *texts, char *name, size_t room);

enum naming_result script_name_frame(struct naming *naming, const struct runtime_frame *frame,
                                     script_speller *spell);
