/* A thread blocks for good in each of many ways, and is named after the way. Its sockets are on the
 * loopback address, or have no address outside this process. */
#include <linux/futex.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

enum { HOUR_S = 3600, SYSTEM_CALL_FUTEX_WAIT = 455, FUTEX_OF_32_BITS = 2 };

static int must(int result)
{
    if (result < 0) {
        perror("blocked");
        exit(1);
    }
    return result;
}

static int bound(int family, int type)
{
    int own = must(socket(family, type, 0));
    struct sockaddr_in address = {(sa_family_t)family, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    must(bind(own, (void *)&address, family == AF_UNIX ? sizeof(sa_family_t) : sizeof address));
    if (type == SOCK_STREAM)
        must(listen(own, 8));
    return own;
}

static int connect_to(int own, int server)
{
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    must(getsockname(server, (void *)&address, &size));
    must(connect(own, (void *)&address, size));
    return own;
}

static int client(int family, int type)
{
    return connect_to(must(socket(family, type, 0)), bound(family, type));
}

static int accepted(int family)
{
    int listener = bound(family, SOCK_STREAM);
    connect_to(must(socket(family, SOCK_STREAM, 0)), listener);
    return must(accept(listener, NULL, NULL));
}

static int filled(int own)
{
    static const char bytes[65536];
    while (send(own, bytes, sizeof bytes, MSG_DONTWAIT) > 0)
        continue;
    return own;
}

static long read_from(int own)
{
    return read(own, &(char){0}, 1);
}

static long poll_for(int own, short events, nfds_t count)
{
    struct pollfd all[] = {{own, events, 0},
                           {client(AF_UNIX, SOCK_STREAM), POLLIN, 0},
                           {client(AF_UNIX, SOCK_STREAM), POLLIN, 0}};
    return poll(all, count, HOUR_S * 1000);
}

static long select_for(int own)
{
    fd_set set;
    FD_ZERO(&set);
    FD_SET(own, &set);
    return select(own + 1, &set, NULL, NULL, NULL);
}

static long await_epoll(void)
{
    int set = must(epoll_create1(0));
    struct epoll_event event = {.events = EPOLLIN};
    must(epoll_ctl(set, EPOLL_CTL_ADD, accepted(AF_INET), &event));
    return epoll_wait(set, &event, 1, -1);
}

static long await_futex(int operation, unsigned value)
{
    struct timespec far = {.tv_sec = 1L << 32};
    return syscall(SYS_futex, &value, operation, value, &far, NULL, FUTEX_BITSET_MATCH_ANY);
}

static long await_newer_futex(unsigned value)
{
    syscall(SYSTEM_CALL_FUTEX_WAIT, &value, value, FUTEX_BITSET_MATCH_ANY, FUTEX_OF_32_BITS, NULL,
            CLOCK_MONOTONIC);
    return await_futex(FUTEX_WAIT_PRIVATE, value); /* before Linux 6.7 */
}

/* As glibc 2.41 leaves a condition that has been signalled twice, and has a third waiter. */
static long await_third_signal(void)
{
    _Alignas(8) unsigned words[] = {3 << 1, 0, 2, 0, 0, 0, 0, 1 << 3, 2, 0};
    return syscall(SYS_futex, &words[8], FUTEX_WAIT_BITSET_PRIVATE | FUTEX_CLOCK_REALTIME, 2, NULL,
                   NULL, FUTEX_BITSET_MATCH_ANY);
}

static long await_writer(void)
{
    static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
    pthread_rwlock_rdlock(&lock);
    return pthread_rwlock_wrlock(&lock);
}

#define WAYS(WAY)                                                                                  \
    WAY(accept, accept(bound(AF_INET, SOCK_STREAM), NULL, NULL))                                   \
    WAY(tcp_server, read_from(accepted(AF_INET)))                                                  \
    WAY(tcp_client, recv(client(AF_INET, SOCK_STREAM), &(char){0}, 1, 0))                          \
    WAY(unix_server, recv(accepted(AF_UNIX), &(char){0}, 1, 0))                                    \
    WAY(unix_client, read_from(client(AF_UNIX, SOCK_STREAM)))                                      \
    WAY(udp_server, read_from(bound(AF_INET, SOCK_DGRAM)))                                         \
    WAY(udp_client, read_from(client(AF_INET, SOCK_DGRAM)))                                        \
    WAY(server_writes, write(filled(accepted(AF_UNIX)), "", 1))                                    \
    WAY(poll_listener, poll_for(bound(AF_UNIX, SOCK_STREAM), POLLIN, 1))                           \
    WAY(poll_server, poll_for(accepted(AF_INET), POLLIN, 2))                                       \
    WAY(poll_client, poll_for(client(AF_INET, SOCK_STREAM), POLLIN, 1))                            \
    WAY(poll_to_write, poll_for(filled(accepted(AF_UNIX)), POLLIN | POLLOUT, 1))                   \
    WAY(poll_three, poll_for(accepted(AF_INET), POLLIN, 3))                                        \
    WAY(poll_none, poll(NULL, 0, HOUR_S * 1000))                                                   \
    WAY(select_server, select_for(accepted(AF_INET)))                                              \
    WAY(select_client, select_for(client(AF_INET, SOCK_STREAM)))                                   \
    WAY(epoll, await_epoll())                                                                      \
    WAY(sleep, sleep(HOUR_S))                                                                      \
    WAY(timed_mutex, await_futex(FUTEX_WAIT_PRIVATE, 2))                                           \
    WAY(timed_condition, await_futex(FUTEX_WAIT_BITSET_PRIVATE, 0))                                \
    WAY(third_signal, await_third_signal())                                                        \
    WAY(parked, await_futex(FUTEX_WAIT_BITSET_PRIVATE, ~0U))                                       \
    WAY(writer, await_writer())                                                                    \
    WAY(newer_mutex, await_newer_futex(2))                                                         \
    WAY(newer_condition, await_newer_futex(0))

/* A stop makes some calls return. */
#define DEFINE(name, call)                                                                         \
    static void *block_##name(void *unused)                                                        \
    {                                                                                              \
        pthread_setname_np(pthread_self(), #name);                                                 \
        while ((call) != 1)                                                                        \
            continue;                                                                              \
        return unused;                                                                             \
    }
WAYS(DEFINE)

int main(void)
{
    pthread_t thread;
#define START(name, call) pthread_create(&thread, NULL, block_##name, NULL);
    WAYS(START)
    puts("ready");
    fflush(stdout);
    pause();
}
