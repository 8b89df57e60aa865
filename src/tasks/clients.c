#include "tasks/clients.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "tasks/socket_table.h"

/* A server listens before it opens much else, and its first processes keep those sockets. */
enum { MOST_PROCESSES = 8, MOST_DESCRIPTORS = 64 };
/* From here on, by default, the kernel gives a port to a UDP socket that only sends. */
enum { FIRST_CLIENT_PORT = 32768 };

struct inodes {
    ARRAY(uint64_t) list;
};

/* False if we may not look. */
static bool add_sockets(pid_t pid, struct inodes *sockets)
{
    AUTO_CLOSEDIR DIR *descriptors = directory_open_at(AT_FDCWD, "/proc/%d/fd", pid);
    if (!descriptors)
        return errno == ENOENT;
    const char *name;
    for (int i = 0; i < MOST_DESCRIPTORS && (name = directory_next(descriptors)); i++) {
        char link[32] = "";
        if (readlinkat(dirfd(descriptors), name, link, sizeof link - 1) < 0 && errno == EACCES)
            return false;
        if (text_starts_with(link, "socket:["))
            ARRAY_PUSH(sockets->list, strtoull(link + strlen("socket:["), NULL, 10));
    }
    return true;
}

struct search {
    struct listeners *listeners;
    struct inodes sockets;
};

static bool serves(const struct listener *listener, const struct inet_diag_msg *found)
{
    static const uint32_t any[4];
    return listener->family == found->idiag_family && listener->port == found->id.idiag_sport &&
           (memcmp(listener->address, any, sizeof any) == 0 ||
            memcmp(listener->address, found->id.idiag_src, sizeof any) == 0);
}

static bool is_theirs(const struct search *search, const struct inet_diag_msg *found)
{
    ARRAY_EACH(inode, search->sockets.list) {
        if (*inode == found->idiag_inode)
            return true;
    }
    return false;
}

static void keep_if_theirs(void *context, const struct inet_diag_msg *found,
                           const struct tcp_info *details)
{
    struct search *search = context;
    struct listeners *listeners = search->listeners;
    bool is_wanted = is_theirs(search, found);
    (void)details;
    for (size_t i = 0; i < listeners->count; i++)
        is_wanted &= !serves(&listeners->list[i], found);
    if (!is_wanted || listeners->count == MOST_LISTENERS)
        return;
    struct listener *added = &listeners->list[listeners->count++];
    *added = (struct listener){found->idiag_family, .port = found->id.idiag_sport};
    memcpy(added->address, found->id.idiag_src, sizeof added->address);
}

static void note_if_theirs(void *context, const struct inet_diag_msg *found,
                           const struct tcp_info *details)
{
    struct search *search = context;
    (void)details;
    search->listeners->may_serve |=
        ntohs(found->id.idiag_sport) < FIRST_CLIENT_PORT && is_theirs(search, found);
}

static void search_table(int table, struct search *search)
{
    /* The table does not tell who waits for an answer at these. */
    static const struct socket_choice others[] = {
        {AF_UNIX, .state = SOCKET_IN_ANY_STATE},
        {AF_INET, IPPROTO_UDP, .state = SOCKET_UNCONNECTED},
        {AF_INET6, IPPROTO_UDP, .state = SOCKET_UNCONNECTED},
    };
    struct listeners *listeners = search->listeners;
    struct socket_choice ports = {AF_INET, IPPROTO_TCP, .state = SOCKET_LISTENING};
    bool is_told = socket_table_each(table, ports, keep_if_theirs, search);
    ports.family = AF_INET6;
    socket_table_each(table, ports, keep_if_theirs, search);
    listeners->may_serve |= !is_told || listeners->count;
    for (size_t i = 0; i < COUNT_OF(others) && !listeners->may_serve; i++) {
        is_told = socket_table_each(table, others[i], note_if_theirs, search);
        listeners->may_serve |= !is_told && others[i].family != AF_INET6; /* which may be off */
    }
}

static void forget_ports(struct listeners *listeners)
{
    if (listeners->count)
        close(listeners->table);
    listeners->count = 0;
}

void listeners_find(struct listeners *listeners, const struct id_list *processes)
{
    struct search search = {.listeners = listeners};
    pid_t holder = 0;
    forget_ports(listeners);
    listeners->may_serve = false;
    for (size_t i = 0; i < MIN(processes->ids.count, MOST_PROCESSES); i++) {
        listeners->may_serve |= !add_sockets(processes->ids.items[i], &search.sockets);
        holder = !holder && search.sockets.list.count ? processes->ids.items[i] : holder;
    }
    if (holder) {
        AUTO_CLOSE int table = socket_table_open(holder);
        search_table(table, &search);
        listeners->table = listeners->count ? take_descriptor(&table) : -1;
    }
    ARRAY_FREE(search.sockets.list);
}

struct census {
    const struct listener *listener;
    const struct talks *before;
    struct talks talks;
    struct waiting_clients waiting;
};

static void count_if_waiting(void *context, const struct inet_diag_msg *found,
                             const struct tcp_info *details)
{
    struct census *census = context;
    uint64_t cookie;
    if (!serves(census->listener, found))
        return;
    memcpy(&cookie, found->id.idiag_cookie, sizeof cookie);
    uint32_t earlier = TABLE_FIND(census->before->all, &cookie);
    struct talk now =
        talk_judge(details, found->idiag_rqueue,
                   earlier == NO_ID ? NULL : &census->before->all.items[earlier].talk);
    uint32_t id = TABLE_INTERN(census->talks.all, &cookie);
    census->talks.all.items[id].talk = now;
    if (!now.waits)
        return;
    census->waiting.count++;
    census->waiting.longest_ns = MAX(census->waiting.longest_ns, now.silent_ms * NS_PER_MS);
}

struct waiting_clients listeners_count_waiting(struct listeners *listeners)
{
    struct census census = {.before = &listeners->talks};
    for (size_t i = 0; i < listeners->count; i++) {
        census.listener = &listeners->list[i];
        struct socket_choice clients = {census.listener->family, IPPROTO_TCP, SOCKET_ESTABLISHED,
                                        census.listener->port};
        socket_table_each(listeners->table, clients, count_if_waiting, &census);
    }
    TABLE_FREE(listeners->talks.all);
    listeners->talks = census.talks;
    return census.waiting;
}

void listeners_close(struct listeners *listeners)
{
    forget_ports(listeners);
    TABLE_FREE(listeners->talks.all);
}
