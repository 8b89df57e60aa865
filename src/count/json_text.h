/* Names from outside as JSON strings. Any thread. */
#pragma once

#include <jansson.h>

#include "base/memory.h"
#include "base/text.h"

/* Any bytes as a string: what is not UTF-8 becomes \xNN. */
static inline json_t *json_text(const char *text)
{
    AUTO_FREE char *valid = text_escape(text, TEXT_VALID);
    return json_string(valid);
}
