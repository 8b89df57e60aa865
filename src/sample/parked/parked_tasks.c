#include "sample/parked/parked_tasks.h"

#include <sys/timerfd.h>

#include "runtime/looks/task_programs.h"
#include "runtime/runtime_frames.h"
#include "sample/kinds/wait.h"

#define USUAL_PAUSE_NS (40 * NS_PER_MS)
/* After this, the remaining processes wait for the next turn. */
#define LONGEST_TURN_NS (4 * NS_PER_MS)
/* CPU time that may be saved up, so that the searches of a first look cause no long pause. */
#define MOST_CREDIT_NS (40 * NS_PER_MS)
/* Between two searches of a process that has shown no runtime with tasks. */
#define LONGEST_NEGLECT_NS (4 * NS_PER_S)
/* A process that is not heard of for so long has left the target. */
#define LONGEST_SILENCE_NS (15 * NS_PER_S)

/* Over time, the pauses are at least so many times the CPU time of the turns. */
enum { PAUSE_FACTOR = 50, MOST_PROCESSES = 8192 };

struct watched_process {
    pid_t key;
    bool is_gone;
    uint64_t heard_ns, looked_ns, due_ns;
    uint64_t began_ns; /* when it was first seen with this program */
    struct program_key program_key;
    struct task_program *program; /* or NULL */
    uint64_t state[TASK_STATE_WORDS];
};

/* The tasks that one look has found in one place. */
struct crowd {
    uint64_t key; /* a hash of the rest */
    enum wait_kind kind;
    size_t first, length; /* of its chain */
    double tasks;
};

struct parked_tasks {
    struct producer producer;
    struct pipeline *pipeline;
    uint16_t event;
    int timer;
    enum { LOOKING, STOPPING, STOPPED } state;
    uint64_t round_ns, due_ns, credit_ns, random;
    struct task_programs programs;
    TABLE(struct watched_process) processes;
    size_t next_process;
    TABLE(struct crowd) crowds;
    ARRAY(uint64_t) chains;
    atomic_uint unseen; /* a bit for each row of the table of runtimes; it orders nothing */
};

struct own_look {
    struct task_look look;
    struct parked_tasks *parked;
};

static uint64_t next_random(struct parked_tasks *parked)
{
    return hash_mix(++parked->random, parked->round_ns);
}

static void take_task(struct task_look *look, const struct parked_task *task, double weight)
{
    struct parked_tasks *parked = ((struct own_look *)look)->parked;
    uint64_t key = 2 * task->kind + task->is_whole;
    for (size_t i = 0; i < task->count; i++)
        key = (key ^ key >> 29 ^ task->words[i]) * 0x9e3779b97f4a7c15;
    uint32_t id = TABLE_INTERN(parked->crowds, &key);
    struct crowd *crowd = &parked->crowds.items[id];
    crowd->tasks += weight;
    if (crowd->length)
        return;
    *crowd = (struct crowd){key, task->kind, parked->chains.count, task->count + 2, weight};
    ARRAY_PUSH(parked->chains, task->is_named ? CHAIN_NAMED : (uint64_t)PERF_CONTEXT_USER);
    ARRAY_APPEND(parked->chains, task->words, task->count);
    ARRAY_PUSH(parked->chains, task->is_whole ? CHAIN_WHOLE : CHAIN_CUT);
}

static void count_crowd(struct parked_tasks *parked, const struct crowd *crowd, struct sample bare,
                        struct time_range time)
{
    bare.period = (uint64_t)(crowd->tasks * (double)time_range_length_ns(time));
    struct sample whole = bare;
    whole.chain = parked->chains.items + crowd->first;
    whole.chain_length = crowd->length;
    whole.ip = whole.chain[1];
    whole.mode = chain_mode_of_mark(whole.chain[0]);
    bool is_named = whole.mode == MODE_NAMED;
    struct wait wait = {crowd->kind, SEEN_PARKED, time, .interpreted = is_named ? &whole : NULL};
    pipeline_add_wait(parked->pipeline, is_named ? &bare : &whole, &wait);
    pipeline_settle(parked->pipeline);
    pipeline_make_room(parked->pipeline);
}

