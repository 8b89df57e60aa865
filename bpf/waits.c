#include "bpf/waits.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "bpf/map_size.h"
#include "bpf/membership.h"
#include "event/tracing.h"
#include "waits.skel.h"

enum { BATCH = 256, THREADS_PER_ENTRY = 4, FEWEST_ENTRIES = 1024, MOST_ENTRIES = 1 << 20 };
enum { SMALLEST_RING = 256 * 1024, LARGEST_RING = 64 * 1024 * 1024 };

enum {
    SYSTEM_CALL_EPOLL_PWAIT2 = 441,
    SYSTEM_CALL_FUTEX_WAITV = 449,
    SYSTEM_CALL_FUTEX_WAIT = 455
};

/* clang-format off */
static const uint8_t call_classes[WAIT_MOST_CALLS] = {
    [SYS_read] = CALL_READS, [SYS_readv] = CALL_READS, [SYS_pread64] = CALL_READS,
    [SYS_preadv] = CALL_READS, [SYS_preadv2] = CALL_READS, [SYS_recvfrom] = CALL_READS,
    [SYS_recvmsg] = CALL_READS, [SYS_recvmmsg] = CALL_READS,
    [SYS_write] = CALL_WRITES, [SYS_writev] = CALL_WRITES, [SYS_pwrite64] = CALL_WRITES,
    [SYS_pwritev] = CALL_WRITES, [SYS_pwritev2] = CALL_WRITES, [SYS_sendfile] = CALL_WRITES,
    [SYS_splice] = CALL_WRITES, [SYS_tee] = WAIT_PIPE, [SYS_vmsplice] = WAIT_PIPE,
    [SYS_accept] = WAIT_REQUEST, [SYS_accept4] = WAIT_REQUEST, [SYS_connect] = WAIT_NETWORK,
    [SYS_sendto] = WAIT_NETWORK, [SYS_sendmsg] = WAIT_NETWORK, [SYS_sendmmsg] = WAIT_NETWORK,
    [SYS_fsync] = WAIT_DISK, [SYS_fdatasync] = WAIT_DISK, [SYS_sync] = WAIT_DISK,
    [SYS_syncfs] = WAIT_DISK, [SYS_msync] = WAIT_DISK, [SYS_sync_file_range] = WAIT_DISK,
    [SYS_io_getevents] = WAIT_DISK, [SYS_copy_file_range] = WAIT_DISK, [SYS_fallocate] = WAIT_DISK,
    [SYS_ftruncate] = WAIT_DISK, [SYS_getdents64] = WAIT_DISK,
    [SYS_openat] = CALL_ON_PATH, [SYS_newfstatat] = CALL_ON_PATH, [SYS_statx] = CALL_ON_PATH,
    [SYS_unlinkat] = CALL_ON_PATH, [SYS_renameat2] = CALL_ON_PATH, [SYS_mkdirat] = CALL_ON_PATH,
    [SYS_futex] = CALL_FUTEX, [SYSTEM_CALL_FUTEX_WAITV] = WAIT_CONDITION,
    [SYSTEM_CALL_FUTEX_WAIT] = CALL_FUTEX_WAIT, [SYS_restart_syscall] = CALL_RESUMED,
    [SYS_semop] = WAIT_LOCK, [SYS_semtimedop] = WAIT_LOCK, [SYS_flock] = WAIT_LOCK,
    [SYS_fcntl] = WAIT_LOCK,
    /* These wait for the lock on the address space. */
    [SYS_mmap] = WAIT_LOCK, [SYS_munmap] = WAIT_LOCK, [SYS_mprotect] = WAIT_LOCK,
    [SYS_mremap] = WAIT_LOCK, [SYS_madvise] = WAIT_LOCK, [SYS_brk] = WAIT_LOCK,
    [SYS_nanosleep] = WAIT_SLEEP, [SYS_clock_nanosleep] = WAIT_SLEEP,
    [SYS_wait4] = WAIT_CHILD, [SYS_waitid] = WAIT_CHILD, [SYS_clone] = WAIT_CHILD,
    [SYS_clone3] = WAIT_CHILD,
    [SYS_ppoll] = CALL_POLL, [SYS_pselect6] = CALL_SELECT, [SYS_epoll_pwait] = WAIT_POLL,
    [SYSTEM_CALL_EPOLL_PWAIT2] = WAIT_POLL, [SYS_io_uring_enter] = WAIT_POLL,
#ifdef SYS_poll
    [SYS_poll] = CALL_POLL, [SYS_select] = CALL_SELECT, [SYS_epoll_wait] = WAIT_POLL,
    [SYS_vfork] = WAIT_CHILD, [SYS_open] = CALL_ON_PATH, [SYS_stat] = CALL_ON_PATH,
    [SYS_unlink] = CALL_ON_PATH, [SYS_rename] = CALL_ON_PATH, [SYS_mkdir] = CALL_ON_PATH,
#endif
};
/* clang-format on */

