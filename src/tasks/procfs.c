#include "tasks/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/user/lent.h"
#include "perf/module_id.h"

static void list_numbers(DIR *directory, struct id_list *list)
{
    uint64_t id;
    for (const char *name; (name = directory_next(directory));)
        if (text_to_unsigned(name, &id))
            ARRAY_PUSH(list->ids, (pid_t)id);
}

void procfs_processes(struct id_list *list)
{
    AUTO_CLOSEDIR DIR *directory = directory_open_at(AT_FDCWD, "/proc");
    list_numbers(directory, list);
}

void procfs_threads(pid_t pid, struct id_list *list)
{
    AUTO_CLOSEDIR DIR *directory = directory_open_at(AT_FDCWD, "/proc/%d/task", pid);
    list_numbers(directory, list);
}

/* The numbers of a task's stat, as in proc(5). */
enum { FIRST_NUMBER = 4, PARENT = 4, FLAGS = 9, CHILDREN_FAULTS = 11, USER_TICKS = 14 };
enum { SYSTEM_TICKS = 15, CHILDREN_USER_TICKS, CHILDREN_SYSTEM_TICKS, THREADS = 20, START = 22 };
enum { RESIDENT = 24, START_CODE = 26, END_CODE, START_STACK, CPU = 39 };

/* Returns the task's state, or 0 if the text is empty. */
static char parse_stat(char *text, char comm[COMM_SIZE], uint64_t fields[CPU + 1])
{
    const char *open = strchr(text, '(');
    char *close = strrchr(text, ')'); /* the name may hold parentheses of its own */
    if (!open || !close || strlen(close) < 4)
        return 0;
    text_copy_span(comm, COMM_SIZE, open + 1, (size_t)(close - open - 1));
    char *next = close + 3;
    for (size_t field = FIRST_NUMBER; field <= CPU; field++)
        fields[field] = strtoull(next, &next, 10);
    return close[2];
}

uint64_t procfs_private_bytes(pid_t pid)
{
    char text[256];
    char *next;
    file_read(text, sizeof text, "/proc/%d/statm", pid);
    uint64_t resident = strtoull(text + strcspn(text, " "), &next, 10);
    uint64_t shared = strtoull(next, NULL, 10);
    return (resident - MIN(resident, shared)) * (uint64_t)getpagesize();
}

bool procfs_scheduled_time(pid_t pid, pid_t tid, struct scheduled_time *time)
{
    char text[128];
    char *next;
    bool is_read = file_read(text, sizeof text, "/proc/%d/task/%d/schedstat", pid, tid);
    time->running_ns = strtoull(text, &next, 10);
    time->queued_ns = strtoull(next, NULL, 10);
    return is_read;
}

uint64_t procfs_disk_bytes(pid_t pid)
{
    char text[512];
    file_read(text, sizeof text, "/proc/%d/io", pid);
    return text_number_after(text, "\nread_bytes:") + text_number_after(text, "\nwrite_bytes:");
}

bool procfs_usage(pid_t pid, struct process_usage *usage)
{
    char text[1024];
    uint64_t fields[CPU + 1];
    uint64_t tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
    file_read(text, sizeof text, "/proc/%d/stat", pid);
    if (!parse_stat(text, usage->comm, fields))
        return false;
    usage->parent = (pid_t)fields[PARENT];
    usage->start_ticks = fields[START];
    usage->resident_pages = fields[RESIDENT];
    usage->cpu_ns = (fields[USER_TICKS] + fields[SYSTEM_TICKS]) * tick_ns;
    usage->children_cpu_ns =
        (fields[CHILDREN_USER_TICKS] + fields[CHILDREN_SYSTEM_TICKS]) * tick_ns;
    usage->children_faults = fields[CHILDREN_FAULTS];
    return true;
}

