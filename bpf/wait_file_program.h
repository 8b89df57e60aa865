/* For the BPF program that times waits: the kind of a wait for a file, and which file a poll is
 * for. It reads only the kernel's memory, so it serves for any task and on every kernel. */
#pragma once

#include "bpf/stack/keyed_program.h"

#include "bpf/wait_kind.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct inode {
    unsigned short i_mode;
};

struct file {
    struct inode *f_inode;
    void *private_data;
};

struct fdtable {
    unsigned int max_fds;
    struct file **fd;
};

struct files_struct {
    struct fdtable *fdt;
};

struct task_struct___files {
    struct files_struct *files;
};

struct sock_common {
    unsigned short skc_family;
    unsigned char skc_state;
    __be16 skc_dport;
};

struct sock {
    __u32 sk_max_ack_backlog;
};

struct socket {
    short type;
    struct sock *sk;
};

struct unix_address {
    struct {
        struct {
            int counter;
        } refs;
    } refcnt;
};

struct unix_sock {
    struct unix_address *addr;
    struct sock *peer;
};

struct list_head {
    struct list_head *next, *prev;
};

struct wait_queue_entry {
    void *private;
    struct list_head entry;
};

struct poll_table_entry {
    struct file *filp;
    unsigned int key;
    struct wait_queue_entry wait;
};

struct poll_wqueues {
    int inline_index;
    struct poll_table_entry inline_entries[1];
};
#pragma clang attribute pop

enum { MOST_TELLING_DESCRIPTORS = 2 };

static __always_inline struct file *file_of(struct task_struct *task, __u32 number)
{
    struct fdtable *table = BPF_CORE_READ((struct task_struct___files *)task, files, fdt);
    struct file *file = NULL;
    if (number < BPF_CORE_READ(table, max_fds))
        bpf_probe_read_kernel(&file, sizeof(__u64), BPF_CORE_READ(table, fd) + number);
    return file;
}

/* An accepted socket shares the address of its listener. A client seldom has one, and then its own.
 */
static __always_inline bool unix_socket_serves(struct unix_sock *own)
{
    if (!bpf_core_field_exists(own->addr))
        return false;
    struct unix_address *address = BPF_CORE_READ(own, addr);
    struct unix_sock *peer = (struct unix_sock *)BPF_CORE_READ(own, peer);
    return address &&
           (!BPF_CORE_READ(peer, addr) || BPF_CORE_READ(address, refcnt.refs.counter) > 1);
}

/* Whether what comes from it is a client's. An accepted TCP socket has its listener's backlog. */
static __always_inline bool socket_serves(struct socket *socket)
{
    enum { UNIX = 1, INET = 2, INET_6 = 10, DATAGRAMS = 2, LISTENING = 10 };
    struct sock *sock = BPF_CORE_READ(socket, sk);
    struct sock_common *common = (struct sock_common *)sock;
    int family = BPF_CORE_READ(common, skc_family);
    if (BPF_CORE_READ(common, skc_state) == LISTENING)
        return true;
    if (family == UNIX)
        return unix_socket_serves((struct unix_sock *)sock);
    if (family != INET && family != INET_6)
        return false;
    return BPF_CORE_READ(socket, type) == DATAGRAMS ? !BPF_CORE_READ(common, skc_dport)
                                                    : BPF_CORE_READ(sock, sk_max_ack_backlog) != 0;
}

/* This and the next are global, to be verified once, and so take addresses as numbers. */
__noinline int kind_by_file(__u64 address, int reads)
{
    enum { TYPE_SHIFT = 12, ANONYMOUS = 0, FIFO = 1, CHARACTERS = 2, SOCKET = 12 };
    struct file *file = (struct file *)address;
    int type = BPF_CORE_READ(file, f_inode, i_mode) >> TYPE_SHIFT;
    if (!file || type == CHARACTERS)
        return WAIT_OTHER;
    if (type == SOCKET)
        return reads && socket_serves(BPF_CORE_READ(file, private_data)) ? WAIT_REQUEST
                                                                         : WAIT_NETWORK;
    return type == FIFO ? WAIT_PIPE : type == ANONYMOUS ? WAIT_POLL : WAIT_DISK;
}

/* WAIT_NONE if it is what an earlier call has left, and so is in no queue. */
__noinline int kind_by_poll_table(__u64 address)
{
    enum { WRITABLE = 4 };
    struct poll_wqueues *table = (struct poll_wqueues *)address;
    struct poll_table_entry *first = __builtin_preserve_access_index(&table->inline_entries[0]);
    if (BPF_CORE_READ(first, wait.entry.next, prev) !=
        __builtin_preserve_access_index(&first->wait.entry))
        return WAIT_NONE;
    if (BPF_CORE_READ(table, inline_index) > MOST_TELLING_DESCRIPTORS)
        return WAIT_POLL;
    int kind =
        kind_by_file((__u64)BPF_CORE_READ(first, filp), !(BPF_CORE_READ(first, key) & WRITABLE));
    return kind == WAIT_DISK ? WAIT_POLL : kind;
}

/* poll() and select() keep a table of their files on the kernel's stack, a little below the saved
 * registers at `top`. It is known by its first entry, which points back at it. WAIT_NONE if the
 * task polls no file. */
__noinline int kind_by_polled_file(__u64 top, __u64 scratch_index)
{
    enum { SEARCHED_WORDS = 384 };
    struct scratch *scratch = scratch_at((__u32)scratch_index);
    if (!scratch)
        return WAIT_NONE;
    __u64 *words = scratch->stack.words + COPY_AT;
    __u64 bottom = top - SEARCHED_WORDS * sizeof *words;
    const struct poll_wqueues *none = NULL;
    __u64 first_table =
        bottom - (__u64)__builtin_preserve_access_index(&none->inline_entries[0].wait.private);
    bpf_probe_read_kernel(words, SEARCHED_WORDS * sizeof *words, (const void *)bottom);
    for (__u64 i = SEARCHED_WORDS; i-- > 0;) {
        int kind = words[i] == first_table + i * 8 ? kind_by_poll_table(words[i]) : WAIT_NONE;
        if (kind)
            return kind;
    }
    return WAIT_NONE;
}
