#include "query/baseline.h"

void baseline_cut_clone_suffix(char *symbol)
{
    static const char *const marks[] = {".isra.",     ".constprop.", ".part.",
                                        ".lto_priv.", ".llvm.",      ".cold."};
    size_t length = strlen(symbol);
    if (length > strlen(".cold") && strcmp(symbol + length - strlen(".cold"), ".cold") == 0)
        symbol[length - strlen(".cold")] = '\0';
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        char *at = strstr(symbol, marks[i]);
        const char *number = at ? at + strlen(marks[i]) : "";
        if (at != symbol && at && *number >= '0' && *number <= '9')
            *at = '\0';
    }
}

/* The caller frees it. */
static char *key_of(const struct baseline *baseline, struct profile *profile, const struct row *row,
                    size_t *size)
{
    ARRAY(char) key = {0};
    for (size_t i = 0; i < baseline->grouping.count; i++) {
        struct caption label = sample_caption(profile, row->sample, baseline->grouping.keys[i]);
        label.numeric &= !baseline->across_runs || !label.text;
        if (baseline->across_runs && baseline->grouping.keys[i] == SORT_SYMBOL)
            label.text =
                namesakes_symbol(baseline->across_runs, profile->names, row->sample.function);
        label.is_guess = false;
        AUTO_FREE char *text = caption_text(label);
        if (baseline->grouping.keys[i] == SORT_SYMBOL)
            baseline_cut_clone_suffix(text);
        ARRAY_APPEND(key, text, strlen(text) + 1);
    }
    const struct function *function =
        !baseline->across_runs && grouping_has(&baseline->grouping, SORT_SYMBOL)
            ? &profile->names->functions.items[row->sample.function]
            : NULL;
    if (function && function->module && function->module->identity.kind == MODULE_FUNCTION)
        ARRAY_APPEND(key, (const char *)&function->key.start, sizeof function->key.start);
    *size = key.count;
    return key.items;
}

static void add_row(struct baseline *baseline, struct profile *profile, const struct row *row)
{
    size_t size;
    AUTO_FREE char *key = key_of(baseline, profile, row, &size);
    uint32_t id = pool_intern(&baseline->keys, 0, key, size);
    ARRAY_EXTEND(baseline->rows, (size_t)id + 1);
    struct baseline_row *kept = &baseline->rows.items[id];
    const char *label = baseline->keys.entries.items[id].data;
    for (size_t i = 0; i < baseline->grouping.count; i++, label += strlen(label) + 1)
        kept->labels[i] = label;
    for (size_t column = 0; column < baseline->event_count; column++)
        amount_add(&kept->self[column], row->self[column]);
    kept->known_ways |= row->known_ways;
    /* A clone is often called by its original, whose total then has it already. */
    kept->total_period =
        MAX(MAX(kept->total_period, row->total_period), kept->self[baseline->ranked].period);
}

void baseline_take(struct baseline *baseline, struct profile *profile, const struct query *query,
                   const struct result *result, const struct namesakes *across_runs)
{
    *baseline = (struct baseline){.across_runs = across_runs,
                                  .grouping = query->grouping,
                                  .event_count = query->event_count,
                                  .ranked = query->ranked};
    memcpy(baseline->events, query->events, sizeof baseline->events);
    memcpy(baseline->whole, result->whole, sizeof baseline->whole);
    ARRAY_EACH(row, result->all)
        add_row(baseline, profile, row);
}

void baseline_free(struct baseline *baseline)
{
    ARRAY_FREE(baseline->rows);
    pool_free(&baseline->keys);
}

static const struct baseline_row *find(const struct baseline *baseline, const void *key,
                                       size_t size)
{
    uint32_t id = pool_find(&baseline->keys, 0, key, size);
    return id == NO_ID ? NULL : &baseline->rows.items[id];
}

const struct baseline_row *baseline_find(const struct baseline *baseline, struct profile *profile,
                                         const struct row *row)
{
    size_t size;
    AUTO_FREE char *key = key_of(baseline, profile, row, &size);
    return find(baseline, key, size);
}

const struct baseline_row *baseline_counterpart(const struct baseline *baseline,
                                                const struct baseline *other,
                                                const struct baseline_row *row)
{
    const struct pool_entry *key = &other->keys.entries.items[row - other->rows.items];
    return find(baseline, key->data, key->size);
}

int baseline_column(const struct baseline *baseline, uint16_t event)
{
    for (size_t column = 0; column < baseline->event_count; column++)
        if (baseline->events[column] == event)
            return (int)column;
    return -1;
}

double baseline_share(const struct baseline *baseline, const struct baseline_row *row,
                      size_t column)
{
    return row ? percent_of(row->self[column].period, baseline->whole[column].period) : 0;
}