struct waits {
    struct waits_bpf *program;
    const struct target *target;
    struct ring_buffer *ring;
    const struct wait_reader *reader; /* these two while the ring is read */
    size_t taken_bytes;
};

static bool load(struct waits_bpf *program, const struct waits_setup *setup)
{
    uint32_t ring_bytes = SMALLEST_RING;
    while (ring_bytes < LARGEST_RING && ring_bytes <= setup->memory_bytes / 5)
        ring_bytes *= 2;
    size_t entry_bytes = 2 * map_entry_bytes(program->maps.even) +
                         THREADS_PER_ENTRY * map_entry_bytes(program->maps.threads) +
                         2 * map_entry_bytes(program->maps.sent);
    size_t fixed_bytes = ring_bytes + sizeof program->bss->shapes +
                         (size_t)bpf_map__max_entries(program->maps.answers) *
                             bpf_map__value_size(program->maps.answers);
    size_t fitting = (setup->memory_bytes - MIN(setup->memory_bytes, fixed_bytes)) / entry_bytes;
    uint32_t entries = (uint32_t)MIN(MAX(fitting, FEWEST_ENTRIES), MOST_ENTRIES);
    struct waits_bpf__rodata *fixed = program->rodata;
    membership_prepare(program->obj, &fixed->membership, setup->target);
    fixed->saved = SAVED_REGISTERS;
    memcpy(fixed->call_classes, call_classes, sizeof call_classes);
    fixed->by_cpu = setup->by_cpu;
    fixed->with_kernel = !setup->event->modifiers.exclude_kernel;
    fixed->with_user = !setup->event->modifiers.exclude_user;
    size_t room_bytes = STACK_COPY_WORDS * sizeof(__u64);
    if (tracing_may_read_user_memory(&(struct error){0}))
        fixed->most_copied_bytes =
            (uint32_t)(setup->copy_bytes ? MIN(setup->copy_bytes, room_bytes) : room_bytes);
    fixed->waking_bytes = ring_bytes / 8;
    fixed->most_wakers = entries / 2;
    program->bss->interrupts_start = setup->interrupts_start;
    program->bss->interrupts_size = setup->interrupts_end - setup->interrupts_start;
    bpf_map__set_max_entries(program->maps.even, entries);
    bpf_map__set_max_entries(program->maps.odd, entries);
    bpf_map__set_max_entries(program->maps.threads, THREADS_PER_ENTRY * entries);
    bpf_map__set_max_entries(program->maps.sent, 2 * entries);
    bpf_map__set_max_entries(program->maps.records, ring_bytes);
    fixed->frames_waking_bytes = frame_reader_share(setup->frames, program->obj);
    return waits_bpf__load(program) == 0 && waits_bpf__attach(program) == 0;
}

/* Stops after one ring's worth, as a crowd can send records as fast as they are taken. */
static int take_record(void *context, void *data, size_t size)
{
    struct waits *waits = context;
    const struct wait_reader *reader = waits->reader;
    if (*(const __u64 *)data == WAIT_END)
        reader->end(reader->context, data);
    else
        reader->stack(reader->context, data);
    waits->taken_bytes += size;
    return waits->taken_bytes < bpf_map__max_entries(waits->program->maps.records) ? 0 : -EAGAIN;
}

struct waits *waits_open(const struct waits_setup *setup, struct error *error)
{
    struct waits *waits = memory_zeroed(1, sizeof *waits);
    libbpf_set_print(NULL);
    waits->target = setup->target;
    waits->program = waits_bpf__open();
    if (waits->program && load(waits->program, setup))
        waits->ring = ring_buffer__new(waits_descriptor(waits), take_record, waits, NULL);
    if (waits->ring ? membership_add_cgroups(waits->program->obj, setup->target, error)
                    : tracing_explain(setup->event->name, errno, error))
        return waits;
    waits_close(waits);
    return NULL;
}

void waits_close(struct waits *waits)
{
    if (!waits)
        return;
    ring_buffer__free(waits->ring);
    waits_bpf__destroy(waits->program);
    free(waits);
}

void waits_start(struct waits *waits, const struct id_list *processes, bool held)
{
    waits->program->bss->awaited = held ? (uint32_t)waits->target->command.pid : 0;
    membership_add(&waits->program->bss->members, waits->target, processes);
    waits->program->bss->read_ns = clock_now_ns();
}

void waits_set_copying(const struct waits *waits, bool all, pid_t process)
{
    waits->program->bss->copies_all = all;
    waits->program->bss->copied_process = (uint32_t)process;
}

