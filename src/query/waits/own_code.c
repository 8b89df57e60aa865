#include "query/waits/own_code.h"

#include "base/text.h"
#include "runtime/runtime.h"

static bool is_standard_object(const struct module *module)
{
    static const char *const starts[] = {
        "libc.so", "libc-2",    "libc.musl", "ld-",      "libpthread", "librt",  "libm.so",
        "libdl",   "libstdc++", "libc++",    "libgcc_s", "libgomp",    "libomp", "libiomp",
        "libasan", "libtsan",   "libstd-",   "[vdso]",   NULL};
    return text_starts_with_any(module->name, starts);
}

/* Templates, and all of a static program's libraries, lie in the program's own file. */
static bool is_standard_function(const char *name)
{
    static const char *const starts[] = {"__",      "_IO_",     "pthread_",    "futex",  "lll_",
                                         "sem_",    "std::",    "<std::",      "core::", "<core::",
                                         "alloc::", "<alloc::", "parking_lot", NULL};
    return text_starts_with_any(name, starts) ||
           text_list_has("read,write,pread,pwrite,readv,writev,recv,send,recvfrom,sendto,recvmsg,"
                         "sendmsg,accept,accept4,connect,poll,ppoll,select,pselect,epoll_wait,"
                         "epoll_pwait,sleep,usleep,nanosleep,clock_nanosleep,wait,waitpid,wait4,"
                         "fsync,fdatasync,flock,fcntl,syscall,pause,fgets,fread,fwrite,fflush,getc,"
                         "getchar,getline,start_thread,clone,clone3,_start",
                         name);
}

/* One that the system or a language's package manager has installed. */
static bool is_installed_library(const struct module *module)
{
    return strstr(module->name, ".so") &&
           (text_starts_with(module->path, "/usr/lib") || text_starts_with(module->path, "/lib") ||
            text_starts_with(module->path, "/usr/local/lib") ||
            runtime_is_package_path(module->path));
}

static enum ownership judge(const struct module *module, const char *symbol)
{
    if (!module || module_is_kernel(module))
        return OF_NO_USER;
    bool is_native = module->identity.kind != MODULE_FUNCTION;
    if (runtime_owns(module, symbol) ||
        (is_native && (is_standard_object(module) || is_standard_function(symbol))))
        return OF_LIBRARY;
    return (is_native ? is_installed_library(module) : runtime_is_package(module, symbol))
               ? OF_PACKAGE
               : OF_PROGRAM;
}

enum ownership ownership_of(struct names *names, uint32_t function)
{
    if (!names->functions.items[function].ownership) {
        enum ownership ownership =
            judge(names->functions.items[function].module, names_symbol(names, function));
        names->functions.items[function].ownership = (uint8_t)ownership;
    }
    return (enum ownership)names->functions.items[function].ownership;
}

void user_frames_read(struct user_frames *frames, struct profile *profile,
                      struct location *location, struct stack callers)
{
    bool has_main = false;
    frames->list.count = 0;
    frames->best = OF_LIBRARY;
    frames->innermost = NO_ID;
    for (size_t i = !location; i <= callers.count; i++) {
        struct location *at =
            i ? &profile->store.locations.items[callers.locations[i - 1]] : location;
        uint32_t id = names_resolve(profile->names, at);
        enum ownership ownership = ownership_of(profile->names, id);
        frames->innermost = frames->innermost == NO_ID ? id : frames->innermost;
        if (ownership == OF_NO_USER)
            continue;
        ARRAY_PUSH(frames->list, (struct user_frame){id, ownership, at});
        /* A `main` that only hands over to a library says less than the library does. */
        if (profile->names->functions.items[id].can_be_root)
            has_main |= ownership == OF_PROGRAM;
        else
            frames->best = MAX(frames->best, ownership);
    }
    frames->best = has_main && frames->best == OF_LIBRARY ? OF_PROGRAM : frames->best;
}

size_t user_frames_next_own(const struct user_frames *frames, const struct names *names,
                            size_t first)
{
    size_t unnamed = frames->list.count;
    for (size_t i = first; i < frames->list.count; i++) {
        const struct function *function = &names->functions.items[frames->list.items[i].function];
        if (frames->list.items[i].ownership != frames->best)
            continue;
        if (function->named)
            return function->can_be_root ? MIN(unnamed, i) : i;
        unnamed = MIN(unnamed, i);
    }
    return unnamed;
}

uint32_t user_frames_own_function(const struct user_frames *frames, const struct names *names)
{
    /* A runtime's function says more than the C library's. */
    for (size_t i = 0; frames->best == OF_LIBRARY && i < frames->list.count; i++) {
        const struct function *function = &names->functions.items[frames->list.items[i].function];
        if (function->named && !function->can_be_root && !is_standard_object(function->module))
            return frames->list.items[i].function;
    }
    size_t index = user_frames_next_own(frames, names, 0);
    return index < frames->list.count ? frames->list.items[index].function : frames->innermost;
}

void user_frames_free(struct user_frames *frames)
{
    ARRAY_FREE(frames->list);
}
