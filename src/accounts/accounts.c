#include "accounts/accounts.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

enum { DEEPEST_CGROUP = 32 };

struct account *accounts_find(const struct accounts *accounts, pid_t tid)
{
    uint32_t entry = TABLE_FIND(accounts->by_tid, &tid);
    return entry == NO_ID ? NULL : accounts->by_tid.items[entry].account;
}

static void list_cgroup(int directory, int depth, struct id_list *list)
{
    AUTO_CLOSE int descriptor = openat(directory, "cgroup.procs", O_RDONLY | O_CLOEXEC);
    AUTO_FCLOSE FILE *file = descriptor < 0 ? NULL : fdopen(take_descriptor(&descriptor), "r");
    AUTO_CLOSEDIR DIR *entries = directory_open_at(directory, ".");
    for (char line[32]; file && fgets(line, sizeof line, file);)
        ARRAY_PUSH(list->ids, (pid_t)strtol(line, NULL, 10));
    for (const char *name; depth < DEEPEST_CGROUP && (name = directory_next(entries));) {
        AUTO_CLOSE int child = openat(directory, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (child >= 0)
            list_cgroup(child, depth + 1, list);
    }
}

void accounts_begin_round(struct accounts *accounts)
{
    accounts->in_cgroups.ids.count = 0;
    ARRAY_EACH(cgroup, accounts->target->cgroups)
        list_cgroup(*cgroup, 0, &accounts->in_cgroups);
}

static bool is_root(const struct target *target, const struct identity *id)
{
    ARRAY_EACH(root, target->roots) {
        if (root->id == id->tid && (!root->start_ticks || root->start_ticks == id->birth_ticks))
            return true;
    }
    return false;
}

/* Of a process that is gone before it can be looked at, its parent's fate is the best guess. */
static bool starts_as_member(const struct target *target, const struct account *account)
{
    if (target->kind == TARGET_THREADS)
        return is_root(target, &account->id);
    if (account->process != account)
        return account->process->member;
    bool inherits = account->parent && account->parent->member;
    if (target_is_tree(target))
        return is_root(target, &account->id) ||
               (inherits && account->id.birth_ticks >= target->opened_ticks);
    return target->kind == TARGET_SYSTEM || inherits;
}

void accounts_judge(struct accounts *accounts, struct account *account)
{
    const struct target *target = accounts->target;
    if (target->kind != TARGET_USER && target->kind != TARGET_CGROUPS)
        return;
    uid_t user = procfs_user_of(account->id.tid);
    if (user != (uid_t)-1 && target->kind == TARGET_USER)
        account->member = user == target->user;
    else if (user != (uid_t)-1 && !account->exited)
        account->member = id_list_has(&accounts->in_cgroups, account->id.pid);
}

static void enter(struct accounts *accounts, struct account *account)
{
    uint32_t entry = TABLE_INTERN(accounts->by_tid, &account->id.tid);
    accounts->by_tid.items[entry].account = account;
}

struct account *accounts_meet(struct accounts *accounts, const struct identity *id)
{
    struct account *account = accounts_find(accounts, id->tid);
    if (account && account->id.pid == id->pid &&
        !(account->exited && account->id.birth_ticks != id->birth_ticks))
        return account;
    if (account)
        account->exited = true;
    struct account *process = NULL;
    if (id->tid != id->pid) {
        struct identity first = *id;
        first.tid = id->pid;
        process = accounts_find(accounts, id->pid);
        if (!process || process->id.pid != id->pid)
            process = accounts_meet(accounts, &first);
    }
    account = memory_zeroed(1, sizeof *account +
                                   accounts->plan->events.count * sizeof(struct count_tally));
    account->id = *id;
    account->serial = ++accounts->serials;
    account->process = process ? process : account;
    struct account *parent = process ? NULL : accounts_find(accounts, id->parent);
    account->parent = parent ? parent->process : NULL;
    account->member = starts_as_member(accounts->target, account);
    accounts_judge(accounts, account);
    ARRAY_PUSH(accounts->list, account);
    enter(accounts, account);
    return account;
}

struct account *accounts_meet_running(struct accounts *accounts, pid_t pid, pid_t tid)
{
    struct task_status status;
    if (!procfs_status(tid, &status))
        return NULL;
    if (tid == pid && status.parent && !accounts_find(accounts, status.parent))
        accounts_meet_running(accounts, status.parent, status.parent);
    struct identity id = {tid, pid, status.parent, status.start_ticks, status.kernel_thread, ""};
    text_copy(id.comm, sizeof id.comm, status.comm);
    struct account *account = accounts_meet(accounts, &id);
    text_copy(account->id.comm, sizeof account->id.comm, status.comm);
    account->exited = status.state == 'Z' || status.state == 'X';
    account->mark = (size_t)status.threads;
    return account;
}

void accounts_take_stock(struct accounts *accounts)
{
    CLEANUP(id_list_free) struct id_list processes = {0};
    CLEANUP(id_list_free) struct id_list threads = {0};
    ARRAY_EACH(account, accounts->list)
        (*account)->exited = true;
    procfs_processes(&processes);
    ARRAY_EACH(pid, processes.ids) {
        const struct account *process = accounts_meet_running(accounts, *pid, *pid);
        threads.ids.count = 0;
        if (process && process->mark > 1 &&
            (process->member || accounts->target->kind == TARGET_THREADS))
            procfs_threads(*pid, &threads);
        ARRAY_EACH(tid, threads.ids) {
            if (*tid != *pid)
                accounts_meet_running(accounts, *pid, *tid);
        }
    }
}

void accounts_mark_counted(const struct accounts *accounts, struct account *account)
{
    for (size_t i = 0; i < accounts->plan->events.count; i++)
        account->tallies[i].measured |= planned_follows_tasks(&accounts->plan->events.items[i]);
}

void accounts_zero(struct accounts *accounts)
{
    ARRAY_EACH(account, accounts->list)
        memset((*account)->tallies, 0, accounts->plan->events.count * sizeof(struct count_tally));
}

static void free_account(struct account *account)
{
    free(account->history);
    free(account->departed);
    free(account);
}

void accounts_sweep(struct accounts *accounts)
{
    bool any = false;
    ARRAY_EACH(account, accounts->list) {
        if (!(*account)->expired)
            (*account)->process->expired = false;
    }
    ARRAY_EACH(account, accounts->list) {
        any |= (*account)->expired;
        if ((*account)->parent && (*account)->parent->expired)
            (*account)->parent = (*account)->parent->parent;
    }
    if (!any)
        return;
    size_t kept = 0;
    TABLE_FREE(accounts->by_tid);
    ARRAY_EACH(account, accounts->list) {
        if ((*account)->expired) {
            free_account(*account);
        } else {
            enter(accounts, *account);
            accounts->list.items[kept++] = *account;
        }
    }
    accounts->list.count = kept;
}

void accounts_free(struct accounts *accounts)
{
    ARRAY_EACH(account, accounts->list)
        free_account(*account);
    ARRAY_FREE(accounts->list);
    TABLE_FREE(accounts->by_tid);
    id_list_free(&accounts->in_cgroups);
}
