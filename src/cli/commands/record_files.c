#include "cli/commands/record_files.h"

#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/show.h"

bool record_files_begin(struct record_files *files, struct session *session, struct error *error)
{
    files->session = session;
    for (uint16_t id = 0; id < (uint16_t)session->profile.events.count; id++)
        perf_writer_add_event(files->writer, session->profile.events.items[id].name,
                              sampler_attr(session->sampler, id));
    if (files->policy.switches)
        perf_writer_mark_parts(files->writer);
    if (!perf_writer_begin(files->writer, &session->catalog, error))
        return false;
    return !files->policy.has_times || !perf_writer_is_piped(files->writer) ||
           fail_usage(error, "a pipe cannot be switched or get the time in its name");
}

bool record_files_install(struct record_files *files, struct error *error)
{
    files->began_ns = clock_now_ns();
    return perf_writer_install(files->writer, error);
}

/* As perf has it, to a hundredth of a second. */
static bool rename_by_time(struct record_files *files, struct error *error)
{
    char path[PATH_MAX];
    do {
        char date[32];
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        strftime(date, sizeof date, "%Y%m%d%H%M%S", localtime_r(&now.tv_sec, &(struct tm){0}));
        text_format(path, sizeof path, "%s.%s%02d", files->path, date,
                    (int)(now.tv_nsec / (10 * (long)NS_PER_MS)));
    } while (access(path, F_OK) == 0);
    if (rename(files->path, path) != 0)
        return fail_system(error, "cannot rename %s to %s", files->path, path);
    ARRAY_PUSH(files->finished, memory_copy_string(path));
    if (files->finished.count > MAX(files->policy.most_files, 1)) {
        if (files->policy.most_files)
            unlink(files->finished.items[0]);
        free(files->finished.items[0]);
        ARRAY_REMOVE(files->finished, 0, 1);
    }
    return true;
}

static bool finish_file(struct record_files *files, struct error *error)
{
    struct session *session = files->session;
    if (!files->policy.without_build_ids)
        symbolizer_each_build_id(session->names.symbolizer, perf_writer_add_build_id,
                                 files->writer);
    runtime_launch_each_map(&session->launch, session->target.command.pid, perf_writer_add_map,
                            files->writer);
    for (uint16_t id = 0; id < (uint16_t)session->profile.events.count; id++) {
        const struct profile_event *event = &session->profile.events.items[id];
        struct reading counted = {event->unscaled_period, event->turns.enabled_ns,
                                  event->turns.running_ns};
        perf_writer_add_totals(files->writer, id, event->lost - files->lost_earlier[id],
                               reading_since(files->counted_earlier[id], counted));
        files->counted_earlier[id] = counted;
        files->lost_earlier[id] = event->lost;
    }
    return perf_writer_finish(files->writer, error) &&
           (!files->policy.has_times || rename_by_time(files, error));
}

static void change_file(void *context)
{
    struct record_files *files = context;
    struct error *error = &files->failure;
    files->has_failed = !finish_file(files, error);
    files->earlier_bytes += perf_writer_bytes(files->writer);
    files->has_failed = files->has_failed ||
                        !perf_writer_begin(files->writer, &files->session->catalog, error) ||
                        !record_files_install(files, error);
}

bool record_files_switch_if_due(struct record_files *files, bool is_asked)
{
    const struct file_policy *policy = &files->policy;
    bool is_due =
        is_asked ||
        (policy->switch_ns &&
         clock_now_ns() + RECORD_BATCH_NS / 2 >= files->began_ns + policy->switch_ns) ||
        (policy->switch_bytes && perf_writer_bytes(files->writer) >= policy->switch_bytes);
    if (!is_due || files->session->state != SESSION_SAMPLING)
        return false;
    sampler_restart_sink(files->session->sampler, change_file, files);
    return !files->has_failed;
}

bool record_files_finish(struct record_files *files, struct error *error)
{
    if (files->has_failed) {
        *error = files->failure;
        return false;
    }
    wait_for_names(files->session);
    return finish_file(files, error);
}

uint64_t record_files_bytes(const struct record_files *files)
{
    return files->earlier_bytes + perf_writer_bytes(files->writer);
}

void record_files_close(struct record_files *files)
{
    perf_writer_destroy(files->writer);
    ARRAY_EACH(path, files->finished)
        free(*path);
    ARRAY_FREE(files->finished);
}
