/* An input that is no file is taken for the inside of one chunk, which no checksum then guards. */
#include <zstd.h>

#include "fuzz.h"

#include "chunk/chunk_file.h"
#include "report/report.h"
#include "session/replay.h"

static int file_of(const uint8_t *data, size_t size)
{
    if (!size || *data != '{')
        return fuzz_file(data, size);
    CLEANUP(memory_stream_free) struct memory_stream file = {0};
    AUTO_FREE char *packed = malloc(ZSTD_compressBound(size));
    chunk_file_begin(memory_stream_open(&file));
    fwrite(packed, 1, ZSTD_compress(packed, ZSTD_compressBound(size), data, size, 1), file.stream);
    const char *text = memory_stream_text(&file);
    return fuzz_file((const uint8_t *)text, file.size);
}

FUZZ
{
    static const char *const keys[] = {"comm,pid,cpu,dso,symbol,srcline",
                                       "wait,waker,symbol,service,pool",
                                       "symbol_daddr,mem,symbol_to,mispredict"};
    const struct symbol_sources sources = {
        .recorded = true, .budget.profile_bytes = (size_t)1 << (size % 2 ? 14 : 26)};
    struct error error;
    CLEANUP(input_file_close)
    struct input_file input = {.name = "input", .file = file_of(data, size)};
    struct session *session = session_create(&sources, &error);
    if (size % 3)
        session->profile.timeline.budget_bytes = (size_t)1 << (size % 3 == 1 ? 10 : 24);
    bool read = input_file_is_saved_profile(&input) && session_replay(session, &input, &error);
    for (size_t i = 0; read && i < COUNT_OF(keys); i++) {
        struct report report = report_of(session, &(struct query){.children = CHILDREN_SHOWN});
        if (!grouping_parse(&report.query.grouping, keys[i], &error))
            abort();
        write_json_report(&report, fuzz_sink());
        if (i)
            continue;
        write_folded_report(&report, fuzz_sink());
        write_saved_profile(&report, fuzz_sink());
        if (size % 3)
            write_html_report(&report, fuzz_sink());
    }
    session_close(session);
    return 0;
}
