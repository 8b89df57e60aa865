#include "stat/vitals.h"

#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

/* The kernel can take memory from a process that never runs. */
enum { TICKS_BETWEEN_LOOKS = 256, COMMAND_BYTES = 1024 };

static double number_after(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found ? strtod(found + strlen(label), NULL) : NAN;
}

static void read_command(struct account *process)
{
    char words[COMMAND_BYTES + 2] = "";
    file_read(words, sizeof words - 1, "/proc/%d/cmdline", process->id.pid);
    account_set_command(process, words, COMMAND_BYTES);
}

/* Changes nothing if the task is gone. */
static void read_task(struct account *account, struct vitals *vitals)
{
    const struct identity *id = &account->id;
    struct task_status status;
    char text[512];
    if (!procfs_status(id->tid, &status))
        return;
    text_copy(account->id.comm, COMM_SIZE, status.comm);
    if (status.exiting)
        return;
    vitals->state = status.state;
    struct scheduled_time time;
    vitals->queued_ns =
        procfs_scheduled_time(id->pid, id->tid, &time) ? (double)time.queued_ns : NAN;
    file_read(text, sizeof text, "/proc/%d/task/%d/io", id->pid, id->tid);
    vitals->read_bytes = number_after(text, "rchar:");
    vitals->written_bytes = number_after(text, "wchar:");
    if (account != account->process || id->kernel)
        return;
    vitals->resident_bytes = (double)status.resident_pages * getpagesize();
    read_command(account);
}

static void add_difference(struct count_tally *tally, double now, double before)
{
    tally->scaled += isnan(now - before) ? 0 : now - before;
    tally->measured |= !isnan(now);
}

/* An old task that we meet late, as a scan does, has its whole past in its first reading. */
static void update_account(struct account *account, bool is_due, bool is_new)
{
    if (!account->vitals)
        account->vitals = memory_zeroed(1, sizeof *account->vitals);
    const struct vitals *now = account->vitals;
    struct vitals before = *now;
    if (is_due || !before.state)
        read_task(account, account->vitals);
    if (!before.state && !is_new)
        before = *now;
    if (!now->state)
        return;
    add_difference(&account->tallies[SLOT_QUEUED], now->queued_ns, before.queued_ns);
    add_difference(&account->tallies[SLOT_READ], now->read_bytes, before.read_bytes);
    add_difference(&account->tallies[SLOT_WRITTEN], now->written_bytes, before.written_bytes);
    add_difference(&account->tallies[SLOT_GROWTH], now->resident_bytes, before.resident_bytes);
}

void vitals_update(struct live_counts *live, bool is_first)
{
    const struct accounts *accounts = &live->task_counters.accounts;
    ARRAY_EACH(account, accounts->list)
        (*account)->mark =
            (*account)->wanted || (live->ticks + (*account)->serial) % TICKS_BETWEEN_LOOKS == 0;
    ARRAY_EACH(account, accounts->list) {
        if ((*account)->tallies[SLOT_CLOCK].scaled > 0)
            (*account)->mark = (*account)->process->mark = true;
    }
    ARRAY_EACH(each, accounts->list) {
        struct account *account = *each;
        if (account->member && !account->exited)
            update_account(account, account->mark,
                           !is_first && account->id.birth_ticks >= live->began_ticks);
        /* A fork that has gone unread had its parent's. */
        const struct account *parent = account->parent;
        if (!account->command && parent && parent->command &&
            text_equal(parent->id.comm, account->id.comm))
            account->command = memory_copy_string(parent->command);
    }
}

void vitals_command_rest(const struct account *process, char *text, size_t size)
{
    const char *line = process->command ? process->command : "";
    const char *name = line + strcspn(line, " ");
    while (name > line && name[-1] != '/')
        name--;
    if (text_starts_with(name, process->id.comm))
        text_copy(text, size, name + strlen(process->id.comm));
    else
        text_format(text, size, "%s%s", *line ? " " : "", line);
}
