#include "query/waits/own_code.h"

#include "base/text.h"
#include "runtime/runtime.h"

static bool is_standard_object(const struct module *module)
{
    static const char *const starts[] = {
        "libc.so", "libc-2",    "libc.musl", "ld-",      "libpthread", "librt",  "libm.so",
        "libdl",   "libstdc++", "libc++",    "libgcc_s", "libgomp",    "libomp", "libiomp",
        "libasan", "libtsan",   "libstd-",   "[vdso]",   NULL};
    return text_starts_with_any(module->name, starts) || runtime_owns_module(module);
}

/* Templates, and all of a static program's libraries, lie in the program's own file. */
static bool is_standard_function(const char *name)
{
    static const char *const starts[] = {"__",      "_IO_",     "pthread_",    "futex",  "lll_",
                                         "sem_",    "std::",    "<std::",      "core::", "<core::",
                                         "alloc::", "<alloc::", "parking_lot", NULL};
    return text_starts_with_any(name, starts) || runtime_owns_function(name) ||
           text_list_has("read,write,pread,pwrite,readv,writev,recv,send,recvfrom,sendto,recvmsg,"
                         "sendmsg,accept,accept4,connect,poll,ppoll,select,pselect,epoll_wait,"
                         "epoll_pwait,sleep,usleep,nanosleep,clock_nanosleep,wait,waitpid,wait4,"
                         "fsync,fdatasync,flock,fcntl,syscall,pause,fgets,fread,fwrite,fflush,getc,"
                         "getchar,getline,start_thread,clone,clone3,_start",
                         name);
}

static enum ownership ownership_of(struct names *names, uint32_t id)
{
    const struct module *module = names->functions.items[id].module;
    if (!names->functions.items[id].ownership)
        names->functions.items[id].ownership =
            !module || module_is_kernel(module) ? OF_NO_USER
            : is_standard_object(module) || (module->identity.kind != MODULE_FUNCTION &&
                                             is_standard_function(names_symbol(names, id)))
                ? OF_LIBRARY
                : OF_PROGRAM;
    return (enum ownership)names->functions.items[id].ownership;
}

uint32_t first_own_function(struct profile *profile, struct location *location,
                            struct stack callers)
{
    uint32_t innermost = NO_ID;
    uint32_t in_program = NO_ID;
    uint32_t in_library = NO_ID;
    for (size_t i = !location; i <= callers.count; i++) {
        struct location *at =
            i ? &profile->store.locations.items[callers.locations[i - 1]] : location;
        uint32_t id = names_resolve(profile->names, at);
        enum ownership ownership = ownership_of(profile->names, id);
        if (ownership == OF_PROGRAM)
            return id;
        if (innermost == NO_ID)
            innermost = id;
        if (ownership == OF_LIBRARY && in_library == NO_ID)
            in_library = id;
        if (ownership == OF_LIBRARY && in_program == NO_ID &&
            !profile->names->functions.items[id].can_be_root && !is_standard_object(at->key.module))
            in_program = id;
    }
    return in_program != NO_ID ? in_program : in_library != NO_ID ? in_library : innermost;
}
