/* What /proc says about processes and threads. Any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/array.h"

enum { COMM_SIZE = 16 };

struct id_list {
    ARRAY(pid_t) ids;
};

struct task_status {
    char comm[COMM_SIZE];
    char state;
    pid_t parent;
    int threads;
    int cpu; /* that it last ran on */
    bool kernel_thread;
    bool exiting; /* from the start of its exit, long before it is a zombie */
    uint64_t resident_pages;
    uint64_t start_ticks;                       /* since boot; tells a reused id from the first */
    uint64_t start_code, end_code, start_stack; /* addresses; zero during an exec */
};

/* Of all threads of a process, and of the children that it has waited for. */
struct process_usage {
    char comm[COMM_SIZE];
    pid_t parent;
    uint64_t start_ticks, resident_pages;
    uint64_t cpu_ns, children_cpu_ns, children_faults;
};

/* What a process has in memory. The first includes what has been swapped out. */
struct process_size {
    uint64_t private_bytes, file_bytes, shared_bytes;
};

/* Both append to the list. */
void procfs_processes(struct id_list *list);
void procfs_threads(pid_t pid, struct id_list *list);

bool procfs_status(pid_t tid, struct task_status *status);
bool procfs_usage(pid_t pid, struct process_usage *usage);
/* Resident, and not of a file or shared; 0 if it is gone. It costs a fraction of procfs_size. */
uint64_t procfs_private_bytes(pid_t pid);
struct scheduled_time {
    uint64_t running_ns, queued_ns; /* the second includes the time behind a quota */
};

bool procfs_scheduled_time(pid_t pid, pid_t tid, struct scheduled_time *time);
/* That it has had storage read or write; 0 if we may not know. */
uint64_t procfs_disk_bytes(pid_t pid);
/* False once the thread has let go of its memory. */
bool procfs_size(pid_t tid, struct process_size *size);
/* The process that a thread belongs to, and its real user; -1 if it is gone. */
pid_t procfs_process_of(pid_t tid);
uid_t procfs_user_of(pid_t tid);
/* Whether a thread is exiting, or gone. */
bool procfs_has_left(pid_t tid);
/* Once a process's first thread has left, only the others show its mappings and its root. */
pid_t procfs_running_thread(pid_t pid);
/* Cheap. A zombie still does. */
bool procfs_exists(pid_t pid);
/* The id that a process has in its own PID namespace. */
pid_t procfs_inner_pid(pid_t pid);
/* What follows a label such as "Uid:" in its status; empty if there is none. */
void procfs_status_text(pid_t tid, const char *label, char *text, size_t size);
/* The present, on the scale of `start_ticks`. */
uint64_t procfs_now_ticks(void);
/* Whether the running kernel is of a version such as "6.10", or later. */
bool procfs_kernel_is_from(const char *version);
/* The inode of our PID namespace. */
uint32_t procfs_pid_namespace(void);
bool procfs_in_root_pid_namespace(void);

/* One of the entries that only those may open who may inspect the task, such as "exe". */
int procfs_open(pid_t tid, const char *name, int flags);
/* The path of its program, even if that has been deleted. */
bool procfs_program(pid_t tid, char *path, size_t size);
bool procfs_working_folder(pid_t tid, char *path, size_t size);

struct procfs_mapping {
    uint64_t start, end, offset, inode;
    uint32_t major, minor;
    bool shared, executable;
    const char *path; /* empty for anonymous memory; lasts for the visit */
};

typedef void mapping_visitor(void *context, const struct procfs_mapping *mapping);
/* Visits the executable mappings. */
void procfs_each_mapping(pid_t tid, mapping_visitor *visit, void *context);
/* Visits the others. */
void procfs_each_data_mapping(pid_t tid, mapping_visitor *visit, void *context);

/* The first of all its mappings whose path has `part` in it, and ends in `end`. */
bool procfs_find_mapping(pid_t tid, const char *part, const char *end, char *path, size_t size);

bool id_list_has(const struct id_list *list, pid_t id);
/* Ascending, and each id once. */
void id_list_sort(struct id_list *list);
bool id_list_sorted_has(const struct id_list *list, pid_t id);
void id_list_free(struct id_list *list);