void waits_take_records(struct waits *waits, const struct wait_reader *reader)
{
    waits->reader = reader;
    waits->taken_bytes = 0;
    ring_buffer__consume(waits->ring);
}

static void read_threads(int map, uint64_t now_ns, const struct wait_reader *reader)
{
    uint32_t bucket = 0;
    for (int status = 0; status == 0;) {
        uint32_t keys[BATCH];
        struct wait_thread threads[BATCH];
        uint32_t count = BATCH;
        status = bpf_map_lookup_batch(map, &bucket, &bucket, keys, threads, &count, NULL);
        count = status == 0 || errno == ENOENT ? count : 0;
        for (uint32_t i = 0; i < count; i++)
            if (threads[i].since_ns && threads[i].since_ns < now_ns)
                reader->under_way(reader->context, &threads[i]);
    }
}

static void empty_table(int map, const struct wait_reader *reader)
{
    uint32_t bucket = 0;
    for (int status = 0; status == 0;) {
        struct wait_cause causes[BATCH];
        struct wait_sum sums[BATCH];
        uint32_t count = BATCH;
        status = bpf_map_lookup_and_delete_batch(map, &bucket, &bucket, causes, sums, &count, NULL);
        count = status == 0 || errno == ENOENT ? count : 0;
        for (uint32_t i = 0; i < count; i++)
            reader->sum(reader->context, &causes[i], &sums[i]);
    }
}

void waits_read(struct waits *waits, uint64_t now_ns, const struct wait_reader *reader)
{
    const struct waits_bpf *program = waits->program;
    uint64_t parity = program->bss->read_ns & 1;
    if (!program->bss->read_ns)
        return;
    /* Before the threads are read; end_wait() in the program is its pair. */
    __atomic_store_n(&program->bss->read_ns, now_ns + ((now_ns & 1) == parity), __ATOMIC_SEQ_CST);
    program->bss->new_sums = 0;
    waits_take_records(waits, reader);
    read_threads(bpf_map__fd(program->maps.threads), now_ns, reader);
    empty_table(bpf_map__fd(parity ? program->maps.odd : program->maps.even), reader);
    waits_take_records(waits, reader);
}

/* NULL on failure. */
static FILE *open_sleepers(const struct waits *waits, bool only_ids)
{
    waits->program->bss->lists_only_ids = only_ids;
    int found = bpf_iter_create(bpf_link__fd(waits->program->links.find_sleepers));
    return found < 0 ? NULL : fdopen(found, "r");
}

void waits_find_sleepers(const struct waits *waits, const struct wait_reader *reader)
{
    AUTO_FCLOSE FILE *stream = open_sleepers(waits, false);
    AUTO_FREE struct keyed_stack *stack = memory_zeroed(1, sizeof *stack);
    while (stream && fread(stack, STACK_HEAD_BYTES, 1, stream))
        reader->stack(reader->context, stack);
}

void waits_list_sleepers(const struct waits *waits, struct id_list *threads)
{
    AUTO_FCLOSE FILE *stream = open_sleepers(waits, true);
    for (pid_t tid; stream && fread(&tid, sizeof tid, 1, stream);)
        ARRAY_PUSH(threads->ids, tid);
    id_list_sort(threads);
}

bool waits_add_sleeper(const struct waits *waits, const struct wait_thread *thread)
{
    if (bpf_map_update_elem(bpf_map__fd(waits->program->maps.threads), &thread->cause.tid, thread,
                            BPF_NOEXIST) == 0)
        return true;
    if (errno != EEXIST) /* the program adds to it too */
        __atomic_fetch_add(&waits->program->bss->dropped, 1, __ATOMIC_RELAXED);
    return false;
}

uint64_t waits_since_ns(const struct waits *waits, uint32_t tid)
{
    struct wait_thread thread;
    return bpf_map_lookup_elem(bpf_map__fd(waits->program->maps.threads), &tid, &thread) == 0
               ? thread.since_ns
               : 0;
}

void waits_remove_sleeper(const struct waits *waits, uint32_t tid)
{
    bpf_map_delete_elem(bpf_map__fd(waits->program->maps.threads), &tid);
}

struct sent_stacks waits_stacks(const struct waits *waits)
{
    const struct waits_bpf *program = waits->program;
    return (struct sent_stacks){bpf_map__fd(program->maps.sent),
                                bpf_map__max_entries(program->maps.sent), program->bss->shapes};
}

int waits_descriptor(const struct waits *waits)
{
    return bpf_map__fd(waits->program->maps.records);
}

uint64_t waits_dropped(const struct waits *waits)
{
    return waits->program->bss->dropped;
}
