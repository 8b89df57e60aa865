/* Counting by ptrace, for a command on the kernels that write no exit records. Each new task is
 * held at its birth until it has counters of its own.
 *
 * A thread of its own traces, and owns the accounts until the last update has joined it. When it
 * ends, the kernel lets every task go. */
#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "accounts/task_counters.h"
#include "base/thread.h"

struct traced {
    struct account *account;
    struct counters set;
};

struct trace_state {
    pthread_t thread;
    bool running;
    sem_t seized;
    int seize_errno;
    int bell, child_signals;
    ARRAY(struct traced) live;
    struct error refusal; /* the latest */
};

static struct traced *find_live(struct trace_state *state, pid_t tid)
{
    ARRAY_EACH(traced, state->live) {
        if (traced->account->id.tid == tid)
            return traced;
    }
    return NULL;
}

static bool add_task(struct task_counters *task_counters, pid_t tid, bool from_exec)
{
    struct trace_state *state = task_counters->state;
    if (find_live(state, tid))
        return true;
    struct traced traced = {
        accounts_meet_running(&task_counters->accounts, procfs_process_of(tid), tid), {0}};
    struct placement placement = {{SCOPE_TASK, tid}, .cpu = -1, .from_exec = from_exec};
    if (!traced.account || traced.account->exited)
        return false;
    traced.account->member = true;
    bool opened =
        counters_open(&traced.set, task_counters->request.plan, placement, &state->refusal);
    if (!from_exec)
        counters_enable(&traced.set, true);
    ARRAY_PUSH(state->live, traced);
    return opened;
}

/* Its name is read last, as it may have changed. */
static void finish_task(struct task_counters *task_counters, struct traced *traced)
{
    struct trace_state *state = task_counters->state;
    struct task_status status;
    if (procfs_status(traced->account->id.tid, &status))
        memcpy(traced->account->id.comm, status.comm, sizeof status.comm);
    counters_read(&traced->set, traced->account->tallies);
    counters_close(&traced->set);
    traced->account->exited = true;
    *traced = ARRAY_LAST(state->live);
    state->live.count--;
}

static void resume(struct task_counters *task_counters, pid_t tid, int status)
{
    int event = status >> 16;
    int signal = WSTOPSIG(status);
    unsigned long child = 0;
    /* A birth stops both sides, in either order. */
    add_task(task_counters, tid, false);
    if (event && event != PTRACE_EVENT_STOP && ptrace(PTRACE_GETEVENTMSG, tid, 0, &child) == 0)
        add_task(task_counters, (pid_t)child, false);
    if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) /* job control */
        ptrace(PTRACE_LISTEN, tid, 0, 0);
    else
        ptrace(PTRACE_CONT, tid, 0, (long)(event ? 0 : signal));
}

/* False once the command has ended. Its status is left for its owner. */
static bool serve_tasks(struct task_counters *task_counters)
{
    for (;;) {
        siginfo_t child = {0};
        int status;
        if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 || !child.si_pid)
            return true;
        bool ended = child.si_code != CLD_TRAPPED && child.si_code != CLD_STOPPED;
        struct traced *traced = find_live(task_counters->state, child.si_pid);
        if (ended && traced)
            finish_task(task_counters, traced);
        if (ended && child.si_pid == task_counters->request.target->command.pid)
            return false;
        if (waitpid(child.si_pid, &status, __WALL | WNOHANG) > 0 && WIFSTOPPED(status))
            resume(task_counters, child.si_pid, status);
    }
}

static void *trace(void *argument)
{
    struct task_counters *task_counters = argument;
    struct trace_state *state = task_counters->state;
    long options = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE;
    bool seized = ptrace(PTRACE_SEIZE, task_counters->request.target->command.pid, 0, options) == 0;
    state->seize_errno = seized ? 0 : errno;
    sem_post(&state->seized);
    while (seized) {
        struct pollfd watched[] = {{state->child_signals, POLLIN, 0}, {state->bell, POLLIN, 0}};
        struct signalfd_siginfo signal;
        poll(watched, COUNT_OF(watched), -1);
        if (watched[1].revents ||
            (read(state->child_signals, &signal, sizeof signal) > 0 && !serve_tasks(task_counters)))
            break;
    }
    return NULL;
}

static bool open_method(struct task_counters *task_counters, struct error *error)
{
    const struct target *target = task_counters->request.target;
    struct trace_state *state = task_counters->state = memory_zeroed(1, sizeof *state);
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &child, NULL);
    sem_init(&state->seized, 0, 0);
    state->child_signals = signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK);
    state->bell = bell_open(error);
    if (!task_counters->request.from_exec || target->has_cpus)
        return fail(error, 0, "only a command is traced");
    if (state->child_signals < 0 || state->bell < 0 ||
        !add_task(task_counters, target->command.pid, true))
        return fail_system(error, "cannot follow the command");
    state->running = thread_start(&state->thread, "pmutop-trace", trace, task_counters, error);
    while (state->running && sem_wait(&state->seized) != 0)
        continue;
    errno = state->seize_errno;
    return state->running && (!errno || fail_system(error, "cannot trace the command"));
}

static void stop_tracing(struct trace_state *state)
{
    if (!state->running)
        return;
    bell_ring(state->bell);
    pthread_join(state->thread, NULL);
    state->running = false;
}

static void update_method(struct task_counters *task_counters, bool last)
{
    struct trace_state *state = task_counters->state;
    (void)last; /* there is no other */
    stop_tracing(state);
    while (state->live.count)
        finish_task(task_counters, state->live.items);
    if (state->refusal.cause[0] && state->refusal.code != ESRCH)
        notes_set(task_counters->request.notes, "refused",
                  "some tasks are missing from the counts: %s", state->refusal.cause);
}

static void close_method(struct task_counters *task_counters)
{
    struct trace_state *state = task_counters->state;
    stop_tracing(state);
    ARRAY_EACH(traced, state->live)
        counters_close(&traced->set);
    ARRAY_FREE(state->live);
    cleanup_descriptor(&state->bell);
    cleanup_descriptor(&state->child_signals);
    sem_destroy(&state->seized);
    free(state);
}

const struct task_counters_method task_counters_by_trace = {
    "ptrace", true, 0, open_method, NULL, update_method, close_method};
