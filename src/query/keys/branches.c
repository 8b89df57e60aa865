/* The sort keys for branches. An entry of a branch record is a sample where it branched from, so
 * the keys for that end are those of any sample. */
#include "profile/inlining.h"
#include "query/keys/keys.h"
#include "sample/kinds/prediction.h"

KEY_VALUE(symbol_to_value)
{
    struct location *target = place_of(profile, sample, LABEL_BRANCH_TARGET);
    return target ? names_resolve(profile->names, target) : text_value(profile, "[overflow]");
}

KEY_CAPTION(symbol_to_caption)
{
    return function_or_text(profile, symbol_to_value(profile, sample));
}

KEY_VALUE(dso_to_value)
{
    uint32_t function = symbol_to_value(profile, sample);
    return function & VALUE_IS_TEXT ? function & ~VALUE_IS_TEXT
                                    : profile->names->functions.items[function].key.object;
}

KEY_VALUE(srcline_to_value)
{
    struct location *target = place_of(profile, sample, LABEL_BRANCH_TARGET);
    uint32_t line = target ? inline_chain_at(profile->names, target).items->line : LINE_UNKNOWN;
    return string_value(profile, line_name(profile->names, line));
}

KEY_VALUE(addr_from_value)
{
    return address_value(profile, sample_label(profile, sample, LABEL_BRANCH_FROM));
}

KEY_VALUE(addr_to_value)
{
    uint64_t target = sample_label(profile, sample, LABEL_BRANCH_TO);
    return !target && sample_label(profile, sample, LABEL_BRANCH_FROM)
               ? string_value(profile, "0x0")
               : address_value(profile, target);
}

KEY_VALUE(mispredict_value)
{
    uint64_t prediction = sample_label(profile, sample, LABEL_PREDICTION);
    bool is_told = profile->events.items[profile->store.sites.items[sample.site].key.event]
                       .tells_mispredictions;
    return string_value(profile, !is_told || prediction == PREDICTION_UNTOLD ? "N/A"
                                 : prediction == PREDICTION_WRONG            ? "Y"
                                                                             : "N");
}

KEY_VALUE(branch_value)
{
    struct names *names = profile->names;
    const struct site *site = &profile->store.sites.items[sample.site];
    struct location *sampled = &profile->store.locations.items[site->key.location];
    struct location branch = {.key = sampled->key};
    uint32_t function = names_resolve(names, sampled);
    const char *reason =
        accesses_find_branch(names->accesses, branch.key.module, &branch.key.offset,
                             profile->events.items[site->key.event].skids);
    const struct symtab *table =
        reason ? NULL : symbolizer_table(names->symbolizer, branch.key.module);
    const struct symbol *symbol =
        table ? symtab_find(table, symtab_address(table, branch.key.offset)) : NULL;
    char text[1400];
    text_format(text, sizeof text, "%.1000s", names_symbol(names, function));
    if (!symbol) {
        text_append(text, sizeof text, " %s", reason ? reason : "[loading]");
        return string_value(profile, text);
    }
    text_append(text, sizeof text, "+0x%jx",
                (uintmax_t)(symtab_address(table, branch.key.offset) - symbol->start));
    uint32_t line = inline_chain_at(names, &branch).items->line;
    if (line > LINE_LOADING)
        text_append(text, sizeof text, " %s", line_name(names, line));
    return string_value(profile, text);
}
