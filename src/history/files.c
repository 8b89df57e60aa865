#include "history/files.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

#define READERS_GROUP "pmutop"
#define LOCK_NAME "pmutop.lock"
#define UNFINISHED_NAME "pmutop.part"

const struct history_level history_levels[HISTORY_LEVELS] = {
    {"1s", NS_PER_S, NS_PER_HOUR, 100000, 70},
    {"1m", NS_PER_MINUTE, 10 * NS_PER_MINUTE, 100000, 22},
    {"10m", 10 * NS_PER_MINUTE, NS_PER_HOUR, 120000, 6},
    {"1h", NS_PER_HOUR, NS_PER_DAY, 120000, 2},
};

struct file_name_text {
    char text[96];
};

static struct file_name_text name_of(struct history_file file)
{
    struct file_name_text name;
    text_format(name.text, sizeof name.text, "%s-%" PRIu64 "-%" PRIu64 "-%" PRIu64 ".pmutop",
                history_levels[file.level].name, file.time.begin_ns / NS_PER_S,
                file.time.end_ns / NS_PER_S, file.rows);
    return name;
}

struct history_file history_file_of(int level, const struct chunk_head *head,
                                    const struct chunk *chunk, size_t bytes)
{
    enum { ROWS_FOR_A_STEP = 8 };
    const struct chunk_rows *tables = chunk->tables;
    return (struct history_file){head->span,
                                 tables[CHUNK_COUNTS].count + tables[CHUNK_CELLS].count +
                                     ROWS_FOR_A_STEP * tables[CHUNK_STEPS].count,
                                 bytes, level};
}

/* False for anything that the writer would not have called so. */
static bool read_name(const char *name, struct history_file *file)
{
    char *end = strchr(name, '-');
    file->time.begin_ns = end ? strtoull(end + 1, &end, 10) * NS_PER_S : 0;
    file->time.end_ns = end && *end ? strtoull(end + 1, &end, 10) * NS_PER_S : 0;
    file->rows = end && *end ? strtoull(end + 1, &end, 10) : 0;
    for (file->level = 0; file->level < HISTORY_LEVELS; file->level++)
        if (text_equal(name, name_of(*file).text))
            return time_range_length_ns(file->time) && file->time.end_ns <= INT64_MAX &&
                   time_range_length_ns(file->time) <= history_levels[file->level].window_ns;
    return false;
}

static bool is_same(struct history_file one, struct history_file other)
{
    return one.level == other.level && one.time.begin_ns == other.time.begin_ns &&
           one.time.end_ns == other.time.end_ns && one.rows == other.rows;
}

static bool is_listed(const struct history_files *files, struct history_file file)
{
    ARRAY_EACH(other, files->list) {
        if (is_same(*other, file))
            return true;
    }
    return false;
}

static int earliest_and_longest_first(const void *left, const void *right)
{
    const struct time_range *one = left;
    const struct time_range *other = right;
    return one->begin_ns != other->begin_ns ? COMPARE(one->begin_ns, other->begin_ns)
                                            : COMPARE(other->end_ns, one->end_ns);
}

static void settle(struct history *history, struct history_files *files)
{
    size_t kept = 0;
    ARRAY_SORT(files->list, earliest_and_longest_first);
    ARRAY_EACH(file, files->list) {
        if (kept && file->time.begin_ns < files->list.items[kept - 1].time.end_ns)
            ARRAY_PUSH(history->replaced.list, *file);
        else
            files->list.items[kept++] = *file;
    }
    files->list.count = kept;
}

/* False if a file went meanwhile. What replaces it may then have been missed. */
static bool scan_once(struct history *history)
{
    AUTO_CLOSEDIR DIR *folder = directory_open_at(history->folder, ".");
    bool is_steady = true;
    history->replaced.list.count = 0;
    for (int level = 0; level < HISTORY_LEVELS; level++)
        history->levels[level].list.count = 0;
    for (const char *name; (name = directory_next(folder));) {
        struct history_file file;
        struct stat status;
        if (!read_name(name, &file) || is_listed(&history->damaged, file))
            continue;
        bool is_there = fstatat(history->folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
        file.bytes = is_there ? (uint64_t)status.st_size : 0;
        if (is_there && S_ISREG(status.st_mode))
            ARRAY_PUSH(history->levels[file.level].list, file);
        is_steady &= is_there;
    }
    for (int level = 0; level < HISTORY_LEVELS; level++)
        settle(history, &history->levels[level]);
    return is_steady;
}

static uint64_t changed_ns(const struct history *history)
{
    struct stat status;
    return fstat(history->folder, &status) == 0 ? timespec_ns(status.st_mtim) : 0;
}

void history_scan(struct history *history)
{
    enum { MOST_TRIES = 8 };
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        uint64_t before_ns = changed_ns(history);
        if (scan_once(history) && changed_ns(history) == before_ns)
            return;
    }
}

