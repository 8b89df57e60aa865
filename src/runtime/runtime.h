/* The table of runtimes: all that the rest of pmutop knows of any language. A row is constant, and
 * leaves out what its runtime does not need. Any thread. */
#pragma once

#include "base/notes.h"
#include "bpf/wait_kind.h"
#include "runtime/file.h"
#include "runtime/looks/heap.h"
#include "runtime/looks/tasks.h"
#include "runtime/naming.h"
#include "tasks/command.h"

/* For a runtime whose frames are read from its memory. */
struct frame_support {
    enum walker walker;
    const char *title;   /* as in "TITLE's own functions" */
    const char *instead; /* a sentence: what works where frames cannot be read */
    size_t most_threads; /* of a process, that the walker looks through */
    const char *depth_advice;
    /* Its frames lie on the native stack, in code of its own making. So a copy of the stack is
     * enough for its walker, and no native frame is shown beyond its first. */
    bool compiles;
    /* All anonymous code in its process counts as its JIT's, and that keeps no line up to date. */
    bool has_lineless_jit;
    /* Its walker sends all that naming needs, under ids that mean the same in every process. */
    bool has_shared_ids;

    /* Finding it. Each judges by a name alone. */
    bool (*is_command)(const char *name);
    bool (*may_be_in)(const char *path);
    bool (*is_own_file)(const char *path); /* and not a program that has it built in */
    /* Or NULL. Such a library runs coroutines on top of native frames that are another's. */
    bool (*switches_stacks)(const char *path);
    /* False if the file has none. It may be slow. */
    bool (*read_file)(struct runtime_file *file, struct interpreter *interpreter);
    void (*note_unknown_version)(unsigned version, struct notes *notes);

    /* Naming its frames, on the pipeline's thread. The first answers with naming_add(). */
    enum naming_result (*name_frame)(struct naming *naming, const struct runtime_frame *frame);
    void (*add_code)(struct naming *naming, const struct code_head *code); /* or NULL */
    /* For what it keeps besides; all NULL for nothing. */
    void *(*open_codes)(void);
    void (*close_codes)(void *codes);
    size_t (*codes_bytes)(const void *codes);
};

/* The descriptor lasts for the visit. */
typedef void perf_map_visitor(void *context, pid_t pid, int file);

/* For a runtime that names its code only if it is started in some way. The main thread. */
struct launch_support {
    /* NULL if it has changed nothing. What it returns must outlive the fork. */
    void *(*prepare)(struct command_setup *command, struct notes *notes);
    /* Visits the perf maps that clean_up() will remove. */
    void (*each_map)(const void *prepared, pid_t command, perf_map_visitor *visit, void *context);
    void (*clean_up)(void *prepared, pid_t command);
};

/* A wait in which a runtime's function is the innermost that is not native. */
struct runtime_wait {
    enum wait_kind kind; /* by its system call */
    /* Innermost first: the native ones, and then the runtime's, up to the program's own. */
    const char *const *symbols;
    size_t native_count, count;
    bool is_in_libraries; /* all of the native ones are a standard library's */
    bool has_line;        /* the first of the runtime's */
    bool has_ended;       /* at some time */
    const char *waker;    /* the thread that most often ends it; or empty */
};

struct runtime {
    const char *object;        /* that its functions are shown in */
    const char *jit_prefix;    /* of their names in a perf map */
    const char *evaluator;     /* the native function that runs them */
    const char *unread_advice; /* for samples that show only the interpreter */
    /* Of one whose frames are never read: its program's and its library's names, with commas. */
    const char *unread_objects;
    const char *roots; /* the functions in which its stacks begin, with commas between */

    /* Its standard library. The lists have the starts of names, and end with NULL. */
    const char *const *library_objects, *const *library_functions;
    bool (*is_library_path)(const char *path);
    /* Others' code that a program uses: a part of its files' paths, and the starts of names. */
    const char *package_folder;
    const char *const *package_functions;
    bool runs_in_event_loop; /* which waits for work outside all of its functions */
    /* Where it knows better than the system call. */
    enum wait_kind (*wait_kind)(const struct runtime_wait *wait);

    const char *heap_limits; /* a note: what can and cannot be told of its heap */
    /* For one that is known by its program. False if this process keeps no records. */
    bool (*look_at_heap)(struct heap_look *look);

    const struct frame_support *frames;
    const struct launch_support *launch;
    const struct task_support *tasks;
};

/* Ends with NULL. */
extern const struct runtime *const runtime_table[];

#define RUNTIME_EACH(row) for (const struct runtime *const *(row) = runtime_table; *(row); (row)++)

const struct runtime *runtime_of_walker(enum walker walker);
/* For a set of them. */
unsigned runtime_bit(const struct runtime *runtime);

static inline const struct frame_support *runtime_frame_support(enum walker walker)
{
    return runtime_of_walker(walker)->frames;
}

/* Whether a command's name is this word, with or without a version: "python3.12". */
bool runtime_is_versioned_name(const char *name, const char *word);
/* The runtime that has named a function; or NULL. */
const struct runtime *runtime_of_function(const struct module *module, const char *symbol);
/* The runtime whose evaluator this is; or NULL. */
const struct runtime *runtime_of_evaluator(const char *symbol);
/* The runtime whose frames are never read, and whose interpreter is in this object; or NULL. */
const struct runtime *runtime_unread_in(const char *object);
/* Whether it is part of some runtime, or of its standard library. */
bool runtime_owns(const struct module *module, const char *symbol);
/* Whether a function that a runtime has named is a package's, or only starts one. */
bool runtime_is_package(const struct module *module, const char *symbol);
bool runtime_is_package_path(const char *path);
bool runtime_has_root(const char *symbol);
