/* An error that names its cause and, where there is one, the fix.
 *
 * The caller owns the struct. Functions that can fail return false or NULL and fill it in. */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

struct error {
    bool usage; /* the request was wrong, rather than impossible here */
    int code;   /* errno, or 0 */
    char cause[512];
    char fix[512];
};

void error_set(struct error *error, bool usage, int code, const char *format, ...) PRINTF_LIKE(4);
void error_set_system(struct error *error, const char *format, ...) PRINTF_LIKE(2);
void error_set_fix(struct error *error, const char *format, ...) PRINTF_LIKE(2);

static inline bool error_failed(void)
{
    return false;
}

/* All of these are false, so that `return fail(...)` reads as one step. */
#define fail(error, code, ...) (error_set(error, false, code, __VA_ARGS__), error_failed())
#define fail_usage(error, ...) (error_set(error, true, 0, __VA_ARGS__), error_failed())
/* Appends the text of errno. */
#define fail_system(error, ...) (error_set_system(error, __VA_ARGS__), error_failed())
/* Follows one of the above. */
#define fail_fix(error, ...) (error_set_fix(error, __VA_ARGS__), error_failed())
