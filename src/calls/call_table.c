#include "calls/call_table.h"

#include <errno.h>
#include <math.h>
#include <sys/syscall.h>

#include "base/text.h"

uint64_t call_row_percentile_ns(const struct call_row *row, double percent)
{
    uint64_t rank = (uint64_t)ceil((double)row->timed * percent / 100 - 1e-9);
    uint64_t seen = row->buckets[0];
    uint32_t bucket = 0;
    while (bucket + 1 < CALL_BUCKETS && (seen < rank || !seen))
        seen += row->buckets[++bucket];
    return MIN((call_bucket_ns(bucket) + call_bucket_ns(bucket + 1)) / 2, row->longest_ns);
}

void call_row_add_code(struct call_row *row, struct call_code code)
{
    for (struct call_code *at = row->codes; at < row->codes + CALL_MOST_CODES; at++) {
        if (code.count > at->count) {
            struct call_code displaced = *at;
            *at = code;
            code = displaced;
        }
    }
}

/* The build lists the names that the system's headers have. */
struct call_text error_code_name(int code)
{
    enum { FIRST_RESTART = 512, LAST_RESTART = 516 };
    static const char *const names[] = {
#define NAMED(name) [name] = #name,
#include "error_names.h"
#undef NAMED
    };
    struct call_text name = {"ERESTART"}; /* the kernel's own, for a call that a signal cut short */
    if ((size_t)code < COUNT_OF(names) && names[code])
        text_copy(name.text, sizeof name.text, names[code]);
    else if (code < FIRST_RESTART || code > LAST_RESTART)
        text_format(name.text, sizeof name.text, "%d", code);
    return name;
}

static const char *const system_call_names[CALL_SYSTEM_SLOTS] = {
#define NAMED(name) [SYS_##name] = #name,
#define NUMBERED(number, name) [CALL_NUMBERS + (number)] = #name,
#include "call_names.h"
#include "call_names_32.h"
#undef NAMED
#undef NUMBERED
};

uint32_t system_call_slot_of_32_bits(uint32_t number)
{
    const char *name = system_call_names[CALL_NUMBERS + number];
    for (uint32_t slot = 0; name && slot < CALL_NUMBERS; slot++)
        if (system_call_names[slot] && text_equal(system_call_names[slot], name))
            return slot;
    return CALL_NUMBERS + number;
}

struct call_text system_call_name(uint32_t slot)
{
    struct call_text name = {"[unknown]"};
    if (system_call_names[slot])
        text_copy(name.text, sizeof name.text, system_call_names[slot]);
    else if (slot % CALL_NUMBERS < CALL_NUMBERS - 1)
        text_format(name.text, sizeof name.text, "syscall%s_%u", slot < CALL_NUMBERS ? "" : "32",
                    slot % CALL_NUMBERS);
    return name;
}

struct call_text call_row_codes(const struct call_row *row)
{
    struct call_text codes = {""};
    for (size_t i = 0; i < CALL_MOST_CODES && row->codes[i].count; i++)
        text_append(codes.text, sizeof codes.text, "%s%s %s", i ? ", " : "",
                    error_code_name(row->codes[i].code).text,
                    text_compact((double)row->codes[i].count).text);
    return codes;
}

struct call_text call_counter_text(double value)
{
    struct call_text text = {"-"};
    if (value >= 100)
        text_copy(text.text, sizeof text.text, text_compact(value).text);
    else if (!isnan(value))
        text_format(text.text, sizeof text.text, "%.3g", round(value * 1000) / 1000);
    return text;
}

/* The functions were asked for by name, so they come before the system calls. */
static int longest_first(const void *left, const void *right)
{
    const struct call_row *one = left;
    const struct call_row *other = right;
    return !one->object != !other->object     ? COMPARE(!one->object, !other->object)
           : one->total_ns != other->total_ns ? COMPARE(other->total_ns, one->total_ns)
           : one->count != other->count       ? COMPARE(other->count, one->count)
                                              : COMPARE(one->slot, other->slot);
}

void call_table_sort(struct call_table *table)
{
    ARRAY_SORT(table->rows, longest_first);
}

void call_refusals_add(struct call_refusals *refusals, const char *name, const char *object,
                       const char *reason)
{
    ARRAY_PUSH(refusals->list,
               (struct call_refusal){memory_copy_string(name), memory_copy_string(object),
                                     memory_copy_string(reason)});
}

void call_refusals_free(struct call_refusals *refusals)
{
    ARRAY_EACH(refusal, refusals->list) {
        free(refusal->name);
        free(refusal->object);
        free(refusal->reason);
    }
    ARRAY_FREE(refusals->list);
}

void call_table_free(struct call_table *table)
{
    ARRAY_EACH(row, table->rows) {
        free(row->name);
        free(row->object);
    }
    ARRAY_FREE(table->rows);
    call_refusals_free(&table->refusals);
    notes_free(&table->notes);
}
