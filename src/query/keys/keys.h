/* The values and captions of the sort keys that have a subject of their own, for the table in
 * query/sort_keys.c. The reader's thread. */
#pragma once

#include "query/sort_keys.h"

#define KEY_VALUE(name) uint32_t name(struct profile *profile, struct row_sample sample)
#define KEY_CAPTION(name) struct caption name(struct profile *profile, struct row_sample sample)

KEY_VALUE(wait_value);
KEY_VALUE(site_value);
KEY_VALUE(waiter_value);
KEY_VALUE(waker_value);
KEY_VALUE(waker_tid_value);
KEY_CAPTION(wait_caption);
KEY_CAPTION(site_caption);
KEY_CAPTION(waiter_caption);
KEY_CAPTION(waker_caption);
KEY_CAPTION(waker_tid_caption);

KEY_VALUE(type_value);
KEY_VALUE(typeoff_value);
KEY_VALUE(data_value);
KEY_VALUE(symbol_daddr_value);
KEY_VALUE(dso_daddr_value);
KEY_VALUE(dcacheline_value);
KEY_VALUE(daddr_value);
KEY_VALUE(mem_value);
KEY_CAPTION(type_caption);
KEY_CAPTION(typeoff_caption);
KEY_CAPTION(dcacheline_caption);

KEY_VALUE(symbol_to_value);
KEY_VALUE(dso_to_value);
KEY_VALUE(srcline_to_value);
KEY_VALUE(addr_from_value);
KEY_VALUE(addr_to_value);
KEY_VALUE(mispredict_value);
KEY_VALUE(branch_value);
KEY_CAPTION(symbol_to_caption);

static inline uint32_t string_value(struct profile *profile, const char *text)
{
    return pool_intern_string(&profile->names->strings, text);
}

/* For a key whose other values are functions. */
static inline uint32_t text_value(struct profile *profile, const char *text)
{
    return VALUE_IS_TEXT | string_value(profile, text);
}

/* An address of 0 is one that was not sampled, or that the memory budget had no room for. */
static inline uint32_t address_value(struct profile *profile, uint64_t address)
{
    char text[24];
    text_format(text, sizeof text, "0x%jx", (uintmax_t)address);
    return string_value(profile, address ? text : "[unknown]");
}

static inline struct caption function_or_text(struct profile *profile, uint32_t value)
{
    return (struct caption){.text = value & VALUE_IS_TEXT
                                        ? pool_string(&profile->names->strings, value & VALUE_ID)
                                        : names_symbol(profile->names, value & VALUE_ID)};
}

static inline void pin_function_or_text(struct names *names, uint32_t value)
{
    names_pin(names, value & VALUE_IS_TEXT ? PIN_STRING : PIN_FUNCTION, value & VALUE_ID);
}

static inline void pin_string(struct names *names, uint32_t value)
{
    names_pin(names, PIN_STRING, value);
}

/* NULL if the sample lacks that label. */
static inline struct location *place_of(struct profile *profile, struct row_sample sample,
                                        enum label_key key)
{
    struct stack stack = store_label_stack(&profile->store, sample.labels, key);
    return stack.count ? &profile->store.locations.items[stack.locations[0]] : NULL;
}