/* Returns whether its tasks can be seen. */
static bool ask_runtime(struct parked_tasks *parked, const struct runtime *runtime,
                        struct task_look *look)
{
    if (runtime->tasks->unseen)
        parked->unseen |= runtime_bit(runtime);
    if (!runtime->tasks->look)
        return false;
    runtime->tasks->look(look);
    return true;
}

/* Returns whether it has a runtime whose tasks can be seen. Only the first such is asked. */
static bool gather_crowds(struct parked_tasks *parked, struct watched_process *process,
                          const struct sample *sample)
{
    const struct task_program *program = process->program;
    struct runtime_frames *frames = parked->pipeline->runtime_frames;
    struct process_memory *memory = &frames->naming.memory;
    struct own_look own = {{memory, process->state, next_random(parked), .frames = frames,
                            .origin = tracker_origin(&parked->pipeline->tracker, sample),
                            .take = take_task},
                           parked};
    TABLE_CLEAR(parked->crowds);
    parked->chains.count = 0;
    process_memory_refresh(memory);
    memory->pid = memory->tid = process->key;
    if (program && program->is_read && program->runtime) {
        own.look.program = program->contents;
        own.look.bias = process->program_key.start_code - program->code_start;
        if (ask_runtime(parked, program->runtime, &own.look))
            return true;
    }
    for (size_t i = 0;
         (own.look.interpreter = runtime_finder_program(&frames->finder, process->program_key, i));
         i++) {
        const struct runtime *runtime = runtime_of_walker(own.look.interpreter->walker);
        unsigned version =
            frames->finder.interpreters.items[own.look.interpreter->interpreter].version;
        if (runtime->tasks && version >= runtime->tasks->first_version &&
            ask_runtime(parked, runtime, &own.look))
            return true;
    }
    return false;
}

/* After an exec, or when its id has passed to another, all is found anew. */
static void follow_program(struct parked_tasks *parked, struct watched_process *process,
                           const struct task_status *status)
{
    struct program_key key = {status->start_code, status->end_code, status->start_stack};
    if (memcmp(&key, &process->program_key, sizeof key) != 0) {
        task_programs_release(process->program);
        process->program = NULL;
        process->program_key = key;
        process->began_ns = parked->round_ns;
        memset(process->state, 0, sizeof process->state);
    }
    if (!process->program && key.start_code)
        process->program = task_programs_use(&parked->programs, process->key);
}

static void look_at(struct parked_tasks *parked, struct watched_process *process)
{
    struct task_status status;
    struct time_range time = {process->looked_ns, parked->round_ns};
    process->is_gone = parked->round_ns - process->heard_ns > LONGEST_SILENCE_NS ||
                       !procfs_status(process->key, &status) || status.state == 'Z';
    if (process->is_gone)
        return;
    follow_program(parked, process, &status);
    struct sample sample = {.time = time.end_ns,
                            .pid = process->key,
                            .tid = process->key,
                            .cpu = (uint32_t)status.cpu,
                            .mode = PERF_RECORD_MISC_USER,
                            .event = parked->event,
                            .flags = PERF_RECORD_MISC_USER};
    bool has_tasks = gather_crowds(parked, process, &sample);
    ARRAY_EACH(crowd, parked->crowds)
        count_crowd(parked, crowd, sample, time);
    process->looked_ns = time.end_ns;
    process->due_ns =
        has_tasks ? 0
                  : time.end_ns + MIN((time.end_ns - process->began_ns) / 4, LONGEST_NEGLECT_NS);
}

static void forget_gone(struct parked_tasks *parked)
{
    ARRAY_EACH(process, parked->processes) {
        if (process->is_gone)
            task_programs_release(process->program);
    }
    TABLE_KEEP(parked->processes, process, !process->is_gone);
}

static uint64_t own_cpu_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

/* The pause varies, so that the looks keep step with nothing in the program. */
static void schedule_turn(struct parked_tasks *parked, uint64_t spent_ns)
{
    uint64_t free_ns = parked->credit_ns + USUAL_PAUSE_NS / PAUSE_FACTOR;
    uint64_t covered_ns = MIN(spent_ns, free_ns);
    uint64_t mean_ns = USUAL_PAUSE_NS + PAUSE_FACTOR * (spent_ns - covered_ns);
    parked->credit_ns = MIN(free_ns - covered_ns, MOST_CREDIT_NS);
    uint64_t pause_ns = mean_ns / 2 + next_random(parked) % mean_ns;
    parked->due_ns = clock_now_ns() + pause_ns;
    struct itimerspec setting = {
        .it_value = {(time_t)(pause_ns / NS_PER_S), (long)(pause_ns % NS_PER_S)}};
    timerfd_settime(parked->timer, 0, &setting, NULL);
}

