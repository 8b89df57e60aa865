#include "runtime/hotspot/structures.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "symbolize/dwarf/registers.h"

/* For a JVM to fill in its tables, which it does as it is loaded. */
#define PATIENCE_NS (2 * NS_PER_S)

enum { MOST_ROWS = 4096, LAST_WITH_ONE_HEAP = 8 };

/* A field's offset, a variable's address, or with no field the size of a type. */
struct row {
    char type[40], field[40];
    uint64_t value;
};

struct description {
    struct runtime_file *file;
    ARRAY(struct row) rows;
    bool lacks_some;
};

static uint64_t exported(struct description *description, const char *name)
{
    struct runtime_file *file = description->file;
    return process_word(&file->memory, file->bias + runtime_file_symbol(file, name));
}

static void read_fields(struct description *description)
{
    struct process_memory *memory = &description->file->memory;
    uint64_t entry = exported(description, "gHotSpotVMStructs");
    uint64_t stride = exported(description, "gHotSpotVMStructEntryArrayStride");
    uint64_t type = exported(description, "gHotSpotVMStructEntryTypeNameOffset");
    uint64_t field = exported(description, "gHotSpotVMStructEntryFieldNameOffset");
    uint64_t is_static = exported(description, "gHotSpotVMStructEntryIsStaticOffset");
    uint64_t offset = exported(description, "gHotSpotVMStructEntryOffsetOffset");
    uint64_t address = exported(description, "gHotSpotVMStructEntryAddressOffset");
    for (struct row row; stride && description->rows.count < MOST_ROWS; entry += stride) {
        if (!process_string(memory, process_word(memory, entry + type), row.type,
                            sizeof row.type) ||
            !process_string(memory, process_word(memory, entry + field), row.field,
                            sizeof row.field))
            return;
        row.value = process_number(memory, entry + is_static, 4)
                        ? process_word(memory, entry + address) - description->file->bias
                        : process_word(memory, entry + offset);
        ARRAY_PUSH(description->rows, row);
    }
}

static void read_sizes(struct description *description)
{
    struct process_memory *memory = &description->file->memory;
    uint64_t entry = exported(description, "gHotSpotVMTypes");
    uint64_t stride = exported(description, "gHotSpotVMTypeEntryArrayStride");
    uint64_t type = exported(description, "gHotSpotVMTypeEntryTypeNameOffset");
    uint64_t size = exported(description, "gHotSpotVMTypeEntrySizeOffset");
    for (struct row row = {0}; stride && description->rows.count < MOST_ROWS; entry += stride) {
        if (!process_string(memory, process_word(memory, entry + type), row.type, sizeof row.type))
            return;
        row.value = process_word(memory, entry + size);
        ARRAY_PUSH(description->rows, row);
    }
}

/* Both are lists with commas, as fields move to other classes and get other names. */
static const struct row *find(const struct description *description, const char *types,
                              const char *fields)
{
    ARRAY_EACH(row, description->rows) {
        if (text_list_has(types, row->type) &&
            (*fields ? text_list_has(fields, row->field) : !row->field[0]))
            return row;
    }
    return NULL;
}

static uint64_t value_of(struct description *description, const char *types, const char *fields)
{
    const struct row *row = find(description, types, fields);
    description->lacks_some |= !row;
    return row ? row->value : 0;
}

static uint16_t need(struct description *description, const char *types, const char *fields)
{
    return (uint16_t)value_of(description, types, fields);
}

static uint16_t maybe(const struct description *description, const char *types, const char *fields)
{
    const struct row *row = find(description, types, fields);
    return row ? (uint16_t)row->value : 0;
}

