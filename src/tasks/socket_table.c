#include "tasks/socket_table.h"

#include <fcntl.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <sched.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/file.h"
#include "tasks/procfs.h"

/* A socket stays in the namespace in which it was made. Only root can enter another. */
int socket_table_open(pid_t pid)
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

static void visit_unix(struct nlmsghdr *message, socket_visitor *visit, void *context)
{
    const struct unix_diag_msg *found = NLMSG_DATA(message);
    const struct rtattr *first = (const struct rtattr *)(found + 1);
    if (message->nlmsg_len >= NLMSG_LENGTH(sizeof *found + sizeof *first) &&
        first->rta_type == UNIX_DIAG_NAME)
        visit(context, &(struct inet_diag_msg){.idiag_inode = found->udiag_ino},
              &(struct tcp_info){0});
}

static void visit_inet(struct nlmsghdr *message, socket_visitor *visit, void *context)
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

static bool ask(int table, struct socket_choice choice)
{
    struct {
        struct nlmsghdr header;
        union {
            struct inet_diag_req_v2 inet;
            struct unix_diag_req local;
        };
    } request = {
        .header = {sizeof request, SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP}};
    uint32_t states = choice.state == SOCKET_IN_ANY_STATE ? UINT32_MAX : 1U << choice.state;
    if (choice.family == AF_UNIX)
        request.local =
            (struct unix_diag_req){AF_UNIX, .udiag_states = states, .udiag_show = UDIAG_SHOW_NAME};
    else
        request.inet = (struct inet_diag_req_v2){
            choice.family, choice.protocol,
            choice.state == SOCKET_ESTABLISHED ? 1 << (INET_DIAG_INFO - 1) : 0,
            .idiag_states = states, .id.idiag_sport = choice.port};
    return send(table, &request, sizeof request, 0) >= 0;
}

bool socket_table_each(int table, struct socket_choice choice, socket_visitor *visit, void *context)
{
    _Alignas(struct nlmsghdr) char reply[16384];
    if (!ask(table, choice))
        return false;
    for (ssize_t left; (left = recv(table, reply, sizeof reply, MSG_DONTWAIT)) > 0;) {
        for (struct nlmsghdr *message = (struct nlmsghdr *)reply; NLMSG_OK(message, left);
             message = NLMSG_NEXT(message, left)) {
            if (message->nlmsg_type == NLMSG_ERROR)
                return false;
            if (message->nlmsg_type == NLMSG_DONE)
                return *(const int *)NLMSG_DATA(message) == 0;
            (choice.family == AF_UNIX ? visit_unix : visit_inet)(message, visit, context);
        }
    }
    return false;
}
