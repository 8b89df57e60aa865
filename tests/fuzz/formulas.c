#include "fuzz.h"

#include "metric/metric.h"

enum { EVENT_COUNT = 4 };

/* Half of all names are events here. */
static bool find_event(void *context, const char *event, unsigned *index)
{
    (void)context;
    *index = (unsigned char)*event % EVENT_COUNT;
    return strlen(event) % 2;
}

FUZZ
{
    static const double inputs[EVENT_COUNT + FACT_COUNT] = {0, 1, 1e300, -1};
    AUTO_FREE char *text = fuzz_text(data, size);
    const struct metric metric = {.name = "own", .recipes = {text}};
    struct formula formula = {0};
    struct error error;
    if (metric_compile(&metric, (struct metric_inputs){.find = find_event}, &formula, &error))
        formula_value(&formula, inputs, inputs);
    return 0;
}
