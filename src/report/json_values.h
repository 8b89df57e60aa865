/* Helpers over Jansson for every JSON document that we write. */
#pragma once

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

#include "base/notes.h"
#include "count/json_text.h"

json_t *json_count(uint64_t count);
json_t *json_notes(const struct notes *notes);

/* These take the value. The output is ASCII, so that no name can act on a terminal. */
void json_write(json_t *value, FILE *out);
void json_write_document(json_t *value, FILE *out);
/* An object without its braces, for a document that is too large to build whole. */
void json_write_members(json_t *object, FILE *out);
