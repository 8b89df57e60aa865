#include "perfdata/encode.h"

#include <limits.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "base/text.h"
#include "symbolize/kernel.h"

size_t encode_record_begin(struct bytes *out, uint32_t type, uint16_t misc)
{
    size_t start = out->data.count;
    bytes_add(out, &(struct perf_event_header){type, misc, 0}, sizeof(struct perf_event_header));
    return start;
}

void encode_record_end(struct bytes *out, size_t start)
{
    uint16_t size = (uint16_t)(out->data.count - start);
    memcpy(out->data.items + start + offsetof(struct perf_event_header, size), &size, sizeof size);
}

size_t encode_update_begin(struct bytes *out, uint64_t type)
{
    size_t start = encode_record_begin(out, RECORD_EVENT_UPDATE, 0);
    bytes_add(out, (uint64_t[]){type, 1}, 2 * sizeof type);
    return start;
}

void encode_part(struct bytes *out, uint64_t run_id, uint64_t number)
{
    size_t start = encode_update_begin(out, UPDATE_PART);
    bytes_add_u64(out, run_id);
    bytes_add_u64(out, number);
    encode_record_end(out, start);
}

static void add_pair(struct bytes *out, int32_t first, int32_t second)
{
    bytes_add(out, (int32_t[]){first, second}, 2 * sizeof first);
}

void encode_sample(struct bytes *out, uint64_t sample_type, const struct sample *sample)
{
    size_t start = encode_record_begin(out, PERF_RECORD_SAMPLE, sample->flags);
    bytes_add(out, (uint64_t[]){sample->event + 1U, sample->ip}, 2 * sizeof(uint64_t));
    add_pair(out, sample->pid, sample->tid);
    bytes_add_u64(out, sample->time);
    if (sample_type & PERF_SAMPLE_ADDR)
        bytes_add_u64(out, sample->address);
    bytes_add_u64(out, sample->cpu);
    if (sample_type & PERF_SAMPLE_PERIOD)
        bytes_add_u64(out, sample->period);
    if (sample_type & PERF_SAMPLE_CALLCHAIN) {
        size_t length = sample->chain_length;
        length -= length && chain_word_ends(sample->chain[length - 1]);
        bytes_add_u64(out, length);
        bytes_add(out, sample->chain, length * sizeof *sample->chain);
    }
    if (sample_type & PERF_SAMPLE_RAW)
        bytes_add(out, sample->raw, sizeof *sample->raw + *sample->raw);
    if (sample_type & PERF_SAMPLE_BRANCH_STACK) {
        bytes_add_u64(out, sample->branch_count);
        bytes_add(out, sample->branches, sample->branch_count * sizeof *sample->branches);
    }
    if (sample_type & PERF_SAMPLE_WEIGHT)
        bytes_add_u64(out, sample->latency);
    if (sample_type & PERF_SAMPLE_DATA_SRC)
        bytes_add_u64(out, sample->source);
    encode_record_end(out, start);
}

static void end_with_trailer(struct bytes *out, size_t start, const struct meta *meta,
                             uint16_t event)
{
    add_pair(out, meta->pid, meta->tid);
    bytes_add_u64(out, meta->time);
    bytes_add_u64(out, meta->cpu);
    bytes_add_u64(out, event + 1U);
    encode_record_end(out, start);
}

static size_t begin_mapping(struct bytes *out, const struct meta *meta)
{
    bool kernel = meta->identity.kind >= MODULE_KERNEL;
    bool data = meta->kind == META_DATA_MAP;
    size_t start = encode_record_begin(out, kernel ? PERF_RECORD_MMAP : PERF_RECORD_MMAP2,
                                       kernel ? PERF_RECORD_MISC_KERNEL
                                       : data ? PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_DATA
                                              : PERF_RECORD_MISC_USER);
    add_pair(out, meta->pid, meta->tid);
    bytes_add(out, (uint64_t[]){meta->start, meta->size, meta->offset}, 3 * sizeof(uint64_t));
    if (!kernel) {
        bytes_add_u32(out, major(meta->identity.device));
        bytes_add_u32(out, minor(meta->identity.device));
        bytes_add_u64(out, meta->identity.inode);
        bytes_add_u64(out, meta->generation);
        add_pair(out, PROT_READ | (data ? PROT_WRITE : PROT_EXEC), MAP_PRIVATE);
    }
    char path[PATH_MAX]; /* as its build id is filed */
    text_copy_span(path, sizeof path, meta->text, module_path_length(meta->text));
    if (meta->identity.kind == MODULE_JIT && module_kind_of_path(path, false) != MODULE_JIT)
        text_copy(path, sizeof path, "//anon"); /* so that perf reads its map too */
    bytes_add_padded(out, path);
    return start;
}

