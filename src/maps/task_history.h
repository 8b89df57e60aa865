/* The history of threads, processes and their address spaces.
 *
 * Metadata is applied in time order. Samples may then ask, in any order, who ran and what was
 * mapped at their time. One thread; the modules outlive it. */
#pragma once

#include "base/table.h"
#include "maps/address_space.h"
#include "perf/sample.h"
#include "tasks/procfs.h"

/* Who took a sample. Has no padding: it is compared as bytes. */
struct task {
    int32_t pid, tid;
    uint32_t process_serial, thread_serial; /* differ when an id is reused */
    char comm[COMM_SIZE];
    char process_comm[COMM_SIZE];
    uint32_t labels; /* plus one, in the batch or the store that has the task; 0 for none */
};

/* Each is NULL if it is not known. They last until more metadata is applied. */
struct whereabouts {
    const char *host, *cgroup;
};

/* What holds for a thread's samples in [from, until), until more metadata is applied. */
struct sample_origin {
    int32_t pid, tid;
    uint64_t from, until;
    uint32_t name_serial; /* changes with the thread and with its name */
    uint32_t thread_serial, process_serial;
    uint32_t user_version, kernel_version;
    const struct address_space *user, *kernel;
    const struct address_space *data; /* or NULL */
};

/* Code, independent of where it was loaded. */
struct frame {
    const struct module *module;
    uint64_t offset;
};

struct task_history;

struct task_history *task_history_create(struct modules *modules);
void task_history_destroy(struct task_history *history);

/* An empty name is none. */
void task_history_set_host(struct task_history *history, const char *name);

/* Of a process's present program. It lasts until more metadata is applied. */
struct cgroup_watch {
    const char *path;     /* or NULL */
    uint64_t *due_ns;     /* when to look again; 0 at first */
    size_t process_count; /* of all that are known */
};

struct cgroup_watch task_history_watch_cgroup(struct task_history *history, int32_t pid);

struct task_serial {
    int32_t key;              /* its id */
    uint32_t thread, process; /* either may be 0 */
};

/* Who had each id at the end of a history. A zeroed one is empty. */
struct task_serials {
    TABLE(struct task_serial) by_id;
};

/* For the parts of one run: the tasks that a new history finds running are those that the last has
 * left. `serials` outlives the history. */
void task_history_continue(struct task_history *history, const struct task_serials *serials);
void task_history_hand_on(const struct task_history *history, struct task_serials *serials);
void task_serials_free(struct task_serials *serials);

/* Whether to keep the mappings of data too, from now on. */
void task_history_keep_data(struct task_history *history, bool keeps);
bool task_history_keeps_data(const struct task_history *history);

void task_history_apply(struct task_history *history, const struct meta *meta);
/* Makes up a nameless thread or an empty process, if nothing has told of it. */
void task_history_locate(struct task_history *history, int32_t pid, int32_t tid, uint64_t time,
                         struct sample_origin *origin);
void task_history_describe(const struct task_history *history, const struct sample_origin *origin,
                           struct task *task);
struct whereabouts task_history_whereabouts(const struct task_history *history,
                                            const struct sample_origin *origin);
/* False, with the unknown module and the address, outside every mapping. */
bool task_history_translate(const struct task_history *history, const struct sample_origin *origin,
                            uint32_t mode, uint64_t address, struct frame *frame);

/* The code that a process has now; or NULL. */
const struct address_space *task_history_space_of(const struct task_history *history, int32_t pid);
/* The JIT code of the last program that made any under this id; or NULL. */
const struct module *task_history_jit_of(const struct task_history *history, int32_t pid);

/* The word that stands for a frame in MODE_NAMED. */
uint64_t task_history_name_frame(struct task_history *history, struct frame frame);
/* Words count up from 1, and none is used twice. */
uint64_t task_history_last_word(const struct task_history *history);
/* The words that there are now stand for nothing any more. */
void task_history_forget_names(struct task_history *history);

enum { MOST_INHERITED_MAPPINGS = 32 * 1024 * 1024 };

/* Whether the forks of a recording have passed that, so that children lack their mappings. */
bool task_history_is_full(const struct task_history *history);

enum task_known { TASK_UNKNOWN, TASK_DOUBTED, TASK_NAMED /* but not its mappings */, TASK_KNOWN };

enum task_known task_history_knows_process(const struct task_history *history, int32_t pid);
bool task_history_knows_thread(const struct task_history *history, int32_t tid);
void task_history_set_known(struct task_history *history, int32_t pid, enum task_known known);

typedef void thread_visitor(void *context, int32_t pid, int32_t tid);
/* Visits the threads of known processes that have not exited. */
void task_history_each_thread(const struct task_history *history, thread_visitor *visit,
                              void *context);

/* Frees what no sample at or after this time can ask about. */
void task_history_forget_before(struct task_history *history, uint64_t time);
/* Only the replaced mappings of one process. */
void task_history_forget_mappings(struct task_history *history, int32_t pid, uint64_t time);
/* For a sweep: marks every module that a sample can still fall into. */
void task_history_mark_modules(struct task_history *history);
