#include "sample/off_cpu.h"

#include "base/clock.h"
#include "base/table.h"
#include "bpf/waits.h"
#include "sample/sleepers.h"

/* Well within the time for which the tracker remembers a thread that has left. */
#define READING_NS (400 * NS_PER_MS)
#define EPOCH_NS (5 * NS_PER_S)
/* By then no run of the program that saw the epoch before is still under way. */
#define EPOCH_SETTLES_NS (50 * NS_PER_MS)

enum { MOST_PENDING_BYTES = 16 * 1024 * 1024 };

/* One of the program's sums, and how much of it has been counted. */
struct account {
    uint64_t key;
    struct wait_sum sum;
    uint64_t total_ns, counted_ns, time_ns;
    uint64_t ip;
    uint32_t mode;
    uint32_t chain_length;
    uint64_t *chain;            /* NULL without a stack */
    struct wait_stack *pending; /* until it is made into the chain */
};

struct off_cpu {
    struct producer producer;
    struct waits *waits;
    struct pipeline *pipeline;
    const struct target *target;
    uint16_t id;
    bool copies_all, without_kernel;
    uint64_t scheduler_start, scheduler_end;
    TABLE(struct account) accounts;
    size_t pending_bytes;
    uint32_t epoch;
    uint64_t epoch_began_ns, read_ns, read_before_ns;
    uint64_t dropped;
    bool has_news;
};

static void note_scheduler(struct off_cpu *off_cpu, const struct sleepers *sleepers)
{
    off_cpu->scheduler_start = sleepers->scheduler_start;
    off_cpu->scheduler_end = sleepers->scheduler_end;
}

void off_cpu_close(struct off_cpu *off_cpu)
{
    if (!off_cpu)
        return;
    pipeline_remove_producer(off_cpu->pipeline, &off_cpu->producer);
    waits_close(off_cpu->waits);
    ARRAY_EACH(account, off_cpu->accounts) {
        free(account->chain);
        free(account->pending);
    }
    TABLE_FREE(off_cpu->accounts);
    free(off_cpu);
}

int off_cpu_descriptor(const struct off_cpu *off_cpu)
{
    return waits_descriptor(off_cpu->waits);
}

void off_cpu_focus(const struct off_cpu *off_cpu, pid_t process)
{
    waits_set_copying(off_cpu->waits, off_cpu->copies_all, process);
}

static struct account *account_of(struct off_cpu *off_cpu, uint64_t key)
{
    uint32_t id = TABLE_INTERN(off_cpu->accounts, &key);
    return &off_cpu->accounts.items[id];
}

static void begin_epoch(struct off_cpu *off_cpu)
{
    waits_set_epoch(off_cpu->waits, ++off_cpu->epoch);
    off_cpu->epoch_began_ns = clock_now_ns();
}

static void adopt_sleeper(struct off_cpu *off_cpu, const struct sleeper *sleeper)
{
    uint64_t key = (uint64_t)sleeper->tid;
    uint64_t since_ns = off_cpu->epoch_began_ns & ~UINT64_C(1);
    struct wait_sum sum = {1 - since_ns,           since_ns,     (uint32_t)sleeper->pid,
                           (uint32_t)sleeper->tid, sleeper->cpu, 0};
    if (!waits_add_sleeper(off_cpu->waits, key, &sum))
        return;
    if (!thread_is_waiting(sleeper->tid)) { /* it was woken before the program knew of it */
        waits_remove(off_cpu->waits, key, false);
        return;
    }
    struct account *account = account_of(off_cpu, key);
    bool in_kernel = sleeper->kernel_address && !off_cpu->without_kernel;
    account->ip = in_kernel ? sleeper->kernel_address : sleeper->user_address;
    account->mode = in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
}

void off_cpu_start(struct off_cpu *off_cpu, const struct id_list *processes, bool held)
{
    const struct target *target = off_cpu->target;
    ARRAY_EACH(root, target->roots)
        waits_add_member(off_cpu->waits, root->id);
    for (size_t i = 0; target_is_tree(target) && i < processes->ids.count; i++)
        waits_add_member(off_cpu->waits, processes->ids.items[i]);
    begin_epoch(off_cpu);
    if (held)
        return;
    CLEANUP(sleepers_free) struct sleepers sleepers;
    sleepers_find(&sleepers, target, processes);
    note_scheduler(off_cpu, &sleepers);
    ARRAY_EACH(sleeper, sleepers.list)
        adopt_sleeper(off_cpu, sleeper);
}