static size_t begin_kernel_symbol(struct bytes *out, const struct meta *meta)
{
    size_t start = encode_record_begin(out, PERF_RECORD_KSYMBOL, 0);
    uint16_t flags = meta->kind == META_MAP ? 0 : PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
    bytes_add_u64(out, meta->start);
    bytes_add_u32(out, meta->size);
    bytes_add(out, (uint16_t[]){PERF_RECORD_KSYMBOL_TYPE_BPF, flags}, 2 * sizeof flags);
    bytes_add_padded(out, meta->text);
    return start;
}

void encode_meta(struct bytes *out, const struct meta *meta)
{
    size_t start;
    if (meta->identity.kind == MODULE_KERNEL_SYMBOL) {
        start = begin_kernel_symbol(out, meta);
    } else if (meta->kind == META_MAP || meta->kind == META_DATA_MAP) {
        start = begin_mapping(out, meta);
    } else if (meta->kind == META_SWITCH) {
        start = encode_record_begin(out, PERF_RECORD_SWITCH, meta->flags);
    } else if (meta->kind == META_NAME || meta->kind == META_EXEC) {
        start = encode_record_begin(out, PERF_RECORD_COMM,
                                    meta->kind == META_EXEC ? PERF_RECORD_MISC_COMM_EXEC : 0);
        add_pair(out, meta->pid, meta->tid);
        bytes_add_padded(out, meta->text);
    } else {
        start = encode_record_begin(
            out, meta->kind == META_FORK ? PERF_RECORD_FORK : PERF_RECORD_EXIT, 0);
        add_pair(out, meta->pid, meta->parent_pid);
        add_pair(out, meta->tid, meta->parent_tid);
        bytes_add_u64(out, meta->time);
    }
    end_with_trailer(out, start, meta, 0);
}

static void add_kernel_object(void *out, const char *name, uint64_t start, uint64_t size)
{
    encode_meta(out, &(struct meta){.kind = META_MAP,
                                    .pid = -1,
                                    .start = start,
                                    .size = size,
                                    .identity.kind = MODULE_KERNEL_OBJECT,
                                    .text = name});
}

void encode_kernel(struct bytes *out)
{
    /* Arm kernels lack _text. Where addresses are hidden, perf takes zeros for "everywhere". */
    uint64_t start = kernel_symbol_address("_text");
    const char *name = start ? "[kernel.kallsyms]_text" : "[kernel.kallsyms]_stext";
    start = start ? start : kernel_symbol_address("_stext");
    struct meta meta = {.kind = META_MAP, .pid = -1, .start = start, .offset = start, .text = name};
    meta.identity.kind = MODULE_KERNEL;
    meta.size = kernel_each_object(start, add_kernel_object, out);
    encode_meta(out, &meta);
    encode_meta(out, &EXITING_TASK_NAME);
}

void encode_event_name(struct bytes *out, uint16_t event, const char *name)
{
    size_t start = encode_record_begin(out, RECORD_EVENT_UPDATE, 0);
    bytes_add_u64(out, EVENT_UPDATE_NAME);
    bytes_add_u64(out, event + 1U);
    bytes_add_padded(out, name);
    encode_record_end(out, start);
}

void encode_lost(struct bytes *out, uint16_t event, uint64_t count)
{
    size_t start = encode_record_begin(out, PERF_RECORD_LOST_SAMPLES, 0);
    bytes_add_u64(out, count);
    end_with_trailer(out, start, &(struct meta){.text = ""}, event);
}

void encode_turns(struct bytes *out, uint16_t event, uint64_t value, struct turns turns)
{
    size_t start = encode_record_begin(out, PERF_RECORD_READ, 0);
    add_pair(out, 0, 0);
    bytes_add(out, (uint64_t[]){value, turns.enabled_ns, turns.running_ns, event + 1U},
              4 * sizeof value);
    end_with_trailer(out, start, &(struct meta){.text = ""}, event);
}

void encode_build_id(struct bytes *out, const char *path, bool kernel, const struct build_id *id)
{
    uint16_t mode = kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    struct perf_build_id_entry entry = {.header = {RECORD_BUILD_ID, mode | BUILD_ID_HAS_SIZE, 0},
                                        .pid = -1,
                                        .size = (uint8_t)id->size};
    size_t start = out->data.count;
    memcpy(entry.bytes, id->bytes, sizeof entry.bytes);
    bytes_add(out, &entry, sizeof entry);
    bytes_add_padded(out, path);
    ARRAY_EXTEND(out->data, out->data.count + (start - out->data.count) % 8);
    encode_record_end(out, start);
}