bool history_open(struct history *history, const char *path, struct error *error)
{
    *history =
        (struct history){.folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), .lock = -1};
    text_copy(history->path, sizeof history->path, path);
    if (history->folder >= 0) {
        history_scan(history);
        return true;
    }
    error_set_system(error, "cannot open the store %s", path);
    if (error->code == EACCES)
        return fail_fix(error, "it is for root and the group " READERS_GROUP);
    return fail_fix(error, error->code == ENOTDIR
                               ? "a store is a folder; `pmutop report -i` opens a file"
                               : "`pmutop daemon` writes one, and --store names another");
}

/* Its files take its group. */
static bool make_folder(const char *path, struct error *error)
{
    const struct group *readers = getgrnam(READERS_GROUP);
    if (mkdir(path, 0700) != 0)
        return errno == EEXIST || fail_system(error, "cannot make the store %s", path) ||
               fail_fix(error, "--store names another folder");
    if (readers && chown(path, (uid_t)-1, readers->gr_gid) == 0)
        chmod(path, S_ISGID | 0750);
    else
        chmod(path, 0750);
    return true;
}

bool history_open_to_write(struct history *history, const char *path, struct error *error)
{
    *history = (struct history){.folder = -1, .lock = -1};
    if (!make_folder(path, error) || !history_open(history, path, error))
        return false;
    history->lock =
        openat(history->folder, LOCK_NAME, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (history->lock < 0)
        return fail_system(error, "cannot write to the store %s", path);
    if (flock(history->lock, LOCK_EX | LOCK_NB) != 0)
        return fail(error, EBUSY, "another pmutop daemon writes to %s", path) ||
               fail_fix(error, "stop that one, or name another folder with --store");
    history_scan(history);
    return true;
}

void history_close(struct history *history)
{
    cleanup_descriptor(&history->folder);
    cleanup_descriptor(&history->lock);
    for (int level = 0; level < HISTORY_LEVELS; level++)
        ARRAY_FREE(history->levels[level].list);
    ARRAY_FREE(history->replaced.list);
    ARRAY_FREE(history->damaged.list);
}

bool history_is_same(const struct history *one, const struct history *other)
{
    struct stat first;
    struct stat second;
    return fstat(one->folder, &first) == 0 && fstat(other->folder, &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

struct time_range history_hull(const struct history *history)
{
    struct time_range hull = {0};
    for (const struct history_files *files = history->levels;
         files < history->levels + HISTORY_LEVELS; files++)
        if (files->list.count)
            hull = time_range_hull(hull, (struct time_range){files->list.items->time.begin_ns,
                                                             ARRAY_LAST(files->list).time.end_ns});
    return hull;
}

uint64_t history_end_before(const struct history *history, uint64_t time_ns)
{
    uint64_t end_ns = 0;
    for (const struct history_files *files = history->levels;
         files < history->levels + HISTORY_LEVELS; files++) {
        size_t count = ARRAY_PARTITION(files->list, file, file->time.begin_ns < time_ns);
        end_ns = count ? MAX(end_ns, files->list.items[count - 1].time.end_ns) : end_ns;
    }
    return end_ns;
}

size_t history_first_after(const struct history *history, int level, uint64_t time_ns)
{
    return ARRAY_PARTITION(history->levels[level].list, file, file->time.end_ns <= time_ns);
}

const struct history_file *history_file_in(const struct history *history, int level,
                                           struct time_range time, const struct history_file *after)
{
    const struct history_files *files = &history->levels[level];
    size_t at = after ? (size_t)(after - files->list.items) + 1
                      : history_first_after(history, level, time.begin_ns);
    return at < files->list.count && files->list.items[at].time.begin_ns < time.end_ns
               ? &files->list.items[at]
               : NULL;
}

bool history_covers(const struct history *history, int level, struct time_range time)
{
    uint64_t covered_ns = time.begin_ns;
    HISTORY_EACH(file, history, level, time) {
        if (file->time.begin_ns > covered_ns)
            return false;
        covered_ns = file->time.end_ns;
    }
    return covered_ns >= time.end_ns;
}

bool history_touches(const struct history *history, int level, struct time_range time)
{
    return history_file_in(history, level, time, NULL) != NULL;
}

struct visit {
    struct history_file file;
    chunk_visitor *visit;
    void *context;
    bool is_done, has_failed;
};

static bool has_steps_within(const struct chunk *chunk, struct time_range time)
{
    uint64_t free_ns = time.begin_ns;
    CHUNK_EACH(chunk_step, step, chunk, CHUNK_STEPS) {
        if (step->begin_ns != free_ns || !step->length_ns ||
            step->length_ns > time.end_ns - free_ns)
            return false;
        free_ns += step->length_ns;
    }
    return free_ns == time.end_ns;
}

/* A file that has been given another's name is as good as damaged. */
static bool visit_own_chunk(void *context, const struct chunk_head *head, const struct chunk *chunk,
                            struct error *error)
{
    struct visit *visit = context;
    if (visit->is_done || !has_steps_within(chunk, visit->file.time))
        return true;
    visit->is_done = true;
    visit->has_failed = !visit->visit(visit->context, head, chunk, error);
    return !visit->has_failed;
}

enum history_reading history_read(struct history *history, struct history_file file,
                                  chunk_visitor *visit, void *context, struct error *error)
{
    char path[PATH_MAX];
    struct visit own = {file, visit, .context = context};
    text_format(path, sizeof path, "%s/%s", history->path, name_of(file).text);
    AUTO_CLOSE int opened =
        openat(history->folder, name_of(file).text, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (opened < 0 && errno != ENOENT) {
        error_set_system(error, "cannot read %s", path);
        return HISTORY_FAILED;
    }
    if (opened >= 0) {
        bool is_read = chunk_file_read(&(struct input_file){path, .file = opened}, visit_own_chunk,
                                       &own, &(bool){false}, error);
        /* The writer removes what is damaged, and a disk's error may pass. */
        bool is_damaged =
            is_read || error->code == EINVAL || (error->code == EIO && history->lock < 0);
        if (own.has_failed || !is_damaged)
            return HISTORY_FAILED;
        if (own.is_done)
            return HISTORY_READ;
        ARRAY_PUSH(history->damaged.list, file);
    }
    history_scan(history);
    return HISTORY_CHANGED;
}

static bool write_whole(int file, const char *bytes, size_t size)
{
    for (ssize_t written; size; bytes += written, size -= (size_t)written)
        if ((written = write(file, bytes, size)) <= 0)
            return false;
    return fchmod(file, 0640) == 0 && fdatasync(file) == 0;
}

/* That is how people start a store afresh. */
static bool renew_if_removed(struct history *history, struct error *error)
{
    struct stat status;
    struct history renewed;
    if (fstat(history->lock, &status) != 0 || status.st_nlink)
        return true;
    bool is_open = history_open_to_write(&renewed, history->path, error);
    history_close(is_open ? history : &renewed);
    if (is_open)
        *history = renewed;
    return is_open;
}

bool history_write(struct history *history, struct history_file file, const char *bytes,
                   struct error *error)
{
    if (!renew_if_removed(history, error))
        return false;
    int folder = history->folder;
    unlinkat(folder, UNFINISHED_NAME, 0);
    AUTO_CLOSE int opened =
        openat(folder, UNFINISHED_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (opened < 0 || !write_whole(opened, bytes, file.bytes) ||
        renameat(folder, UNFINISHED_NAME, folder, name_of(file).text) != 0 || fsync(folder) != 0) {
        error_set_system(error, "cannot write to the store %s", history->path);
        unlinkat(folder, UNFINISHED_NAME, 0);
        return false;
    }
    for (const struct history_file *old;
         (old = history_file_in(history, file.level, file.time, NULL));)
        history_remove(history, *old);
    ARRAY_INSERT(history->levels[file.level].list,
                 history_first_after(history, file.level, file.time.begin_ns), file);
    return true;
}

void history_remove(struct history *history, struct history_file file)
{
    struct history_files *files = &history->levels[file.level];
    size_t at = history_first_after(history, file.level, file.time.begin_ns);
    unlinkat(history->folder, name_of(file).text, 0);
    if (at < files->list.count && is_same(files->list.items[at], file))
        ARRAY_REMOVE(files->list, at, 1);
}