bool procfs_status(pid_t tid, struct task_status *status)
{
    enum { PF_EXITING = 4, PF_KTHREAD = 0x200000 };
    char text[1024];
    uint64_t fields[CPU + 1];
    struct task_status parsed = {0};
    INSPECTING_OTHERS; /* for the addresses */
    /* Through task/, as /proc/TID/stat would sum over every thread of the process. */
    file_read(text, sizeof text, "/proc/%d/task/%d/stat", tid, tid);
    parsed.state = parse_stat(text, parsed.comm, fields);
    if (!parsed.state)
        return false;
    *status = parsed;
    status->parent = (pid_t)fields[PARENT];
    status->kernel_thread = fields[FLAGS] & PF_KTHREAD;
    status->exiting = fields[FLAGS] & PF_EXITING || status->state == 'Z' || status->state == 'X';
    status->threads = (int)fields[THREADS];
    status->cpu = (int)fields[CPU];
    status->resident_pages = fields[RESIDENT];
    status->start_ticks = fields[START];
    status->start_code = fields[START_CODE];
    status->end_code = fields[END_CODE];
    status->start_stack = fields[START_STACK];
    return true;
}

static int64_t status_field(pid_t tid, const char *label)
{
    char text[64];
    procfs_status_text(tid, label, text, sizeof text);
    return *text ? strtoll(text, NULL, 10) : -1;
}

pid_t procfs_process_of(pid_t tid)
{
    return (pid_t)status_field(tid, "Tgid:");
}

uid_t procfs_user_of(pid_t tid)
{
    return (uid_t)status_field(tid, "Uid:");
}

bool procfs_has_left(pid_t tid)
{
    struct task_status status;
    return !procfs_status(tid, &status) || status.exiting;
}

pid_t procfs_running_thread(pid_t pid)
{
    CLEANUP(id_list_free) struct id_list threads = {0};
    if (procfs_has_left(pid))
        procfs_threads(pid, &threads);
    ARRAY_EACH(tid, threads.ids) {
        if (!procfs_has_left(*tid))
            return *tid;
    }
    return pid;
}

bool procfs_exists(pid_t pid)
{
    return kill(pid, 0) == 0 || errno != ESRCH;
}

void procfs_status_text(pid_t tid, const char *label, char *text, size_t size)
{
    char status[8192];
    char start[32];
    text_format(start, sizeof start, "\n%s\t", label);
    file_read(status, sizeof status, "/proc/%d/status", tid);
    const char *found = strstr(status, start);
    found = found ? found + strlen(start) : "";
    text_copy_span(text, size, found, strcspn(found, "\n"));
}

static uint64_t bytes_after(const char *status, const char *label)
{
    return 1024 * text_number_after(status, label);
}

bool procfs_size(pid_t tid, struct process_size *size)
{
    char status[8192];
    file_read(status, sizeof status, "/proc/%d/status", tid);
    *size = (struct process_size){
        bytes_after(status, "\nRssAnon:") + bytes_after(status, "\nVmSwap:") +
            bytes_after(status, "\nHugetlbPages:"),
        bytes_after(status, "\nRssFile:"), bytes_after(status, "\nRssShmem:")};
    return strstr(status, "\nRssAnon:") != NULL;
}

pid_t procfs_inner_pid(pid_t pid)
{
    char ids[512];
    procfs_status_text(pid, "NSpid:", ids, sizeof ids);
    const char *last = strrchr(ids, '\t');
    return last ? (pid_t)strtol(last, NULL, 10) : pid;
}

