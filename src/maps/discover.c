#include "maps/discover.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "tasks/procfs.h"

struct discovery {
    struct meta meta;
    meta_visitor *visit;
    void *context;
};

static void visit_mapping(void *context, const struct procfs_mapping *mapping)
{
    const struct discovery *discovery = context;
    struct meta meta = discovery->meta;
    meta.start = mapping->start;
    meta.size = mapping->end - mapping->start;
    meta.offset = mapping->offset;
    meta.shared = mapping->shared;
    meta.text = *mapping->path ? mapping->path : "//anon";
    meta.identity = (struct module_identity){.kind = module_kind_of_path(meta.text, meta.shared),
                                             .device = makedev(mapping->major, mapping->minor),
                                             .inode = mapping->inode};
    if (!mapping->executable) {
        meta.kind = META_DATA_MAP;
        meta.identity.kind = MODULE_DATA;
    }
    discovery->visit(discovery->context, &meta);
}

bool discover_thread(int32_t pid, int32_t tid, uint64_t time, meta_visitor *visit, void *context)
{
    char comm[64];
    if (!file_read(comm, sizeof comm, "/proc/%d/task/%d/comm", pid, tid))
        return false;
    visit(context,
          &(struct meta){.kind = META_NAME, .time = time, .pid = pid, .tid = tid, .text = comm});
    return true;
}

void discover_code(int32_t pid, int32_t tid, uint64_t time, meta_visitor *visit, void *context)
{
    struct discovery discovery = {
        {.kind = META_MAP, .time = time, .pid = pid, .tid = pid}, visit, context};
    struct task_status first;
    /* Once the first thread has left, only the others show the mappings. */
    bool first_has_left = procfs_status(pid, &first) && first.state == 'Z';
    procfs_each_mapping(first_has_left ? tid : pid, visit_mapping, &discovery);
}

void discover_process(int32_t pid, int32_t tid, uint64_t time, meta_visitor *visit, void *context)
{
    if (discover_thread(pid, pid, time, visit, context))
        discover_code(pid, tid, time, visit, context);
}

void discover_data(int32_t pid, int32_t tid, uint64_t time, meta_visitor *visit, void *context)
{
    struct discovery discovery = {{.time = time, .pid = pid, .tid = pid}, visit, context};
    procfs_each_data_mapping(tid, visit_mapping, &discovery);
}

/* From what the kernel has cached, as a file system may take any time to answer. Before Linux 5.12
 * there is no such way. */
static int open_if_cached(const char *path)
{
    enum { OPENAT2 = 437, ONLY_IF_CACHED = 0x20 };
    const uint64_t how[] = {O_PATH | O_CLOEXEC, 0, ONLY_IF_CACHED};
    int file = (int)syscall(OPENAT2, AT_FDCWD, path, how, sizeof how);
    return file < 0 && (errno == ENOSYS || errno == EINVAL || errno == EPERM)
               ? open(path, O_PATH | O_CLOEXEC)
               : file;
}

void discover_modification(struct meta *mapping)
{
    struct statx status;
    AUTO_CLOSE int file =
        mapping->identity.kind == MODULE_FILE ? open_if_cached(mapping->text) : -1;
    if (file >= 0 &&
        statx(file, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO | STATX_MTIME, &status) ==
            0 &&
        status.stx_ino == mapping->identity.inode &&
        makedev(status.stx_dev_major, status.stx_dev_minor) == mapping->identity.device)
        mapping->identity.modified_ns =
            (uint64_t)status.stx_mtime.tv_sec * NS_PER_S + status.stx_mtime.tv_nsec;
}
