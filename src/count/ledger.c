#include "count/ledger.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

enum { DEEPEST_CGROUP = 32 };

struct account *ledger_find(const struct ledger *ledger, pid_t tid)
{
    uint32_t entry = TABLE_FIND(ledger->by_tid, &tid);
    return entry == NO_ID ? NULL : ledger->by_tid.items[entry].account;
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

void ledger_begin_round(struct ledger *ledger)
{
    ledger->in_cgroups.ids.count = 0;
    ARRAY_EACH(cgroup, ledger->target->cgroups)
        list_cgroup(*cgroup, 0, &ledger->in_cgroups);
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

void ledger_judge(struct ledger *ledger, struct account *account)
{
    const struct target *target = ledger->target;
    if (target->kind != TARGET_USER && target->kind != TARGET_CGROUPS)
        return;
    uid_t user = procfs_user_of(account->id.tid);
    if (user != (uid_t)-1 && target->kind == TARGET_USER)
        account->member = user == target->user;
    else if (user != (uid_t)-1 && !account->exited)
        account->member = id_list_has(&ledger->in_cgroups, account->id.pid);
}

static void enter(struct ledger *ledger, struct account *account)
{
    uint32_t entry = TABLE_INTERN(ledger->by_tid, &account->id.tid);
    ledger->by_tid.items[entry].account = account;
}

struct account *ledger_meet(struct ledger *ledger, const struct identity *id)
{
    struct account *account = ledger_find(ledger, id->tid);
    if (account && account->id.pid == id->pid &&
        !(account->exited && account->id.birth_ticks != id->birth_ticks))
        return account;
    if (account)
        account->exited = true;
    struct account *process = NULL;
    if (id->tid != id->pid) {
        struct identity first = *id;
        first.tid = id->pid;
        process = ledger_find(ledger, id->pid);
        if (!process || process->id.pid != id->pid)
            process = ledger_meet(ledger, &first);
    }
    account =
        memory_zeroed(1, sizeof *account + ledger->plan->events.count * sizeof(struct count_tally));
    account->id = *id;
    account->serial = ++ledger->serials;
    account->process = process ? process : account;
    struct account *parent = process ? NULL : ledger_find(ledger, id->parent);
    account->parent = parent ? parent->process : NULL;
    account->member = starts_as_member(ledger->target, account);
    ledger_judge(ledger, account);
    ARRAY_PUSH(ledger->accounts, account);
    enter(ledger, account);
    return account;
}

struct account *ledger_meet_running(struct ledger *ledger, pid_t pid, pid_t tid)
{
    struct task_status status;
    if (!procfs_status(tid, &status))
        return NULL;
    if (tid == pid && status.parent && !ledger_find(ledger, status.parent))
        ledger_meet_running(ledger, status.parent, status.parent);
    struct identity id = {tid, pid, status.parent, status.start_ticks, status.kernel_thread, ""};
    text_copy(id.comm, sizeof id.comm, status.comm);
    struct account *account = ledger_meet(ledger, &id);
    text_copy(account->id.comm, sizeof account->id.comm, status.comm);
    account->exited = status.state == 'Z' || status.state == 'X';
    account->mark = (size_t)status.threads;
    return account;
}

void ledger_take_stock(struct ledger *ledger)
{
    CLEANUP(id_list_free) struct id_list processes = {0};
    CLEANUP(id_list_free) struct id_list threads = {0};
    ARRAY_EACH(account, ledger->accounts)
        (*account)->exited = true;
    procfs_processes(&processes);
    ARRAY_EACH(pid, processes.ids) {
        const struct account *process = ledger_meet_running(ledger, *pid, *pid);
        threads.ids.count = 0;
        if (process && process->mark > 1 &&
            (process->member || ledger->target->kind == TARGET_THREADS))
            procfs_threads(*pid, &threads);
        ARRAY_EACH(tid, threads.ids) {
            if (*tid != *pid)
                ledger_meet_running(ledger, *pid, *tid);
        }
    }
}

void ledger_mark_counted(const struct ledger *ledger, struct account *account)
{
    for (size_t i = 0; i < ledger->plan->events.count; i++)
        account->tallies[i].measured |= planned_follows_tasks(&ledger->plan->events.items[i]);
}

void ledger_zero(struct ledger *ledger)
{
    ARRAY_EACH(account, ledger->accounts)
        memset((*account)->tallies, 0, ledger->plan->events.count * sizeof(struct count_tally));
}

static void free_account(struct account *account)
{
    free(account->history);
    free(account->departed);
    free(account);
}

void ledger_sweep(struct ledger *ledger)
{
    bool any = false;
    ARRAY_EACH(account, ledger->accounts) {
        if (!(*account)->expired)
            (*account)->process->expired = false;
    }
    ARRAY_EACH(account, ledger->accounts) {
        any |= (*account)->expired;
        if ((*account)->parent && (*account)->parent->expired)
            (*account)->parent = (*account)->parent->parent;
    }
    if (!any)
        return;
    size_t kept = 0;
    TABLE_FREE(ledger->by_tid);
    ARRAY_EACH(account, ledger->accounts) {
        if ((*account)->expired) {
            free_account(*account);
        } else {
            enter(ledger, *account);
            ledger->accounts.items[kept++] = *account;
        }
    }
    ledger->accounts.count = kept;
}

void ledger_free(struct ledger *ledger)
{
    ARRAY_EACH(account, ledger->accounts)
        free_account(*account);
    ARRAY_FREE(ledger->accounts);
    TABLE_FREE(ledger->by_tid);
    id_list_free(&ledger->in_cgroups);
}
