/* Writes the regions as counts: a part for each, and the outermost ones' sum as the total. */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "lib/facts.h"
#include "lib/regions.h"
#include "report/counts/counts.h"
#include "tasks/launcher.h"

struct writing {
    const struct region_log *log;
    struct region_thread *locked;
    struct counts counts;
    struct derived derived;
    struct count_tally *totals;
    struct output output;
};

static void add_children(struct writing *own, const struct region *parent, int depth, bool in_total)
{
    const struct plan *plan = &own->log->model->plan;
    for (const struct region *region = parent->first_child; region; region = region->next) {
        uint64_t began_ns = region->began_ns - own->log->began_ns;
        struct counts_part part = {.tid = own->locked->tid,
                                   .pid = getpid(),
                                   .depth = depth,
                                   .calls = (double)region->calls,
                                   .elapsed_s = seconds_from_ns(region->elapsed_ns),
                                   .begin_s = own->log->traces ? seconds_from_ns(began_ns) : NAN,
                                   .own = counts_row_from(&own->counts, plan, region->tallies)};
        text_copy(part.comm, sizeof part.comm, own->locked->comm);
        text_copy(part.region, sizeof part.region, region->name);
        ARRAY_PUSH(own->counts.parts, part);
        for (size_t i = 0; !in_total && i < plan->events.count; i++)
            tally_add(&own->totals[i], &region->tallies[i]);
        add_children(own, region, depth + 1, in_total || region->calls);
    }
}

static void add_threads(struct writing *own)
{
    uint64_t untraced = 0;
    for (struct region_thread *thread = own->log->first; thread; thread = thread->next) {
        pthread_mutex_lock(&thread->lock);
        own->locked = thread;
        add_children(own, thread->root, 0, false);
        untraced += thread->untraced;
        if (thread->inner != thread->root)
            notes_set(&own->counts.notes, "open",
                      "the region '%s' was still open, and that call is left out",
                      thread->inner->name);
        own->locked = NULL;
        pthread_mutex_unlock(&thread->lock);
    }
    if (untraced)
        notes_set(&own->counts.notes, "untraced",
                  "%s executions were too deep, or beyond the length of a trace",
                  text_grouped(untraced).text);
}

static void make_folders(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0777);
    }
}

static bool write_file(void *context, struct error *error)
{
    struct writing *own = context;
    struct counts *counts = &own->counts;
    const struct plan *plan = &own->log->model->plan;
    char pattern[PATH_MAX];
    char path[PATH_MAX];
    counts_describe(counts, plan, facts_machine());
    counts_take_rank(counts);
    text_format(counts->target, sizeof counts->target, "regions of %s (%d)",
                program_invocation_short_name, getpid());
    counts->split = SPLIT_REGION;
    if (own->log->problem[0])
        notes_set(&counts->notes, "setting", "%s", own->log->problem);
    counts->elapsed_s = seconds_from_ns(clock_now_ns() - own->log->began_ns);
    own->totals = memory_zeroed(plan->events.count, sizeof *own->totals);
    add_threads(own);
    counts->totals = counts_row_from(counts, plan, own->totals);

    /* It is too late to refuse a name that ranks would share. */
    text_format(pattern, sizeof pattern, "%s%s", own->log->output,
                launcher_check_pattern(own->log->output, error) ? "" : ".%r");
    launcher_expand(pattern, path, sizeof path);
    make_folders(path);
    if (!output_open(&own->output, path, error))
        return false;
    derived_open(&own->derived, counts, (struct metric_choice){0});
    write_counts_json(&own->derived, NULL, own->output.stream);
    return output_commit(&own->output, error);
}

int region_log_write(const struct region_log *log)
{
    struct writing own = {.log = log};
    counts_init(&own.counts);
    int status = guarded(write_file, &own);
    if (own.locked)
        pthread_mutex_unlock(&own.locked->lock);
    output_discard(&own.output);
    derived_close(&own.derived);
    counts_free(&own.counts);
    free(own.totals);
    return status == PMUTOP_NO_EVENT ? PMUTOP_SYSTEM : status;
}
