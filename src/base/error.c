#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_set(struct error *error, bool usage, int code, const char *format, ...)
{
    /* Built aside, so that an argument may be the cause that it replaces. */
    struct error next = {.usage = usage, .code = code};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(next.cause, sizeof next.cause, format, arguments);
    va_end(arguments);
    *error = next;
}

void error_set_system(struct error *error, const char *format, ...)
{
    int code = errno;
    char what[400];
    char reason[100];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    error_set(error, false, code, "%s: %s", what, strerror_r(code, reason, sizeof reason));
    if (code == EMFILE)
        error_set_fix(error, "raise the limit on open files (ulimit -n)");
}

void error_set_fix(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->fix, sizeof error->fix, format, arguments);
    va_end(arguments);
}