static void take_sum(void *context, uint64_t key, const struct wait_sum *sum)
{
    struct off_cpu *off_cpu = context;
    struct account *account = account_of(off_cpu, key);
    bool waiting = sum->balance & 1;
    /* A wait that began after `read_ns` makes this too small for now, even negative. */
    int64_t total_ns = (int64_t)(waiting ? sum->balance - 1 + off_cpu->read_ns : sum->balance);
    account->sum = *sum;
    account->total_ns = (uint64_t)MAX(total_ns, (int64_t)account->total_ns);
    account->time_ns = waiting ? MAX(off_cpu->read_ns, sum->changed_ns) : sum->changed_ns;
}

static size_t pending_size(const struct wait_stack *stack)
{
    return sizeof *stack - WAIT_COPY_WORDS * sizeof(uint64_t) + stack->copy_bytes;
}

static void take_stack(void *context, const struct wait_stack *stack, size_t size)
{
    struct off_cpu *off_cpu = context;
    struct account *account = account_of(off_cpu, stack->key);
    if (account->chain || account->pending || size != pending_size(stack))
        return;
    account->sum.epoch = stack->epoch;
    account->pending = memcpy(memory_resize(NULL, size, 1), stack, size);
    off_cpu->pending_bytes += size;
}

/* The sums are read only now and then, unless a batch is due. */
static void begin_round(struct producer *producer, bool batch_is_due)
{
    struct off_cpu *off_cpu = (struct off_cpu *)producer;
    uint64_t now_ns = clock_now_ns();
    if (batch_is_due || now_ns - off_cpu->read_ns >= READING_NS ||
        waits_are_crowded(off_cpu->waits)) {
        off_cpu->read_before_ns =
            MAX(off_cpu->read_ns, off_cpu->epoch == 1 ? off_cpu->epoch_began_ns : 0);
        off_cpu->read_ns = now_ns;
        off_cpu->has_news = true;
        waits_each_sum(off_cpu->waits, take_sum, off_cpu);
    }
    waits_take_stacks(off_cpu->waits, take_stack, off_cpu);
}

/* Every wait ends in the scheduler and then in our program. Their caller tells why it waits. */
static size_t first_telling_frame(const struct off_cpu *off_cpu, const __u64 *frames)
{
    size_t first = 0;
    for (size_t i = 0; i + 1 < WAIT_KERNEL_WORDS && frames[i]; i++) {
        if (frames[i] >= off_cpu->scheduler_start && frames[i] < off_cpu->scheduler_end)
            first = i + 1;
        else if (first)
            break;
    }
    return frames[first] ? first : 0;
}

static size_t add_frames(uint64_t *chain, size_t length, uint64_t mark, const __u64 *frames,
                         size_t most)
{
    if (frames[0])
        chain[length++] = mark;
    for (size_t i = 0; i < most && frames[i]; i++)
        chain[length++] = frames[i];
    return length;
}

/* False if it must wait for unwind rules. */
static bool make_chain(struct off_cpu *off_cpu, struct account *account)
{
    const struct wait_stack *stack = account->pending;
    const __u64 *user = stack->words + WAIT_KERNEL_WORDS;
    uint64_t chain[WAIT_KERNEL_WORDS + WAIT_USER_WORDS + 2];
    uint64_t registers[WAIT_REGISTER_WORDS];
    size_t first = first_telling_frame(off_cpu, stack->words);
    size_t length =
        add_frames(chain, 0, PERF_CONTEXT_KERNEL, stack->words + first, WAIT_KERNEL_WORDS - first);
    bool in_kernel = length > 0;
    struct sample sample = {
        .pid = (int32_t)stack->pid, .tid = (int32_t)stack->tid, .time = stack->time_ns};
    sample.chain = chain;
    sample.chain_length = add_frames(chain, length, PERF_CONTEXT_USER, user, WAIT_USER_WORDS);
    account->mode = in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    account->ip = in_kernel ? chain[1] - 1 : user[0];
    if (stack->copy_bytes && user[0] && architecture_native()) {
        size_t unused = wait_stack_registers(stack, registers) - stack->copy_address;
        sample.registers = registers;
        sample.register_mask = architecture_perf_mask(architecture_native());
        sample.stack = (const char *)(user + WAIT_USER_WORDS) + unused;
        sample.stack_size = stack->copy_bytes - unused;
        if (!pipeline_unwind(off_cpu->pipeline, &sample,
                             off_cpu->pending_bytes <= MOST_PENDING_BYTES))
            return false;
    }
    account->chain_length = (uint32_t)sample.chain_length;
    account->chain = memory_zeroed(sample.chain_length + 1, sizeof *chain);
    array_copy(account->chain, sample.chain, sample.chain_length * sizeof *chain);
    off_cpu->pending_bytes -= pending_size(stack);
    free(account->pending);
    account->pending = NULL;
    return true;
}

