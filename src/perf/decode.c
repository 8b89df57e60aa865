#include "perf/decode.h"

#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "base/array.h"
#include "base/text.h"

struct layout layout_of(const struct perf_event_attr *attr)
{
    return (struct layout){.sample_type = attr->sample_type,
                           .read_format = attr->read_format,
                           .branch_type = attr->branch_sample_type,
                           .user_registers = attr->sample_regs_user,
                           .period = attr->sample_period,
                           .has_trailer = attr->sample_id_all,
                           .precise = attr->precise_ip > 0};
}

static inline size_t fields_among(uint64_t present, uint64_t wanted)
{
    return (size_t)__builtin_popcountll(present & wanted);
}

size_t read_format_entry_words(uint64_t read_format)
{
    return 1 + fields_among(read_format, PERF_FORMAT_ID | PERF_FORMAT_LOST);
}

size_t read_format_time_words(uint64_t read_format)
{
    return fields_among(read_format,
                        PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
}

/* Reading past the end gives zeros and sets `overrun`, so that a decoder checks once. */
struct cursor {
    const uint64_t *at, *end;
    bool overrun;
};

static inline struct cursor cursor_over(const struct perf_event_header *record)
{
    const uint64_t *words = (const void *)record;
    return (struct cursor){words + 1, words + MAX(record->size / 8, 1), false};
}

static inline const uint64_t *take_words(struct cursor *cursor, uint64_t count)
{
    const uint64_t *words = cursor->at;
    if (count > (uint64_t)(cursor->end - cursor->at))
        cursor->overrun = true;
    else
        cursor->at += count;
    return words;
}

static inline uint64_t take(struct cursor *cursor)
{
    if (cursor->at < cursor->end)
        return *cursor->at++;
    cursor->overrun = true;
    return 0;
}

static inline void take_pair(struct cursor *cursor, int32_t *first, int32_t *second)
{
    uint64_t word = take(cursor);
    *first = (int32_t)(uint32_t)word;
    *second = (int32_t)(uint32_t)(word >> 32);
}

static const uint64_t *take_counters(struct cursor *cursor, uint64_t format)
{
    const uint64_t *start = cursor->at;
    uint64_t count = format & PERF_FORMAT_GROUP ? take(cursor) : 1;
    take_words(cursor, read_format_time_words(format) +
                           MIN(count, UINT16_MAX) * read_format_entry_words(format));
    return start;
}

static void take_branches(struct cursor *cursor, uint64_t branch_type, struct sample *sample)
{
    enum { HAS_INDEX = 1 << 17, HAS_COUNTERS = 1 << 19 };
    uint64_t count = take(cursor);
    sample->branch_count = MIN(count, UINT16_MAX);
    take_words(cursor, !!(branch_type & HAS_INDEX));
    sample->branches = (const void *)take_words(cursor, sample->branch_count *
                                                            (branch_type & HAS_COUNTERS ? 4 : 3));
    sample->extras |= branch_type & PERF_SAMPLE_BRANCH_CALL_STACK ? HAS_CALLS : HAS_BRANCHES;
}

static void take_user_state(const struct layout *layout, struct cursor *cursor,
                            struct sample *sample)
{
    bool has_stack = layout->sample_type & PERF_SAMPLE_STACK_USER;
    uint64_t abi = layout->sample_type & PERF_SAMPLE_REGS_USER ? take(cursor) : 0;
    const uint64_t *registers =
        take_words(cursor, abi ? fields_among(layout->user_registers, UINT64_MAX) : 0);
    uint64_t room = has_stack ? take(cursor) : 0;
    sample->stack = (const char *)take_words(cursor, room / 8);
    uint64_t filled = room ? take(cursor) : 0;
    sample->stack_size = MIN(filled, room / 8 * 8);
    sample->register_mask = layout->user_registers;
    if (abi == PERF_SAMPLE_REGS_ABI_64 && has_stack)
        sample->registers = registers;
    if (has_stack && !(layout->sample_type & PERF_SAMPLE_CALLCHAIN))
        sample->extras |= HAS_STACK_TOP;
}

static void take_access(uint64_t type, struct cursor *cursor, struct sample *sample)
{
    if (type & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT)) {
        /* The upper half of the structure has other latencies than that of the load. */
        sample->latency = take(cursor) & (type & PERF_SAMPLE_WEIGHT ? UINT64_MAX : UINT32_MAX);
        sample->extras |= HAS_LATENCY;
    }
    if (type & PERF_SAMPLE_DATA_SRC) {
        sample->source = take(cursor);
        sample->extras |= HAS_SOURCE;
    }
}

