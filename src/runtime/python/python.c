#include "runtime/python/python.h"

#include "base/text.h"
#include "runtime/python/asyncio.h"
#include "runtime/python/file.h"
#include "runtime/python/functions.h"
#include "runtime/python/layout.h"

static bool is_command(const char *name)
{
    return runtime_is_versioned_name(name, "python");
}

/* Any program may have Python built in, but of the libraries only its own is looked at. */
static bool may_be_in(const char *path)
{
    return !strstr(text_base_name(path), ".so") || python_is_own_file(path);
}

static bool switches_stacks(const char *path)
{
    const char *name = text_base_name(path);
    return text_starts_with(name + (*name == '_'), "greenlet.");
}

static void note_unknown_version(unsigned minor, struct notes *notes)
{
    char version[32] = "2";
    if (minor)
        text_format(version, sizeof version, "3.%u", minor);
    notes_set(notes, "python version",
              "the functions of this Python %s are not shown: pmutop reads 64-bit CPython 3.%d "
              "to 3.%d%s",
              version, PYTHON_OLDEST_MINOR, PYTHON_NEWEST_MINOR,
              minor > PYTHON_NEWEST_MINOR ? ". Start it with -X perf, and use -g" : "");
}

/* Installed packages lie within the library's folder, and are no part of it. */
static bool is_library_path(const char *path)
{
    return text_starts_with(path, "<frozen ") ||
           ((strstr(path, "/lib/python3.") || strstr(path, "/lib64/python3.")) &&
            !strstr(path, "-packages/"));
}

/* The interpreter waits on a condition only for its own lock. */
static enum wait_kind wait_kind(const struct runtime_wait *wait)
{
    for (size_t i = 0; wait->is_in_libraries && i < wait->native_count; i++)
        if (strstr(wait->symbols[i], "pthread_cond_") && strstr(wait->symbols[i], "wait"))
            return WAIT_GIL;
    for (size_t i = wait->native_count; wait->has_ended && i < wait->count; i++)
        if (text_equal(wait->symbols[i], "Future.result"))
            return WAIT_LOCK; /* for a result, and so not for work */
    return wait->kind;
}

static const struct frame_support frames = {
    .walker = WALKER_PYTHON,
    .title = "Python",
    .instead = "Or start Python 3.12 or later with -X perf, and use -g",
    .most_threads = PYTHON_MOST_THREADS,
    .depth_advice =
        "Python's stacks end at 512 frames, and deep C stacks need --call-graph dwarf,65528",
    .has_shared_ids = true,
    .is_command = is_command,
    .may_be_in = may_be_in,
    .is_own_file = python_is_own_file,
    .switches_stacks = switches_stacks,
    .read_file = python_read_file,
    .note_unknown_version = note_unknown_version,
    .open_codes = python_functions_open,
    .close_codes = python_functions_close,
    .add_code = python_functions_add,
    .name_frame = python_functions_name,
    .codes_bytes = python_functions_bytes,
};

const struct runtime python_runtime = {
    .heap_limits = "Python keeps objects of up to 512 bytes by itself, so their rows say only who "
                   "first touched a page. With PYTHONMALLOC=malloc they have their owners",
    .object = PYTHON_OBJECT,
    .jit_prefix = "py::",
    .evaluator = PYTHON_EVALUATOR,
    .unread_advice = "Python's own functions are in a recording that `sudo pmutop record` makes",
    .is_library_path = is_library_path,
    .package_folder = "-packages/",
    .wait_kind = wait_kind,
    .frames = &frames,
    .tasks = &(const struct task_support){.look = asyncio_look},
};
