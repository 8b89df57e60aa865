#include "lib/guard.h"

#include <errno.h>
#include <fenv.h>
#include <locale.h>
#include <setjmp.h>
#include <stdarg.h>

#include "base/memory.h"

static _Thread_local char message[1040];
static _Thread_local jmp_buf *way_out;

_Noreturn void memory_exhausted(void)
{
    longjmp(*way_out, 1);
}

const char *pmutop_error(void)
{
    return message;
}

int refuse(enum pmutop_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return status;
}

static enum pmutop_status status_of(const struct error *error)
{
    switch (error->usage ? 0 : error->code) {
    case 0:
    case ENOENT:
    case ENODEV:
    case EOPNOTSUPP:
    case EINVAL:
        return PMUTOP_NO_EVENT;
    case EACCES:
    case EPERM:
    case ENOSYS:
        return PMUTOP_NOT_ALLOWED;
    case ESRCH:
        return PMUTOP_INVALID;
    case ENOMEM:
        return PMUTOP_NO_MEMORY;
    default:
        return PMUTOP_SYSTEM;
    }
}

static int refuse_for(const struct error *error)
{
    return refuse(status_of(error), "%s%s%s", error->cause, error->fix[0] ? "; " : "", error->fix);
}

static int attempt(guarded_step *step, void *context)
{
    jmp_buf here;
    struct error error = {0};
    if (setjmp(here))
        return refuse(PMUTOP_NO_MEMORY, "out of memory");
    way_out = &here;
    /* NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): guarded() takes it back */
    return step(context, &error) ? PMUTOP_OK : refuse_for(&error);
}

int guarded(guarded_step *step, void *context)
{
    jmp_buf *outer = way_out;
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    locale_t before = uselocale(plain);
    fenv_t environment;
    feholdexcept(&environment); /* a program may trap on the NANs that stand for unknown values */
    int status = attempt(step, context);
    fesetenv(&environment);
    way_out = outer;
    uselocale(before);
    if (plain)
        freelocale(plain);
    return status;
}