bool decode_any_sample(const struct layout *layout, const struct perf_event_header *record,
                       struct sample *sample)
{
    struct cursor cursor = cursor_over(record);
    uint64_t type = layout->sample_type;
    sample->flags = record->misc;
    sample->part = PART_WHOLE;
    sample->mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    sample->precise = layout->precise || record->misc & PERF_RECORD_MISC_EXACT_IP;
    sample->id = type & PERF_SAMPLE_IDENTIFIER ? take(&cursor) : 0;
    sample->ip = type & PERF_SAMPLE_IP ? take(&cursor) : 0;
    sample->pid = sample->tid = -1;
    if (type & PERF_SAMPLE_TID)
        take_pair(&cursor, &sample->pid, &sample->tid);
    sample->time = type & PERF_SAMPLE_TIME ? take(&cursor) : 0;
    sample->address = type & PERF_SAMPLE_ADDR ? take(&cursor) : 0;
    sample->extras = sample->address ? HAS_ADDRESS : 0;
    if (type & PERF_SAMPLE_ID)
        sample->id = take(&cursor);
    if (type & PERF_SAMPLE_STREAM_ID)
        take(&cursor);
    sample->cpu = type & PERF_SAMPLE_CPU ? (uint32_t)take(&cursor) : UINT32_MAX;
    sample->period = type & PERF_SAMPLE_PERIOD ? take(&cursor) : layout->period;
    sample->counters = type & PERF_SAMPLE_READ ? take_counters(&cursor, layout->read_format) : NULL;
    sample->chain_length = type & PERF_SAMPLE_CALLCHAIN ? take(&cursor) : 0;
    sample->chain = take_words(&cursor, sample->chain_length);
    sample->registers = NULL;
    sample->raw = type & PERF_SAMPLE_RAW ? (const void *)cursor.at : NULL;
    if (sample->raw) /* its size takes the first four bytes */
        take_words(&cursor, ((take(&cursor) & UINT32_MAX) + 3) / 8);
    if (type & PERF_SAMPLE_BRANCH_STACK)
        take_branches(&cursor, layout->branch_type, sample);
    take_user_state(layout, &cursor, sample);
    take_access(type, &cursor, sample);
    return !cursor.overrun;
}

static const uint64_t trailer_fields = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                                       PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
                                       PERF_SAMPLE_IDENTIFIER;

/* Reads the sample_id at a record's end, and moves the end to before it. */
static void take_trailer(const struct layout *layout, struct cursor *body, struct meta *meta)
{
    uint64_t type = layout->has_trailer ? layout->sample_type : 0;
    size_t words = fields_among(type, trailer_fields);
    if (words > (size_t)(body->end - body->at)) {
        body->overrun = true;
        return;
    }
    struct cursor trailer = {body->end - words, body->end, false};
    body->end -= words;
    if (type & PERF_SAMPLE_TID)
        take_pair(&trailer, &meta->pid, &meta->tid);
    if (type & PERF_SAMPLE_TIME)
        meta->time = take(&trailer);
    if (type & PERF_SAMPLE_ID)
        meta->id = take(&trailer);
    if (type & PERF_SAMPLE_CPU)
        meta->cpu = (uint16_t)trailer.end[type & PERF_SAMPLE_IDENTIFIER ? -2 : -1];
    if (type & PERF_SAMPLE_IDENTIFIER)
        meta->id = trailer.end[-1];
}