static void describe_code(struct description *all, struct hotspot_layout *layout)
{
    uint16_t space = need(all, "CodeHeap", "_memory");
    uint16_t low = need(all, "VirtualSpace", "_low");
    layout->array_length = need(all, "GrowableArrayBase,GenericGrowableArray", "_len");
    layout->array_items = need(all, "GrowableArray<int>", "_data");
    layout->heap_low = (uint16_t)(space + low);
    layout->heap_high = (uint16_t)(space + need(all, "VirtualSpace", "_high"));
    layout->heap_segments = (uint16_t)(need(all, "CodeHeap", "_segmap") + low);
    layout->heap_shift = need(all, "CodeHeap", "_log2_segment_size");
    layout->block_bytes = need(all, "HeapBlock", "");
    layout->queue_start = need(all, "StubQueue", "_stub_buffer");
    layout->queue_limit = need(all, "StubQueue", "_buffer_limit");
    layout->blob_name = need(all, "CodeBlob", "_name");
    layout->blob_size = need(all, "CodeBlob", "_size");
    layout->blob_header = need(all, "CodeBlob", "_header_size");
    layout->blob_frame_complete = need(all, "CodeBlob", "_frame_complete_offset");
    layout->blob_frame_words = need(all, "CodeBlob", "_frame_size");
    layout->blob_code = need(all, "CodeBlob", "_code_begin,_code_offset");
    layout->code_is_offset = !find(all, "CodeBlob", "_code_begin");
    layout->nmethod_bytes = need(all, "nmethod", "");
    layout->nmethod_id = need(all, "nmethod", "_compile_id");
    layout->nmethod_stubs = need(all, "nmethod", "_stub_offset");
    layout->nmethod_original_pc = need(all, "nmethod", "_orig_pc_offset");
}

static void describe_methods(struct description *all, struct hotspot_layout *layout,
                             struct hotspot_facts *facts)
{
    layout->method_constant = need(all, "Method", "_constMethod");
    layout->constant_pool = need(all, "ConstMethod", "_constants");
    layout->constant_code_size = need(all, "ConstMethod", "_code_size");
    layout->constant_name = need(all, "ConstMethod", "_name_index");
    layout->constant_bytes = need(all, "ConstMethod", "");
    layout->pool_holder = need(all, "ConstantPool", "_pool_holder");
    layout->pool_bytes = need(all, "ConstantPool", "");
    layout->class_name = need(all, "Klass", "_name");
    layout->symbol_hash = need(all, "Symbol", "_identity_hash,_hash_and_refcount");
    layout->symbol_hash =
        (uint16_t)(layout->symbol_hash +
                   (find(all, "Symbol", "_identity_hash") ? 0 : 2)); /* the upper half */
    facts->constant_flags = need(all, "ConstMethod", "_flags,_flags._flags");
    facts->constant_words = need(all, "ConstMethod", "_constMethod_size");
    facts->class_source = maybe(all, "InstanceKlass", "_source_file_name_index");
    facts->pool_source = maybe(all, "ConstantPool", "_source_file_name_index");
    facts->symbol_length = need(all, "Symbol", "_length,_length_and_refcount");
    facts->symbol_length =
        (uint16_t)(facts->symbol_length + (find(all, "Symbol", "_length") ? 0 : 2));
    facts->symbol_text = need(all, "Symbol", "_body");
}

static void describe_threads(struct description *all, struct hotspot_layout *layout)
{
    layout->thread_next = maybe(all, "JavaThread", "_next");
    if (!layout->thread_next) {
        layout->list_length = need(all, "ThreadsList", "_length");
        layout->list_threads = need(all, "ThreadsList", "_threads");
    }
    layout->thread_anchor = need(all, "JavaThread", "_anchor");
    layout->thread_state = need(all, "JavaThread", "_thread_state");
    layout->thread_stack_base = need(all, "JavaThread,Thread", "_stack_base");
    layout->thread_stack_size = need(all, "JavaThread,Thread", "_stack_size");
    layout->wrapper_anchor = need(all, "JavaCallWrapper", "_anchor");
    all->lacks_some |= need(all, "JavaFrameAnchor", "_last_Java_pc") != 8 ||
                       need(all, "JavaFrameAnchor", "_last_Java_fp") != 16;
}

static void describe_scopes(struct description *all, struct hotspot_facts *facts)
{
    facts->nmethod_method = need(all, "nmethod,CompiledMethod", "_method");
    facts->nmethod_immutable = maybe(all, "nmethod", "_immutable_data");
    facts->nmethod_points = need(all, "nmethod", "_scopes_pcs_offset");
    facts->nmethod_points_end = need(
        all, "nmethod", facts->nmethod_immutable ? "_scopes_data_offset" : "_dependencies_offset");
    facts->nmethod_scopes =
        need(all, "nmethod,CompiledMethod",
             facts->nmethod_immutable ? "_scopes_data_offset" : "_scopes_data_begin");
    facts->blob_mutable = maybe(all, "CodeBlob", "_mutable_data");
    if (facts->blob_mutable)
        facts->blob_relocations = need(all, "CodeBlob", "_relocation_size");
    else
        facts->nmethod_metadata = need(all, "nmethod", "_metadata_offset");
    facts->blob_data = need(all, "CodeBlob", "_data_offset");
    facts->block_used = need(all, "HeapBlock::Header", "_used");
    facts->nmethod_state = need(all, "nmethod", "_state");
    facts->point_bytes = need(all, "PcDesc", "");
    facts->point_offset = need(all, "PcDesc", "_pc_offset");
    facts->point_scope = need(all, "PcDesc", "_scope_decode_offset");
    facts->heap_variable = value_of(all, "Universe", "_collectedHeap");
    facts->heap_collections = need(all, "CollectedHeap", "_total_collections");
}

