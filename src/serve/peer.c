#include "serve/peer.h"

#include <grp.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"

enum { MOST_GROUPS = 1024 };

union address {
    struct sockaddr any;
    struct sockaddr_in four;
    struct sockaddr_in6 six;
};

/* Returns the port. */
static uint16_t take_address(const union address *address, uint32_t words[4])
{
    if (address->any.sa_family == AF_INET6) {
        memcpy(words, &address->six.sin6_addr, sizeof address->six.sin6_addr);
        return address->six.sin6_port;
    }
    words[0] = address->four.sin_addr.s_addr;
    return address->four.sin_port;
}

/* The kernel's table of sockets has the owner of the other end. */
static bool find_user(int connection, uid_t *user)
{
    union address ours = {0};
    union address theirs = {0};
    if (getsockname(connection, &ours.any, &(socklen_t){sizeof ours}) != 0 ||
        getpeername(connection, &theirs.any, &(socklen_t){sizeof theirs}) != 0)
        return false;
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {{sizeof request, SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
                 {(uint8_t)ours.any.sa_family, IPPROTO_TCP,
                  .id.idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}};
    struct inet_diag_sockid *id = &request.body.id;
    id->idiag_sport = take_address(&theirs, id->idiag_src);
    id->idiag_dport = take_address(&ours, id->idiag_dst);
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } reply;
    AUTO_CLOSE int table = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (table < 0 || send(table, &request, sizeof request, 0) < 0 ||
        recv(table, &reply, sizeof reply, MSG_DONTWAIT) != sizeof reply ||
        reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
        return false;
    *user = reply.body.idiag_uid;
    /* One that has been closed reads as root's, and for one that is gone a listener may answer. */
    return reply.body.idiag_inode && reply.body.id.idiag_dport == id->idiag_dport;
}

struct reader {
    uid_t user;
    gid_t groups[MOST_GROUPS];
    int group_count;
};

static void find_groups(struct reader *reader)
{
    struct passwd entry;
    struct passwd *found = NULL;
    char text[4096];
    int count = MOST_GROUPS;
    getpwuid_r(reader->user, &entry, text, sizeof text, &found);
    if (found && getgrouplist(found->pw_name, found->pw_gid, reader->groups, &count) >= 0)
        reader->group_count = count;
}

static bool mode_allows(const struct reader *reader, const struct stat *file)
{
    mode_t bit = file->st_uid == reader->user ? S_IRUSR : S_IROTH;
    for (int i = 0; bit == S_IROTH && i < reader->group_count; i++)
        bit = reader->groups[i] == file->st_gid ? S_IRGRP : bit;
    return file->st_mode & bit;
}

bool peer_may_read(int connection, const char *folder)
{
    struct reader reader = {0};
    struct stat status;
    if (!find_user(connection, &reader.user))
        return false;
    if (!reader.user || reader.user == geteuid())
        return true;
    find_groups(&reader);
    AUTO_CLOSEDIR DIR *files = opendir(folder);
    bool may = files && fstat(dirfd(files), &status) == 0 && mode_allows(&reader, &status);
    for (const char *name; may && (name = directory_next(files));)
        may = fstatat(dirfd(files), name, &status, 0) != 0 || !status.st_size ||
              mode_allows(&reader, &status);
    return may;
}
