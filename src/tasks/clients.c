#include "tasks/clients.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

/* A server listens before it opens much else, and its first processes keep those sockets. */
enum { MOST_PROCESSES = 8, MOST_DESCRIPTORS = 64 };
enum { STATE_ESTABLISHED = 1, STATE_LISTEN = 10 };

struct inodes {
    ARRAY(uint64_t) list;
};

typedef void socket_visitor(void *context, const struct inet_diag_msg *found,
                            const struct tcp_info *details);

static void visit_message(struct nlmsghdr *message, socket_visitor *visit, void *context)
{
    struct inet_diag_msg *found = NLMSG_DATA(message);
    struct tcp_info details = {0};
    if (message->nlmsg_len < NLMSG_LENGTH(sizeof *found))
        return;
    unsigned left = message->nlmsg_len - (unsigned)NLMSG_LENGTH(sizeof *found);
    for (struct rtattr *part = (struct rtattr *)(found + 1); RTA_OK(part, left);
         part = RTA_NEXT(part, left))
        if (part->rta_type == INET_DIAG_INFO)
            memcpy(&details, RTA_DATA(part), MIN(RTA_PAYLOAD(part), sizeof details));
    visit(context, found, &details);
}

/* A port of 0 stands for any. False if the kernel does not tell. */
static bool each_socket(int table, struct listener where, int state, socket_visitor *visit,
                        void *context)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {{sizeof request, SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
                 {where.family, IPPROTO_TCP, state == STATE_LISTEN ? 0 : 1 << (INET_DIAG_INFO - 1),
                  .idiag_states = 1U << state, .id.idiag_sport = where.port}};
    _Alignas(struct nlmsghdr) char reply[16384];
    if (send(table, &request, sizeof request, 0) < 0)
        return false;
    for (ssize_t left; (left = recv(table, reply, sizeof reply, MSG_DONTWAIT)) > 0;) {
        for (struct nlmsghdr *message = (struct nlmsghdr *)reply; NLMSG_OK(message, left);
             message = NLMSG_NEXT(message, left)) {
            if (message->nlmsg_type == NLMSG_ERROR)
                return false;
            if (message->nlmsg_type == NLMSG_DONE)
                return *(const int *)NLMSG_DATA(message) == 0;
            visit_message(message, visit, context);
        }
    }
    return false;
}

/* A socket stays in the namespace in which it was made. Only root can enter another. */
static int open_table(pid_t pid)
{
    struct stat ours;
    struct stat theirs;
    AUTO_CLOSE int home = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int away = procfs_open(pid, "ns/net", O_RDONLY);
    if (home < 0 || away < 0 || fstat(home, &ours) != 0 || fstat(away, &theirs) != 0)
        return -1;
    bool visits = ours.st_ino != theirs.st_ino;
    /* The first call proves that there is a way back. */
    if (visits && (setns(home, CLONE_NEWNET) != 0 || setns(away, CLONE_NEWNET) != 0))
        return -1;
    int table = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (visits)
        setns(home, CLONE_NEWNET);
    return table;
}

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

static void keep_if_theirs(void *context, const struct inet_diag_msg *found,
                           const struct tcp_info *details)
{
    struct search *search = context;
    struct listeners *listeners = search->listeners;
    bool is_wanted = false;
    (void)details;
    ARRAY_EACH(inode, search->sockets.list)
        is_wanted |= *inode == found->idiag_inode;
    for (size_t i = 0; i < listeners->count; i++)
        is_wanted &= !serves(&listeners->list[i], found);
    if (!is_wanted || listeners->count == MOST_LISTENERS)
        return;
    struct listener *added = &listeners->list[listeners->count++];
    *added = (struct listener){found->idiag_family, .port = found->id.idiag_sport};
    memcpy(added->address, found->id.idiag_src, sizeof added->address);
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
    listeners->is_known = true;
    for (size_t i = 0; i < MIN(processes->ids.count, MOST_PROCESSES); i++) {
        listeners->is_known &= add_sockets(processes->ids.items[i], &search.sockets);
        holder = !holder && search.sockets.list.count ? processes->ids.items[i] : holder;
    }
    if (holder) {
        AUTO_CLOSE int table = open_table(holder);
        listeners->is_known &= each_socket(table, (struct listener){.family = AF_INET},
                                           STATE_LISTEN, keep_if_theirs, &search);
        each_socket(table, (struct listener){.family = AF_INET6}, STATE_LISTEN, keep_if_theirs,
                    &search);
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
        each_socket(listeners->table, *census.listener, STATE_ESTABLISHED, count_if_waiting,
                    &census);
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
