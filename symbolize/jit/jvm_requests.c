#include "symbolize/jit/jvm_requests.h"

#include "base/clock.h"
#include "base/text.h"
#include "symbolize/jit/jvm_attach.h"
#include "tasks/procfs.h"

#define SHORTEST_PAUSE_NS NS_PER_S
#define STARTING_PAUSE_NS (200 * NS_PER_MS)

/* A JVM writes its map for one part in this many of the time, at most. */
enum { PACE = 50 };
/* A new address in known code may be another method in the room of a dead one, but seldom is. */
enum { PAUSES_FOR_KNOWN_CODE = 10, MOST_NOTES = 4 };

struct request {
    struct job job;
    pid_t pid;
    enum jvm_answer answer;
    uint64_t took_ns;
    struct error error;
};

void jvm_requests_open(struct jvm_requests *requests, int bell)
{
    *requests = (struct jvm_requests){0};
    worker_open(&requests->asker, "pmutop-jvm", bell);
}

static void discard(struct job *job)
{
    free(job);
}

void jvm_requests_close(struct jvm_requests *requests)
{
    worker_close(&requests->asker, discard);
    ARRAY_FREE(requests->processes);
    notes_free(&requests->notes);
}

static struct jit_process *need_process(struct jvm_requests *requests, pid_t pid)
{
    ARRAY_EACH(process, requests->processes) {
        if (process->pid == pid)
            return process;
    }
    ARRAY_PUSH(requests->processes, (struct jit_process){.pid = pid, .news = UNKNOWN_CODE});
    return &ARRAY_LAST(requests->processes);
}

static bool is_allowed(const struct jvm_requests *requests, pid_t pid)
{
    return requests->allowed == EVERY_JVM || requests->allowed == pid;
}

void jvm_requests_allow(struct jvm_requests *requests, pid_t allowed)
{
    if (allowed > 0 && allowed != requests->allowed)
        need_process(requests, allowed)->news = UNKNOWN_CODE;
    requests->allowed = allowed;
}

void jvm_requests_note_code(struct jvm_requests *requests, const struct module *jit,
                            enum code_news news)
{
    if (!is_allowed(requests, jit->identity.pid))
        return;
    struct jit_process *process = need_process(requests, jit->identity.pid);
    if (jit->identity.life > process->life) /* it has become another program */
        process->is_given_up = false;
    process->life = MAX(process->life, jit->identity.life);
    process->news = MAX(process->news, news);
}

static void ask(struct job *job)
{
    struct request *request = (struct request *)job;
    uint64_t began_ns = clock_now_ns();
    request->answer = jvm_ask_for_map(request->pid, &request->error);
    request->took_ns = clock_now_ns() - began_ns;
}

static bool is_due(const struct jit_process *process, bool at_once)
{
    uint64_t pause_ns =
        process->pause_ns * (process->news == UNKNOWN_CODE ? 1 : PAUSES_FOR_KNOWN_CODE);
    return process->news != NO_NEW_CODE && !process->is_given_up && !process->is_being_asked &&
           (at_once || clock_now_ns() >= process->answered_ns + pause_ns);
}

void jvm_requests_ask(struct jvm_requests *requests, bool at_once)
{
    ARRAY_EACH(process, requests->processes) {
        if (!is_allowed(requests, process->pid) || !is_due(process, at_once))
            continue;
        struct request *request = memory_zeroed(1, sizeof *request);
        request->job.run = ask;
        request->pid = process->pid;
        process->is_being_asked = true;
        process->news = NO_NEW_CODE;
        worker_submit(&requests->asker, &request->job);
    }
}

static void tell_user(struct notes *notes, const struct request *request)
{
    const struct error *error = &request->error;
    char topic[32];
    text_format(topic, sizeof topic, "jvm %d", request->pid);
    if (notes->list.count >= MOST_NOTES)
        return;
    if (request->answer == JVM_WROTE)
        notes_set(notes, topic,
                  "attached to the JVM %d to ask for the names of its code; --no-jvm-attach leaves "
                  "it alone",
                  request->pid);
    else if (request->answer == JVM_WILL_NOT)
        notes_set(notes, topic, "the JVM %d gives no names: %s%s%s", request->pid, error->cause,
                  error->fix[0] ? "; " : "", error->fix);
}

static void take_answer(struct jvm_requests *requests, const struct request *request)
{
    struct jit_process *process = need_process(requests, request->pid);
    process->is_being_asked = false;
    process->is_given_up = request->answer == JVM_IS_NONE || request->answer == JVM_WILL_NOT;
    process->answered_ns = clock_now_ns();
    /* The first answer had to wait for the JVM to start listening. */
    process->pause_ns = request->answer == JVM_NOT_YET ? STARTING_PAUSE_NS + request->took_ns
                        : process->has_written ? MAX(SHORTEST_PAUSE_NS, request->took_ns * PACE)
                                               : SHORTEST_PAUSE_NS;
    if (request->answer == JVM_NOT_YET)
        process->news = UNKNOWN_CODE;
    if (!process->has_written)
        tell_user(&requests->notes, request);
    process->has_written |= request->answer == JVM_WROTE;
    for (size_t i = requests->processes.count; i-- > 0;)
        if (!requests->processes.items[i].is_being_asked &&
            !procfs_exists(requests->processes.items[i].pid))
            ARRAY_REMOVE(requests->processes, i, 1);
}

pid_t jvm_requests_take(struct jvm_requests *requests)
{
    pid_t pid = 0;
    for (struct job *job; !pid && (job = worker_take(&requests->asker)); discard(job)) {
        const struct request *request = (const struct request *)job;
        take_answer(requests, request);
        pid = request->answer == JVM_WROTE ? request->pid : 0;
    }
    return pid;
}
