/* keep_all COMMAND...: samples it once, and leaves in this folder the run's perf.data, and its live
 * profile in every format. */
#include "base/text.h"
#include "perfdata/writer.h"
#include "report/report.h"

static struct error error;

static void must(bool done)
{
    if (done)
        return;
    fprintf(stderr, "keep_all: %s\n", error.cause);
    exit(1);
}

static void write_every_format(struct session *session)
{
    struct report report =
        report_of(session, &(struct query){.grouping = {{SORT_COMM, SORT_DSO, SORT_SYMBOL}, 3},
                                           .children = CHILDREN_SHOWN});
    const struct format *first = format_after(NULL);
    const struct format *format = first;
    do {
        char path[64];
        text_format(path, sizeof path, "live%s", format->extension);
        AUTO_FCLOSE FILE *out = fopen(path, "w");
        report_ask_for_lines(&report, format);
        names_wait(&session->names);
        format->profile.write(&report, out);
    } while ((format = format_after(format)) != first);
}

int main(int argc, char **argv)
{
    (void)argc;
    struct command_setup command = command_default_setup(argv + 1);
    struct perf_writer *writer = perf_writer_create("perf.data", argv, 0);
    struct session_request request = {.target.command = &command,
                                      .events = "cpu-clock,page-faults",
                                      .sampling = {.stacks = STACKS_FRAME_POINTERS,
                                                   .memory_bytes = 256 << 20,
                                                   .batch_interval_ns = 250 * NS_PER_MS,
                                                   .sink = perf_writer_sink(writer)},
                                      .keeps_timeline = true};
    struct session *session = session_open(&request, &error);
    must(session);
    for (uint16_t id = 0; id < (uint16_t)session->profile.events.count; id++)
        perf_writer_add_event(writer, session->profile.events.items[id].name,
                              sampler_attr(session->sampler, id));
    must(perf_writer_begin(writer, &session->catalog, &error) && session_start(session, &error) &&
         perf_writer_install(writer, &error));
    while (session->state == SESSION_SAMPLING) {
        struct pollfd watched[SESSION_DESCRIPTORS];
        session_watch(session, watched);
        poll(watched, COUNT_OF(watched), -1);
        session_update(session);
    }
    names_wait(&session->names);
    must(perf_writer_finish(writer, &error));
    write_every_format(session);
    session_close(session);
    perf_writer_destroy(writer);
    return 0;
}