uint64_t decode_event_id(const struct layout *layout, const struct perf_event_header *record)
{
    struct cursor cursor = cursor_over(record);
    uint64_t type = layout->sample_type;
    if (record->type != PERF_RECORD_SAMPLE) {
        if (layout->has_trailer && (type & PERF_SAMPLE_IDENTIFIER))
            return cursor.at < cursor.end ? cursor.end[-1] : 0;
        struct meta meta = {.text = ""};
        take_trailer(layout, &cursor, &meta);
        return meta.id;
    }
    if (!(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
        return 0;
    if (!(type & PERF_SAMPLE_IDENTIFIER))
        take_words(&cursor, fields_among(type, PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                                                   PERF_SAMPLE_ADDR));
    return take(&cursor);
}

static const char *take_text(struct cursor *cursor)
{
    if (memchr(cursor->at, '\0', (size_t)(cursor->end - cursor->at) * 8))
        return (const char *)cursor->at;
    cursor->overrun = true;
    return "";
}

/* Returns whether the mapping is executable. */
static bool take_file_identity(struct cursor *cursor, uint16_t misc, struct meta *meta)
{
    struct module_identity *identity = &meta->identity;
    const uint64_t *words = take_words(cursor, 4);
    if (cursor->overrun)
        return false;
    if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        const uint8_t *bytes = (const void *)words;
        identity->build_id = build_id_from(bytes + 4, bytes[0]);
    } else {
        identity->device = makedev((uint32_t)words[0], (uint32_t)(words[0] >> 32));
        identity->inode = words[1];
        meta->generation = words[2];
    }
    /* Some writers leave the protection zero, and mean code. */
    uint32_t protection = (uint32_t)words[3];
    meta->shared = words[3] >> 32 & MAP_SHARED;
    return !protection || (protection & PROT_EXEC);
}

static bool take_mapping(struct cursor *cursor, const struct perf_event_header *record,
                         struct meta *meta)
{
    uint32_t mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    take_pair(cursor, &meta->pid, &meta->tid);
    meta->start = take(cursor);
    meta->size = take(cursor);
    meta->offset = take(cursor);
    bool code = record->type == PERF_RECORD_MMAP || take_file_identity(cursor, record->misc, meta);
    meta->text = take_text(cursor);
    if (mode != PERF_RECORD_MISC_KERNEL)
        meta->identity.kind = module_kind_of_path(meta->text, meta->shared);
    else if (text_starts_with(meta->text, "[kernel.kallsyms") ||
             text_starts_with(meta->text, "__entry_SYSCALL_64_trampoline"))
        meta->identity.kind = MODULE_KERNEL;
    else
        meta->identity.kind = MODULE_KERNEL_OBJECT;
    if (!code || record->misc & PERF_RECORD_MISC_MMAP_DATA) {
        meta->kind = META_DATA_MAP;
        meta->identity.kind = MODULE_DATA;
        return mode == PERF_RECORD_MISC_USER;
    }
    return mode != PERF_RECORD_MISC_GUEST_KERNEL && mode != PERF_RECORD_MISC_GUEST_USER;
}

static void take_kernel_symbol(struct cursor *cursor, struct meta *meta)
{
    meta->start = take(cursor);
    uint64_t word = take(cursor);
    meta->size = (uint32_t)word;
    meta->kind =
        word >> 48 & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER ? META_UNMAP_KERNEL_SYMBOL : META_MAP;
    meta->identity.kind = MODULE_KERNEL_SYMBOL;
    meta->text = take_text(cursor);
}

bool decode_meta(const struct layout *layout, const struct perf_event_header *record,
                 struct meta *meta)
{
    struct cursor cursor = cursor_over(record);
    *meta = (struct meta){.text = ""};
    take_trailer(layout, &cursor, meta);
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        meta->kind = META_MAP;
        return take_mapping(&cursor, record, meta) && !cursor.overrun;
    case PERF_RECORD_COMM:
        meta->kind = record->misc & PERF_RECORD_MISC_COMM_EXEC ? META_EXEC : META_NAME;
        take_pair(&cursor, &meta->pid, &meta->tid);
        meta->text = take_text(&cursor);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        meta->kind = record->type == PERF_RECORD_FORK ? META_FORK : META_EXIT;
        meta->without_mappings = record->misc & PERF_RECORD_MISC_FORK_EXEC;
        take_pair(&cursor, &meta->pid, &meta->parent_pid);
        take_pair(&cursor, &meta->tid, &meta->parent_tid);
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        meta->kind = META_SWITCH;
        meta->flags = record->misc;
        break;
    case PERF_RECORD_KSYMBOL:
        take_kernel_symbol(&cursor, meta);
        break;
    case PERF_RECORD_LOST:
        meta->id = take(&cursor);
        /* fall through */
    case PERF_RECORD_LOST_SAMPLES:
        meta->kind = META_LOST;
        meta->lost = take(&cursor);
        break;
    case PERF_RECORD_THROTTLE:
        meta->kind = META_THROTTLE;
        take(&cursor);
        meta->id = take(&cursor);
        break;
    default:
        return false;
    }
    return !cursor.overrun;
}

bool decode_deferred(const struct layout *layout, const struct perf_event_header *record,
                     struct deferred_part *part)
{
    struct cursor cursor = cursor_over(record);
    struct meta trailer = {.text = ""};
    take_trailer(layout, &cursor, &trailer);
    part->tid = trailer.tid;
    part->cookie = take(&cursor);
    part->chain_length = take(&cursor);
    part->chain = take_words(&cursor, part->chain_length);
    return !cursor.overrun;
}

const uint64_t *decode_read(const struct layout *layout, const struct perf_event_header *record,
                            int32_t *tid)
{
    struct cursor cursor = cursor_over(record);
    int32_t pid;
    take_pair(&cursor, &pid, tid);
    const uint64_t *counters = take_counters(&cursor, layout->read_format);
    return cursor.overrun ? NULL : counters;
}
