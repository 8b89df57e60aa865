/* shop SECONDS: all of its threads wait through one function, for different reasons.
 *
 * Four craftsmen share one tool. Two clerks take orders, and have each approved by a manager. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "work.h"

struct counter {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int count;
};

#define COUNTER(count)                                                                             \
    {                                                                                              \
        PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, count                                 \
    }

static struct counter tools = COUNTER(1), orders = COUNTER(0), asked = COUNTER(0),
                      approved = COUNTER(0);

KEEP static void await_signal(struct counter *counter)
{
    pthread_mutex_lock(&counter->lock);
    while (!counter->count)
        pthread_cond_wait(&counter->changed, &counter->lock);
    counter->count--;
    pthread_mutex_unlock(&counter->lock);
}

KEEP static void send_signal(struct counter *counter)
{
    pthread_mutex_lock(&counter->lock);
    counter->count++;
    pthread_mutex_unlock(&counter->lock);
    pthread_cond_signal(&counter->changed);
}

#define STEP(name, action)                                                                         \
    KEEP static void name(void)                                                                    \
    {                                                                                              \
        action;                                                                                    \
    }

STEP(borrow_tool, await_signal(&tools))
STEP(use_tool, usleep(10000))
STEP(tidy_up, usleep(3000))
STEP(next_order, await_signal(&orders))
STEP(await_approval, await_signal(&approved))
STEP(handle_order, (send_signal(&asked), await_approval()))
STEP(next_approval, await_signal(&asked))
STEP(consider, usleep(10000))
STEP(approve, (consider(), send_signal(&approved)))
STEP(tick, usleep(40000))

static void *craftsman(void *unused)
{
    for (;; tidy_up()) {
        borrow_tool();
        use_tool();
        send_signal(&tools);
    }
    return unused;
}

static void *clerk(void *unused)
{
    for (;; handle_order())
        next_order();
    return unused;
}

static void *manager(void *unused)
{
    for (;; approve())
        next_approval();
    return unused;
}

int main(int count, char **words)
{
    void *(*const staff[])(void *) = {craftsman, craftsman, craftsman, craftsman,
                                      clerk,     clerk,     manager};
    alarm(count > 1 ? (unsigned)strtoul(words[1], NULL, 10) : 1);
    for (size_t i = 0; i < sizeof staff / sizeof *staff; i++)
        pthread_create(&(pthread_t){0}, NULL, staff[i], NULL);
    puts("ready");
    fflush(stdout);
    for (;; send_signal(&orders))
        tick();
}
