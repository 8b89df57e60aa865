/* The sort keys for the data that a sample touched: by its type, and by its address. */
#include "perf/data_source.h"
#include "query/keys/keys.h"

struct access sample_access(struct profile *profile, struct row_sample sample)
{
    const struct site *site = &profile->store.sites.items[sample.site];
    const struct profile_event *event = &profile->events.items[site->key.event];
    struct frame frame = profile->store.locations.items[site->key.location].key;
    return accesses_find(profile->names->accesses, frame.module, frame.offset, event->skids);
}

KEY_VALUE(type_value)
{
    return string_value(profile, sample_access(profile, sample).type);
}

KEY_VALUE(typeoff_value)
{
    struct access access = sample_access(profile, sample);
    char text[1400];
    text_format(text, sizeof text, "%s +%ju", access.type, (uintmax_t)access.offset);
    if (*access.field)
        text_append(text, sizeof text, " (%s)", access.field);
    return string_value(profile, access.is_known ? text : access.type);
}

static struct caption caption_of_access(struct profile *profile, struct row_sample sample,
                                        uint32_t value)
{
    return (struct caption){.text = pool_string(&profile->names->strings, value),
                            .is_guess = sample_access(profile, sample).is_guess};
}

KEY_CAPTION(type_caption)
{
    return caption_of_access(profile, sample, type_value(profile, sample));
}

KEY_CAPTION(typeoff_caption)
{
    return caption_of_access(profile, sample, typeoff_value(profile, sample));
}

static uint64_t address_of(const struct profile *profile, struct row_sample sample)
{
    return sample_label(profile, sample, LABEL_DATA_ADDRESS);
}

/* NO_ID if the address lay in no mapping. */
static uint32_t variable_of(struct profile *profile, struct row_sample sample)
{
    struct location *location = place_of(profile, sample, LABEL_DATA_PLACE);
    return location ? names_resolve(profile->names, location) : NO_ID;
}

KEY_VALUE(dso_daddr_value)
{
    uint32_t variable = variable_of(profile, sample);
    uint64_t address = address_of(profile, sample);
    return variable != NO_ID ? profile->names->functions.items[variable].key.object
                             : string_value(profile, address >> 63 ? "[kernel]"
                                                     : address     ? "[unknown]"
                                                                   : "[no address]");
}

KEY_VALUE(data_value)
{
    uint32_t variable = variable_of(profile, sample);
    return variable == NO_ID ? dso_daddr_value(profile, sample)
                             : string_value(profile, names_symbol(profile->names, variable));
}

KEY_VALUE(daddr_value)
{
    return address_value(profile, address_of(profile, sample));
}

KEY_VALUE(symbol_daddr_value)
{
    uint32_t variable = variable_of(profile, sample);
    bool is_named = variable != NO_ID && profile->names->functions.items[variable].named;
    return is_named ? data_value(profile, sample) : daddr_value(profile, sample);
}

KEY_CAPTION(dcacheline_caption)
{
    uint32_t text =
        address_value(profile, address_of(profile, sample) / CACHE_LINE_BYTES * CACHE_LINE_BYTES);
    return (struct caption){.text = pool_string(&profile->names->strings, text)};
}

/* Two processes have different data at one address, but for the kernel's. */
KEY_VALUE(dcacheline_value)
{
    char text[48];
    uint64_t address = address_of(profile, sample);
    text_format(text, sizeof text, "%jx %u", (uintmax_t)(address / CACHE_LINE_BYTES),
                address && !(address >> 63)
                    ? profile->store.tasks.items[sample.task].key.process_serial
                    : 0);
    return string_value(profile, text);
}

KEY_VALUE(mem_value)
{
    return string_value(
        profile, data_level_name(
                     data_source_unpack(sample_label(profile, sample, LABEL_DATA_SOURCE)).level));
}
