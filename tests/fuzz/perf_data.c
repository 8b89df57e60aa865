#include "fuzz.h"

#include "perfdata/reader.h"
#include "report/report.h"

FUZZ
{
    /* Reading symbols would only slow it down. */
    const struct symbol_sources sources = {.purpose = PURPOSE_BUILD_IDS, .recorded = true};
    struct error error;
    CLEANUP(input_file_close)
    struct input_file input = {.name = "input", .file = fuzz_file(data, size)};
    struct session *session = session_create(&sources, (size_t)1 << (size % 2 ? 14 : 26), &error);
    if (recording_read(session, &input, &error)) {
        struct report report = {.session = session, .only_event = -1};
        report.query.children = CHILDREN_SHOWN;
        grouping_parse(&report.query.grouping, "comm,pid,cpu,dso,symbol", &error);
        report_format_named("json", &error)->write(&report, fuzz_sink());
        report_format_named("folded", &error)->write(&report, fuzz_sink());
    }
    session_close(session);
    return 0;
}
