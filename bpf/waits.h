/* The BPF programs that time a target's waits. Nothing is pinned, so they end with the process.
 * One thread at a time. */
#pragma once

#include <linux/types.h>

#include "bpf/frames.h"
#include "bpf/stack/sent_stacks.h"
#include "bpf/waits_record.h"
#include "event/event.h"
#include "tasks/target.h"

struct waits;

struct waits_setup {
    const struct target *target; /* outlives the programs */
    const struct event *event;
    size_t memory_bytes; /* for its maps */
    size_t copy_bytes;   /* of a user's stack; 0 for the most */
    bool by_cpu;
    uint64_t interrupts_start, interrupts_end; /* the kernel's code for entering one; or 0 */
    const struct frame_reader *frames;         /* or NULL */
};

/* Nothing is timed until waits_start(). NULL on failure. */
struct waits *waits_open(const struct waits_setup *setup, struct error *error);
void waits_close(struct waits *waits);
/* `processes` is from target_processes(). A `held` command is timed from its exec. */
void waits_start(struct waits *waits, const struct id_list *processes, bool held);
/* Whose stack memory is copied: everyone's, or that of one process, or with 0 nobody's. */
void waits_set_copying(const struct waits *waits, bool all, pid_t process);

struct wait_reader {
    void (*stack)(void *context, const struct keyed_stack *stack);
    void (*end)(void *context, const struct wait_end *end);
    void (*under_way)(void *context, const struct wait_thread *thread);
    void (*sum)(void *context, const struct wait_cause *cause, const struct wait_sum *sum);
    void *context;
};

/* Gives the stacks and the ends that have come. */
void waits_take_records(struct waits *waits, const struct wait_reader *reader);
/* Gives all up to now. A wait that is under way ends with a record, which comes before the next
 * wait of its thread. Every stack that is referred to has come when this returns. */
void waits_read(struct waits *waits, uint64_t now_ns, const struct wait_reader *reader);
/* Wakes an edge-triggered epoll when many records wait. */
int waits_descriptor(const struct waits *waits);

/* Gives each thread that is asleep as a stack with no key and no copy. For a user or a cgroup it
 * gives outsiders too. */
void waits_find_sleepers(const struct waits *waits, const struct wait_reader *reader);
/* The same threads, sorted, at a fraction of the cost. */
void waits_list_sleepers(const struct waits *waits, struct id_list *threads);
/* Times a wait that began unseen. False if the thread has been seen since. */
bool waits_add_sleeper(const struct waits *waits, const struct wait_thread *thread);
/* When the thread's wait began; 0 if it is in none. */
uint64_t waits_since_ns(const struct waits *waits, uint32_t tid);
void waits_remove_sleeper(const struct waits *waits, uint32_t tid);

struct sent_stacks waits_stacks(const struct waits *waits);
/* How many waits have found no room, in all. */
uint64_t waits_dropped(const struct waits *waits);
