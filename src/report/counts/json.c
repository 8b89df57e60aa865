/* Counts as a JSON document, with their metrics. */
#include "report/counts/counts.h"
#include "report/json_values.h"

/* An interval is one line, so that a reader can follow them as they come. */
void write_counts_json(const struct derived *derived, const struct counts_style *style, FILE *out)
{
    json_t *document = derived_to_json(derived);
    (void)style;
    if (isnan(derived->counts->time_s)) {
        json_write_document(document, out);
    } else {
        json_write(document, out);
        fputc('\n', out);
    }
}