static void count_account(struct off_cpu *off_cpu, struct account *account)
{
    struct sample sample = {.ip = account->ip,
                            .time = account->time_ns,
                            .period = account->total_ns - account->counted_ns,
                            .pid = (int32_t)account->sum.pid,
                            .tid = (int32_t)account->sum.tid,
                            .cpu = account->sum.cpu,
                            .event = off_cpu->id,
                            .mode = account->mode ? account->mode : PERF_RECORD_MISC_USER,
                            .chain = account->chain,
                            .chain_length = account->chain_length};
    /* A wait that goes on has its exact time. Of those that have ended we know only the sum. */
    uint64_t ended_ns = account->sum.changed_ns;
    uint64_t ongoing = MIN(account->time_ns - ended_ns, sample.period);
    uint64_t ended = sample.period - ongoing;
    struct time_range times[] = {
        {MIN(off_cpu->read_before_ns, ended_ns - MIN(ended, ended_ns)), ended_ns},
        {account->time_ns - ongoing, account->time_ns}};
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        sample.period = i ? ongoing : ended;
        if (sample.period)
            pipeline_add_spread_sample(off_cpu->pipeline, &sample, times[i]);
    }
    pipeline_settle(off_cpu->pipeline);
    account->counted_ns = account->total_ns;
}

/* Removes the sums that are counted and can never grow again. */
static void retire_accounts(struct off_cpu *off_cpu)
{
    __typeof__(off_cpu->accounts) all = off_cpu->accounts;
    memset(&off_cpu->accounts, 0, sizeof off_cpu->accounts);
    ARRAY_EACH(account, all) {
        if (account->sum.epoch == off_cpu->epoch || account->sum.balance & 1 || account->pending) {
            *account_of(off_cpu, account->key) = *account;
        } else {
            waits_remove(off_cpu->waits, account->key, account->chain != NULL);
            free(account->chain);
        }
    }
    TABLE_FREE(all);
}

static void keep_house(struct off_cpu *off_cpu)
{
    uint64_t dropped = waits_dropped(off_cpu->waits);
    pipeline_tally(off_cpu->pipeline, off_cpu->id)->lost += dropped - off_cpu->dropped;
    off_cpu->dropped = dropped;
    if (!off_cpu->epoch || off_cpu->read_ns < off_cpu->epoch_began_ns + EPOCH_SETTLES_NS)
        return;
    retire_accounts(off_cpu);
    if (off_cpu->read_ns > off_cpu->epoch_began_ns + EPOCH_NS ||
        waits_are_crowded(off_cpu->waits)) {
        begin_epoch(off_cpu);
        waits_prune_members(off_cpu->waits);
    }
}

static bool read_samples(struct producer *producer, struct pipeline *pipeline)
{
    struct off_cpu *off_cpu = (struct off_cpu *)producer;
    (void)pipeline;
    if (!off_cpu->has_news && !off_cpu->pending_bytes)
        return true;
    ARRAY_EACH(account, off_cpu->accounts) {
        if ((!account->pending || make_chain(off_cpu, account)) &&
            account->total_ns > account->counted_ns)
            count_account(off_cpu, account);
    }
    if (off_cpu->has_news)
        keep_house(off_cpu);
    off_cpu->has_news = false;
    return !off_cpu->pending_bytes;
}

struct off_cpu *off_cpu_open(const struct event *event, uint16_t id, const struct target *target,
                             const struct sampling *sampling, struct pipeline *pipeline,
                             struct error *error)
{
    if (sampling->sink) {
        error_set(error, true, 0, "off-cpu is summed in the kernel, so it cannot be recorded");
        error_set_fix(error, "save it as a report: pmutop -e off-cpu -o waits.pb.gz (or .html)");
        return NULL;
    }
    if (sampling->without_bpf) {
        error_set(error, true, 0, "off-cpu needs BPF, which --no-bpf forbids");
        return NULL;
    }
    struct waits_setup setup = {target, &event->modifiers, sampling->memory_bytes,
                                sampling->stack_bytes, sampling->details.cpu};
    struct waits *waits = waits_open(&setup, error);
    if (!waits)
        return NULL;
    struct off_cpu *off_cpu = memory_zeroed(1, sizeof *off_cpu);
    *off_cpu = (struct off_cpu){.producer = {begin_round, NULL, read_samples, NULL},
                                .waits = waits,
                                .pipeline = pipeline,
                                .target = target,
                                .id = id,
                                .copies_all = sampling->stacks == STACKS_UNWOUND,
                                .without_kernel = event->modifiers.exclude_kernel};
    off_cpu_focus(off_cpu, 0);
    if (target->kind == TARGET_COMMAND) { /* this is slow, and must not delay its start */
        CLEANUP(sleepers_free) struct sleepers nobody;
        sleepers_find(&nobody, target, NULL);
        note_scheduler(off_cpu, &nobody);
    }
    pipeline_add_producer(pipeline, &off_cpu->producer);
    return off_cpu;
}
