/* Bounded strings, and names from outside made safe to show. Any thread. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* These cut what does not fit, and always terminate. */
void text_copy(char *to, size_t size, const char *from);
void text_copy_span(char *to, size_t size, const char *from, size_t length);
void text_format(char *to, size_t size, const char *format, ...) PRINTF_LIKE(3);
void text_append(char *to, size_t size, const char *format, ...) PRINTF_LIKE(3);

bool text_equal(const char *left, const char *right);
bool text_starts_with(const char *text, const char *prefix);
/* The list ends with NULL, and may be NULL. */
bool text_starts_with_any(const char *text, const char *const *prefixes);
bool text_ends_with(const char *text, const char *suffix);
const char *text_base_name(const char *path);
/* Strips white space from both ends, in place. */
char *text_trim(char *text);
/* Whether a comma-separated list has this entry. */
bool text_list_has(const char *list, const char *entry);

/* The whole text as a decimal number, or a hexadecimal one after "0x". */
bool text_to_unsigned(const char *text, uint64_t *value);

/* The decimal number after a label such as "rchar:"; 0 if the text lacks it. */
uint64_t text_number_after(const char *text, const char *label);

/* Edits needed to turn one into the other, ignoring case; a swap of neighbours is one edit. */
size_t text_distance(const char *left, const char *right);

/* Decodes one UTF-8 character and returns its length in bytes, or 0 if it is malformed. */
size_t text_decode(const char *text, uint32_t *character);

/* How many cells of a terminal it takes, whatever the locale. A malformed byte takes one. */
int text_width(const char *text);
/* The width to give printf, which counts bytes, for a field of so many cells. */
int text_field_width(const char *text, int cells);

enum text_safety {
    TEXT_VALID,     /* only malformed UTF-8 is escaped: for formats with escapes of their own */
    TEXT_PRINTABLE, /* control and direction characters too */
    TEXT_ASCII,     /* and everything beyond ASCII */
};

/* A copy with each unsafe byte as \xNN. The caller frees it. */
char *text_escape(const char *text, enum text_safety safety);

/* 1234567 as "1,234,567", and as "1.23M". */
struct number_text {
    char text[32];
};
struct number_text text_grouped(uint64_t number);
struct number_text text_compact(double number);
/* With three digits or so, as "850 us", "2.95 s", "4 min 10 s" or "3 h 5 min". */
struct number_text text_duration(uint64_t ns);
/* A time on a clock, in seconds with six decimals, or nine if it needs them. */
struct number_text text_timestamp(uint64_t ns);