uint64_t procfs_now_ticks(void)
{
    return clock_read_ns(CLOCK_BOOTTIME) / (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
}

bool procfs_kernel_is_from(const char *version)
{
    char release[128];
    file_read(release, sizeof release, "/proc/sys/kernel/osrelease");
    return strverscmp(release, version) >= 0;
}

uint32_t procfs_pid_namespace(void)
{
    struct stat status;
    return stat("/proc/self/ns/pid", &status) == 0 ? (uint32_t)status.st_ino : 0;
}

bool procfs_in_root_pid_namespace(void)
{
    const uint32_t fixed_by_the_kernel = 0xeffffffc;
    uint32_t inode = procfs_pid_namespace();
    return !inode || inode == fixed_by_the_kernel;
}

/* "start-end rwxp offset major:minor inode   path" */
static bool parse_mapping(char *line, bool executable, struct procfs_mapping *mapping)
{
    mapping->start = strtoull(line, &line, 16);
    if (*line != '-')
        return false;
    mapping->end = strtoull(line + 1, &line, 16);
    if (strnlen(line, 6) < 6 || (line[3] == 'x') != executable)
        return false;
    mapping->executable = executable;
    mapping->shared = line[4] == 's';
    mapping->offset = strtoull(line + 5, &line, 16);
    mapping->major = (uint32_t)strtoul(line, &line, 16);
    mapping->minor = (uint32_t)strtoul(line + (*line == ':'), &line, 16);
    mapping->inode = strtoull(line, &line, 10);
    line += strspn(line, " ");
    line[strcspn(line, "\n")] = '\0';
    mapping->path = line;
    return true;
}

int procfs_open(pid_t tid, const char *name, int flags)
{
    char path[64];
    INSPECTING_OTHERS;
    text_format(path, sizeof path, "/proc/%d/%s", tid, name);
    return open(path, flags | O_CLOEXEC);
}

static bool read_link(pid_t tid, const char *name, char *path, size_t size)
{
    char link[64];
    INSPECTING_OTHERS;
    text_format(link, sizeof link, "/proc/%d/%s", tid, name);
    ssize_t length = readlink(link, path, size - 1);
    path[MAX(length, 0)] = '\0';
    path[module_path_length(path)] = '\0';
    return length > 0;
}

bool procfs_program(pid_t tid, char *path, size_t size)
{
    return read_link(tid, "exe", path, size);
}

bool procfs_working_folder(pid_t tid, char *path, size_t size)
{
    return read_link(tid, "cwd", path, size);
}

static FILE *open_maps(pid_t tid)
{
    int file = procfs_open(tid, "maps", O_RDONLY);
    return file < 0 ? NULL : fdopen(file, "r");
}

static void each_mapping(pid_t tid, bool executable, mapping_visitor *visit, void *context)
{
    AUTO_FCLOSE FILE *maps = open_maps(tid);
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    struct procfs_mapping mapping;
    while (maps && getline(&line, &capacity, maps) > 0)
        if (parse_mapping(line, executable, &mapping))
            visit(context, &mapping);
}

void procfs_each_mapping(pid_t tid, mapping_visitor *visit, void *context)
{
    each_mapping(tid, true, visit, context);
}

void procfs_each_data_mapping(pid_t tid, mapping_visitor *visit, void *context)
{
    each_mapping(tid, false, visit, context);
}

bool procfs_find_mapping(pid_t tid, const char *part, const char *end, char *path, size_t size)
{
    AUTO_FCLOSE FILE *maps = open_maps(tid);
    AUTO_FREE char *line = NULL;
    for (size_t capacity = 0; maps && getline(&line, &capacity, maps) > 0;) {
        const char *found = strchr(text_trim(line), '/');
        if (!found)
            continue;
        text_copy_span(path, size, found, module_path_length(found));
        if (strstr(path, part) && text_ends_with(path, end))
            return true;
    }
    return false;
}

bool id_list_has(const struct id_list *list, pid_t id)
{
    ARRAY_EACH(member, list->ids) {
        if (*member == id)
            return true;
    }
    return false;
}

static int compare_ids(const void *left, const void *right)
{
    return COMPARE(*(const pid_t *)left, *(const pid_t *)right);
}

void id_list_sort(struct id_list *list)
{
    size_t kept = 0;
    ARRAY_SORT(list->ids, compare_ids);
    ARRAY_EACH(id, list->ids) {
        if (!kept || list->ids.items[kept - 1] != *id)
            list->ids.items[kept++] = *id;
    }
    list->ids.count = kept;
}

bool id_list_sorted_has(const struct id_list *list, pid_t id)
{
    size_t at = ARRAY_PARTITION(list->ids, member, *member < id);
    return at < list->ids.count && list->ids.items[at] == id;
}

void id_list_free(struct id_list *list)
{
    ARRAY_FREE(list->ids);
}
