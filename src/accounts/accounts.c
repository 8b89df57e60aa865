#include "accounts/accounts.h"

#include "base/text.h"
#include "tasks/members.h"

struct account *accounts_find(const struct accounts *accounts, pid_t tid)
{
    uint32_t entry = TABLE_FIND(accounts->by_tid, &tid);
    return entry == NO_ID ? NULL : accounts->by_tid.items[entry].account;
}

void accounts_begin_round(struct accounts *accounts)
{
    accounts->in_cgroups.ids.count = 0;
    target_cgroup_processes(accounts->target, &accounts->in_cgroups);
}

static bool starts_as_member(const struct target *target, const struct account *account)
{
    const struct account *origin = account->process != account ? account->process : account->parent;
    return target_admits(target,
                         (struct newcomer){account->id.tid, account->id.pid,
                                           account->id.birth_ticks, origin && origin->member});
}

void accounts_judge(struct accounts *accounts, struct account *account)
{
    /* A cgroup no longer lists those that have exited. */
    if (!account->exited || accounts->target->kind != TARGET_CGROUPS)
        target_judge(accounts->target, &accounts->in_cgroups, account->id.pid, account->id.tid,
                     &account->member);
}

static size_t tally_bytes(const struct accounts *accounts)
{
    return (accounts->plan->events.count + accounts->spare_tallies) * sizeof(struct count_tally);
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
    account = memory_zeroed(1, sizeof *account + tally_bytes(accounts));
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

static struct account *meet_in_proc(struct accounts *accounts, pid_t pid, pid_t tid,
                                    bool takes_stock)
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
    /* No word will come of an exit that began before we looked. */
    account->exited = takes_stock ? status.exiting : status.state == 'Z' || status.state == 'X';
    account->mark = (size_t)status.threads;
    return account;
}

struct account *accounts_meet_running(struct accounts *accounts, pid_t pid, pid_t tid)
{
    return meet_in_proc(accounts, pid, tid, false);
}

void accounts_take_stock(struct accounts *accounts)
{
    CLEANUP(id_list_free) struct id_list processes = {0};
    CLEANUP(id_list_free) struct id_list threads = {0};
    ARRAY_EACH(account, accounts->list)
        (*account)->exited = true;
    procfs_processes(&processes);
    ARRAY_EACH(pid, processes.ids) {
        const struct account *process = meet_in_proc(accounts, *pid, *pid, true);
        threads.ids.count = 0;
        if (process && process->mark > 1 &&
            (process->member || accounts->target->kind == TARGET_THREADS))
            procfs_threads(*pid, &threads);
        ARRAY_EACH(tid, threads.ids) {
            if (*tid != *pid)
                meet_in_proc(accounts, *pid, *tid, true);
        }
    }
}

void account_set_command(struct account *process, const char *words, size_t size)
{
    while (size && (!words[size - 1] || words[size - 1] == ' '))
        size--;
    if (!size)
        return;
    process->command = memory_resize(process->command, size + 1, 1);
    memcpy(process->command, words, size);
    for (size_t i = 0; i < size; i++)
        if (!words[i] || words[i] == '\n')
            process->command[i] = ' ';
    process->command[size] = '\0';
}

void accounts_mark_counted(const struct accounts *accounts, struct account *account)
{
    for (size_t i = 0; i < accounts->plan->events.count; i++)
        account->tallies[i].measured |= planned_follows_tasks(&accounts->plan->events.items[i]);
}

void accounts_zero(struct accounts *accounts)
{
    ARRAY_EACH(account, accounts->list)
        memset((*account)->tallies, 0, tally_bytes(accounts));
}

static void free_account(struct account *account)
{
    free(account->history);
    free(account->departed);
    free(account->command);
    free(account->vitals);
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