static void take_turn(struct parked_tasks *parked)
{
    uint64_t began_ns = own_cpu_ns();
    uint64_t deadline_ns = clock_now_ns() + LONGEST_TURN_NS;
    task_programs_update(&parked->programs);
    while (parked->next_process < parked->processes.count) {
        struct watched_process *process = &parked->processes.items[parked->next_process++];
        if (parked->round_ns < process->due_ns || parked->round_ns <= process->looked_ns)
            continue;
        look_at(parked, process);
        if (clock_now_ns() > deadline_ns)
            break;
    }
    if (parked->next_process == parked->processes.count) {
        bool has_gone = false;
        parked->next_process = 0;
        ARRAY_EACH(process, parked->processes)
            has_gone |= process->is_gone;
        if (has_gone)
            forget_gone(parked);
    }
    schedule_turn(parked, own_cpu_ns() - began_ns);
}

static void begin_round(struct producer *producer, bool batch_is_due)
{
    (void)batch_is_due;
    ((struct parked_tasks *)producer)->round_ns = clock_now_ns();
}

static bool read_samples(struct producer *producer, struct pipeline *pipeline)
{
    struct parked_tasks *parked = (struct parked_tasks *)producer;
    pipeline_settle(pipeline);
    if (parked->state == STOPPING ||
        (parked->state == LOOKING && parked->round_ns >= parked->due_ns))
        take_turn(parked);
    if (parked->state == STOPPING)
        parked->state = STOPPED;
    return true;
}

void parked_tasks_hear_of(struct parked_tasks *parked, pid_t pid)
{
    if (!parked || pid <= 0)
        return;
    uint32_t id = TABLE_FIND(parked->processes, &pid);
    if (id == NO_ID && parked->processes.count == MOST_PROCESSES)
        return;
    if (id == NO_ID) {
        id = TABLE_ADD(parked->processes, &pid);
        parked->processes.items[id].looked_ns = parked->round_ns;
        parked->processes.items[id].began_ns = parked->round_ns;
    }
    parked->processes.items[id].heard_ns = parked->round_ns;
}

void parked_tasks_note(const struct parked_tasks *parked, struct notes *notes)
{
    for (unsigned row = 0; parked && runtime_table[row]; row++) {
        const struct task_support *tasks = runtime_table[row]->tasks;
        if (parked->unseen >> row & 1)
            notes_set(notes, tasks->unseen, "the waits of %s are not shown, as they have no thread",
                      tasks->unseen);
    }
}

struct parked_tasks *parked_tasks_open(struct pipeline *pipeline, uint16_t event)
{
    if (!pipeline->runtime_frames)
        return NULL;
    struct parked_tasks *parked = memory_zeroed(1, sizeof *parked);
    parked->producer = (struct producer){begin_round, NULL, read_samples, NULL};
    parked->pipeline = pipeline;
    parked->event = event;
    parked->credit_ns = MOST_CREDIT_NS;
    /* Without it, the looks come with the collector's other rounds. */
    parked->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    parked->round_ns = clock_now_ns();
    task_programs_open(&parked->programs);
    pipeline_add_producer(pipeline, &parked->producer);
    return parked;
}

int parked_tasks_descriptor(const struct parked_tasks *parked)
{
    return parked ? parked->timer : -1;
}

void parked_tasks_stop(struct parked_tasks *parked)
{
    if (parked)
        parked->state = STOPPING;
}

void parked_tasks_close(struct parked_tasks *parked)
{
    if (!parked)
        return;
    pipeline_remove_producer(parked->pipeline, &parked->producer);
    cleanup_descriptor(&parked->timer);
    task_programs_close(&parked->programs);
    TABLE_FREE(parked->processes);
    TABLE_FREE(parked->crowds);
    ARRAY_FREE(parked->chains);
    free(parked);
}
