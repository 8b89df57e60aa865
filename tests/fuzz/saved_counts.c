#include "fuzz.h"

#include "report/counts/page.h"

FUZZ
{
    static const char *const formats[] = {"text", "json", "csv"};
    AUTO_FCLOSE FILE *in = fdopen(fuzz_file(data, size), "r");
    CLEANUP(counts_list_free) struct counts_list saved = {0};
    struct error error;
    if (!counts_read(in, "input", &saved, &error))
        return 0;
    CLEANUP(count_timeline_free) struct count_timeline run = {0};
    ARRAY_EACH(counts, saved.list) {
        if (counts == saved.list.items || count_timeline_continues_with(&run, counts))
            count_timeline_add(&run, counts);
        for (size_t i = 0; i < COUNT_OF(formats); i++)
            counts_write(counts_format_choose(NULL, formats[i], NULL, &error), counts,
                         &(struct counts_style){0}, fuzz_sink());
    }
    write_counts_page(&run, 1, (struct metric_choice){0}, fuzz_sink());
    return 0;
}
