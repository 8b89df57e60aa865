/* Where functions may begin in stripped code: at the places that it calls, or takes the address
 * of. One thread. */
#pragma once

#include "base/array.h"
#include "symbolize/inferred/paths.h"

/* A zeroed one has looked at nothing. */
struct starts {
    const uint8_t *of_text;
    ARRAY(uint32_t) places; /* ascending */
};

/* The last one that is not past a place; or SIZE_MAX. The first question reads the whole text. */
size_t starts_find(struct starts *starts, const struct text *text, size_t place);
void starts_free(struct starts *starts);
