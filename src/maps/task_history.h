/* The history of threads, processes and their address spaces.
 *
 * Metadata is applied in time order. Samples may then ask, in any order, who ran and what was
 * mapped at their time. One thread; the modules outlive it. */
#pragma once

#include "maps/address_space.h"
#include "perf/sample.h"
#include "tasks/procfs.h"

/* Who took a sample. Has no padding: it is compared as bytes. */
struct task {
    int32_t pid, tid;
    uint32_t process_serial, thread_serial; /* differ when an id is reused */
    char comm[COMM_SIZE];
    char process_comm[COMM_SIZE];
};

/* What holds for a thread's samples in [from, until), until more metadata is applied. */
struct sample_origin {
    int32_t pid, tid;
    uint64_t from, until;
    uint32_t name_serial; /* changes with the thread and with its name */
    uint32_t thread_serial;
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

/* Whether to keep the mappings of data too, from now on. */
void task_history_keep_data(struct task_history *history, bool keeps);
bool task_history_keeps_data(const struct task_history *history);

void task_history_apply(struct task_history *history, const struct meta *meta);
/* Makes up a nameless thread or an empty process, if nothing has told of it. */
void task_history_locate(struct task_history *history, int32_t pid, int32_t tid, uint64_t time,
                         struct sample_origin *origin);
void task_history_describe(const struct task_history *history, const struct sample_origin *origin,
                           struct task *task);
/* False, with the unknown module and the address, outside every mapping. */
bool task_history_translate(const struct task_history *history, const struct sample_origin *origin,
                            uint32_t mode, uint64_t address, struct frame *frame);

/* The word that stands for a frame in MODE_NAMED. */
uint64_t task_history_name_frame(struct task_history *history, struct frame frame);
/* Words count up from 1, and none is used twice. */
uint64_t task_history_last_word(const struct task_history *history);
/* The words that there are now stand for nothing any more. */
void task_history_forget_names(struct task_history *history);

enum { MOST_INHERITED_MAPPINGS = 32 * 1024 * 1024 };

/* Whether the forks of a recording have passed that, so that children lack their mappings. */
bool task_history_is_full(const struct task_history *history);

enum acquaintance { TASK_UNKNOWN, TASK_DOUBTED, TASK_NAMED /* but not its mappings */, TASK_KNOWN };

enum acquaintance task_history_knows_process(const struct task_history *history, int32_t pid);
bool task_history_knows_thread(const struct task_history *history, int32_t tid);
void task_history_set_acquaintance(struct task_history *history, int32_t pid,
                                   enum acquaintance acquaintance);

typedef void thread_visitor(void *context, int32_t pid, int32_t tid);
/* Visits the threads of known processes that have not exited. */
void task_history_each_thread(const struct task_history *history, thread_visitor *visit,
                              void *context);

/* Frees what no sample at or after this time can ask about. */
void task_history_forget_before(struct task_history *history, uint64_t time);
/* For a sweep: marks every module that a sample can still fall into. */
void task_history_mark_modules(struct task_history *history);