/* Arm's are x22, and x13 or later x19. */
static void choose_registers(unsigned version, struct hotspot_layout *layout)
{
    enum { SAVED_R13 = 2 };
    layout->is_arm = architecture_native()->has_link_register;
    layout->bytecode_register = layout->is_arm ? 22 : SAVED_R13;
    layout->sender_register = !layout->is_arm ? SAVED_R13 : version < 20 ? 13 : 19;
}

/* The description is the process's, and is not trusted. */
static bool fits(const struct hotspot_layout *layout, const struct hotspot_facts *facts)
{
    return layout->nmethod_id && facts->point_bytes &&
           MAX(layout->nmethod_bytes, layout->block_bytes) <= HOTSPOT_BLOB_BYTES &&
           facts->block_used < layout->block_bytes &&
           MAX(MAX(layout->nmethod_id, layout->blob_header) + 4, facts->nmethod_state + 1) <=
               layout->nmethod_bytes;
}

static bool is_known(unsigned version)
{
    return version >= HOTSPOT_OLDEST_VERSION && version <= HOTSPOT_NEWEST_VERSION;
}

static void describe(struct description *all, struct interpreter *interpreter)
{
    struct hotspot_layout layout = {0};
    struct hotspot_facts facts = {0};
    uint64_t version = value_of(all, "Abstract_VM_Version", "_vm_major_version");
    uint64_t root = interpreter->root = value_of(all, "CodeCache", "_heaps");
    interpreter->version =
        version ? (unsigned)process_number(&all->file->memory, all->file->bias + version, 4) : 0;
    if (find(all, "CodeCache", "_heap"))
        interpreter->version = LAST_WITH_ONE_HEAP; /* which has numbers of its own */
    describe_code(all, &layout);
    describe_methods(all, &layout, &facts);
    describe_threads(all, &layout);
    describe_scopes(all, &facts);
    choose_registers(interpreter->version, &layout);
    layout.interpreter_code = (int32_t)(value_of(all, "AbstractInterpreter", "_code") - root);
    layout.call_stub_return =
        (int32_t)(value_of(all, "StubRoutines", "_call_stub_return_address") - root);
    layout.threads = (int32_t)(value_of(all, "Threads,ThreadsSMRSupport",
                                        layout.thread_next ? "_thread_list" : "_java_thread_list") -
                               root);
    memcpy(interpreter->layout, &layout, sizeof layout);
    memcpy(interpreter->facts, &facts, sizeof facts);
    interpreter->is_readable =
        !all->lacks_some && fits(&layout, &facts) && is_known(interpreter->version);
}

/* Whether to try again, as the library is still being loaded. */
static bool may_be_too_early(struct runtime_file *file, const struct interpreter *interpreter)
{
    bool may_be_known = !interpreter->version || is_known(interpreter->version);
    return !interpreter->is_readable && may_be_known &&
           process_read(&file->memory, file->bias + file->text.address, &(char){0}, 1);
}

bool hotspot_read_file(struct runtime_file *file, struct interpreter *interpreter)
{
    uint64_t deadline_ns = clock_now_ns() + PATIENCE_NS;
    if (!runtime_file_symbol(file, "gHotSpotVMStructs"))
        return false;
    while (file->is_native) {
        struct description description = {.file = file};
        read_fields(&description);
        read_sizes(&description);
        describe(&description, interpreter);
        ARRAY_FREE(description.rows);
        if (!may_be_too_early(file, interpreter) || clock_now_ns() >= deadline_ns)
            break;
        usleep(2000);
        process_memory_refresh(&file->memory);
    }
    return true;
}
