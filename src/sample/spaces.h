/* The history of threads, processes and their address spaces.
 *
 * Metadata is applied in time order. Samples may then ask, in any order, who ran and what was
 * mapped at their time. One thread; the modules outlive it. */
#pragma once

#include "event/procfs.h"
#include "sample/image.h"
#include "sample/record.h"

/* Who took a sample. Has no padding: it is compared as bytes. */
struct task {
    int32_t pid, tid;
    uint32_t process_serial, thread_serial; /* differ when an id is reused */
    char comm[COMM_SIZE];
    char process_comm[COMM_SIZE];
};

/* What holds for a thread's samples in [from, until), until more metadata is applied. */
struct place {
    int32_t pid, tid;
    uint64_t from, until;
    uint32_t name_serial; /* changes with the thread and with its name */
    uint32_t thread_serial;
    uint32_t user_version, kernel_version;
    const struct image *user, *kernel;
};

/* Code, independent of where it was loaded. */
struct frame {
    const struct module *module;
    uint64_t offset;
};

struct spaces;

struct spaces *spaces_create(struct modules *modules);
void spaces_destroy(struct spaces *spaces);

void spaces_apply(struct spaces *spaces, const struct meta *meta);
/* Makes up a nameless thread or an empty process, if nothing has told of it. */
void spaces_locate(struct spaces *spaces, int32_t pid, int32_t tid, uint64_t time,
                   struct place *place);
void spaces_describe(const struct spaces *spaces, const struct place *place, struct task *task);
/* False, with the unknown module and the address, outside every mapping. */
bool spaces_translate(const struct spaces *spaces, const struct place *place, uint32_t mode,
                      uint64_t address, struct frame *frame);

enum { MOST_INHERITED_MAPPINGS = 32 * 1024 * 1024 };

/* Whether the forks of a recording have passed that, so that children lack their mappings. */
bool spaces_are_full(const struct spaces *spaces);

enum acquaintance { TASK_UNKNOWN, TASK_DOUBTED, TASK_NAMED /* but not its mappings */, TASK_KNOWN };

enum acquaintance spaces_knows_process(const struct spaces *spaces, int32_t pid);
bool spaces_knows_thread(const struct spaces *spaces, int32_t tid);
void spaces_set_acquaintance(struct spaces *spaces, int32_t pid, enum acquaintance acquaintance);

typedef void thread_visitor(void *context, int32_t pid, int32_t tid);
/* Visits the threads of known processes that have not exited. */
void spaces_each_thread(const struct spaces *spaces, thread_visitor *visit, void *context);

/* Frees what no sample at or after this time can ask about. */
void spaces_forget_before(struct spaces *spaces, uint64_t time);
