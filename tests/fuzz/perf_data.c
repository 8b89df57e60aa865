#include "fuzz.h"

#include "report/report.h"
#include "session/replay.h"

FUZZ
{
    /* Reading symbols would only slow it down. */
    const struct symbol_sources sources = {
        .purpose = PURPOSE_BUILD_IDS,
        .recorded = true,
        .budget = {.profile_bytes = (size_t)1 << (size % 2 ? 14 : 26), .histogram_bytes = 1 << 26}};
    struct error error;
    CLEANUP(input_file_close)
    struct input_file input = {.name = "input", .file = fuzz_file(data, size)};
    struct session *session = session_create(&sources, &error);
    if (size % 3) {
        session->profile.timeline.budget_bytes = (size_t)1 << (size % 3 == 1 ? 10 : 24);
        session->details = (struct sample_details){true, size % 5 == 0, .addresses = size % 7};
        session->profile.by_wall_time = session->details.running;
    }
    if (session_replay(session, &input, &error)) {
        struct report report = report_of(session, &(struct query){.children = CHILDREN_SHOWN});
        grouping_parse(&report.query.grouping, "comm,pid,cpu,dso,symbol,time", &error);
        write_json_report(&report, fuzz_sink());
        write_folded_report(&report, fuzz_sink());
        if (size % 3 && size < 4096)
            write_html_report(&report, fuzz_sink());
    }
    session_close(session);
    return 0;
}
