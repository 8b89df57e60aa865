#include "runtime/hotspot/methods.h"

#include "base/clock.h"
#include "base/text.h"
#include "runtime/hotspot/streams.h"
#include "runtime/hotspot/structures.h"
#include "symbolize/dwarf/registers.h"
#include "symbolize/elf/decoder.h"

enum { NAME_BYTES = 512, LINE_TABLE_BYTES = 16384, DEEPEST_INLINING = 128 };
enum { FIRST_TO_AVOID_ZERO = 20, HAS_LINES = 1 };

/* These two are kept only for frames that were read late. */
struct seen_code {
    struct {
        uint64_t address;
        uint32_t mark, process_serial;
    } key;
    uint64_t first_ns;
};

struct watched_heap {
    uint32_t key; /* its process's serial */
    uint32_t collections;
    uint64_t changed_ns; /* when the count was first seen */
};

struct hotspot_methods {
    TABLE(struct seen_code) seen;
    TABLE(struct watched_heap) heaps;
    struct decoder *decoder; /* or NULL */
};

/* One question about a frame. */
struct jvm {
    struct naming *naming;
    struct hotspot_layout layout;
    struct hotspot_facts facts;
};

void *hotspot_methods_open(void)
{
    struct hotspot_methods *methods = memory_zeroed(1, sizeof *methods);
    methods->decoder = decoder_open(architecture_native()->machine, &(struct error){0});
    return methods;
}

void hotspot_methods_close(void *codes)
{
    struct hotspot_methods *methods = codes;
    TABLE_FREE(methods->seen);
    TABLE_FREE(methods->heaps);
    decoder_close(methods->decoder);
    free(methods);
}

size_t hotspot_methods_bytes(const void *codes)
{
    const struct hotspot_methods *methods = codes;
    return TABLE_BYTES(methods->seen) + TABLE_BYTES(methods->heaps);
}

static __u64 number_at(void *context, __u64 address, __u32 size)
{
    const struct jvm *jvm = context;
    return process_number(&jvm->naming->memory, address, size);
}

static struct hotspot_stream stream_at(struct jvm *jvm, uint64_t address, uint8_t *bytes,
                                       size_t size)
{
    bool is_read = process_read(&jvm->naming->memory, address, bytes, size);
    return (struct hotspot_stream){bytes, bytes + (is_read ? size : 0),
                                   jvm->naming->interpreter->version >= FIRST_TO_AVOID_ZERO, false};
}

static bool read_symbol(struct jvm *jvm, uint64_t symbol, char text[NAME_BYTES])
{
    size_t length = number_at(jvm, symbol + jvm->facts.symbol_length, 2);
    length = MIN(length, NAME_BYTES - 1);
    text[length] = '\0';
    return length &&
           process_read(&jvm->naming->memory, symbol + jvm->facts.symbol_text, text, length) &&
           strlen(text) == length;
}

/* A class knows only the name of its file, which by convention lies in its package's folder. */
static void find_source(struct jvm *jvm, const struct hotspot_method *method,
                        const char *class_name, char *path, size_t size)
{
    char name[NAME_BYTES];
    uint64_t index = number_at(jvm,
                               jvm->facts.pool_source ? method->pool + jvm->facts.pool_source
                                                      : method->holder + jvm->facts.class_source,
                               2);
    uint64_t symbol = number_at(jvm, method->pool + jvm->layout.pool_bytes + 8 * index, 8);
    *path = '\0';
    if (index && read_symbol(jvm, symbol, name))
        text_format(path, size, "%.*s%s", (int)(text_base_name(class_name) - class_name),
                    class_name, name);
}

/* The table follows the bytecodes. */
static struct hotspot_lines find_lines(struct jvm *jvm, const struct hotspot_method *method,
                                       uint32_t bytecode)
{
    uint8_t bytes[LINE_TABLE_BYTES];
    uint64_t start = jvm->layout.constant_bytes + method->code_size;
    uint64_t end = 8 * number_at(jvm, method->constant + jvm->facts.constant_words, 4);
    if (!(number_at(jvm, method->constant + jvm->facts.constant_flags, 2) & HAS_LINES) ||
        end <= start)
        return (struct hotspot_lines){0};
    return hotspot_find_lines(
        stream_at(jvm, method->constant + start, bytes, MIN(end - start, sizeof bytes)), bytecode);
}

static bool add_method(struct jvm *jvm, const struct hotspot_method *method, uint32_t bytecode)
{
    char class_name[NAME_BYTES];
    char name[NAME_BYTES];
    char whole[2 * NAME_BYTES];
    char path[2 * NAME_BYTES];
    if (!read_symbol(jvm, method->class_name, class_name) || !read_symbol(jvm, method->name, name))
        return false;
    find_source(jvm, method, class_name, path, sizeof path);
    hotspot_tidy_class_name(class_name);
    text_format(whole, sizeof whole, "%s.%s", class_name, name);
    struct hotspot_lines lines = find_lines(jvm, method, bytecode);
    naming_add(jvm->naming, naming_function(jvm->naming, path, whole, lines.first),
               lines.at_bytecode);
    return true;
}

static bool add_method_at(struct jvm *jvm, uint64_t address, uint32_t bytecode)
{
    struct hotspot_method method;
    return hotspot_read_method(number_at, jvm, &jvm->layout, address, &method) &&
           add_method(jvm, &method, bytecode);
}

/* Where an nmethod keeps what it was compiled from. A point is a PcDesc. */
struct debug_tables {
    uint64_t points, point_count, scopes, metadata;
};

static struct debug_tables find_tables(struct jvm *jvm, uint64_t nmethod)
{
    const struct hotspot_facts *facts = &jvm->facts;
    uint64_t apart =
        facts->nmethod_immutable ? number_at(jvm, nmethod + facts->nmethod_immutable, 8) : 0;
    uint64_t first = number_at(jvm, nmethod + facts->nmethod_points, 4);
    uint64_t end = number_at(jvm, nmethod + facts->nmethod_points_end, 4);
    struct debug_tables tables = {
        (facts->nmethod_immutable ? apart : nmethod) + first,
        end > first ? (end - first) / facts->point_bytes : 0,
        apart + number_at(jvm, nmethod + facts->nmethod_scopes, facts->nmethod_immutable ? 4 : 8),
        nmethod};
    if (facts->blob_mutable)
        tables.metadata = number_at(jvm, nmethod + facts->blob_mutable, 8) +
                          number_at(jvm, nmethod + facts->blob_relocations, 4);
    else if (facts->nmethod_immutable)
        tables.metadata += number_at(jvm, nmethod + facts->blob_data, 4) +
                           number_at(jvm, nmethod + facts->nmethod_metadata, 2);
    else
        tables.metadata += number_at(jvm, nmethod + facts->nmethod_metadata, 4);
    return tables;
}

struct point {
    int32_t offset; /* of the end of the instruction that it describes */
    uint32_t scope; /* 0 for none */
};

/* The first at or after an offset. */
static struct point find_point(struct jvm *jvm, const struct debug_tables *tables, int32_t offset)
{
    const struct hotspot_facts *facts = &jvm->facts;
    struct point found = {0};
    for (uint64_t low = 0, high = tables->point_count; low < high;) {
        uint64_t middle = (low + high) / 2;
        uint64_t address = tables->points + middle * facts->point_bytes;
        int32_t at = (int32_t)number_at(jvm, address + facts->point_offset, 4);
        if (at < offset) {
            low = middle + 1;
        } else {
            found = (struct point){at, (uint32_t)number_at(jvm, address + facts->point_scope, 4)};
            high = middle;
        }
    }
    return found;
}

enum { MOST_BRANCHES = 8, MOST_INSTRUCTIONS = 64 };

/* The ways that the code can go from a sampled instruction. */
struct search {
    const struct debug_tables *tables;
    uint64_t code;
    int32_t starts[MOST_BRANCHES];
    size_t start_count, instructions;
};

/* To the point at which one way ends; or to none. */
static struct point follow(struct jvm *jvm, struct search *search, int32_t offset)
{
    const struct hotspot_methods *methods = jvm->naming->codes;
    struct point next = find_point(jvm, search->tables, offset + 1);
    for (struct decoded decoded; offset < next.offset; offset += decoded.size) {
        uint8_t bytes[16];
        uint64_t address = search->code + (uint64_t)offset;
        process_read(&jvm->naming->memory, address, bytes, sizeof bytes);
        if (search->instructions++ >= MOST_INSTRUCTIONS ||
            !decoder_read(methods->decoder, bytes, sizeof bytes, address, &decoded) ||
            decoded.flow == FLOW_RETURN)
            return (struct point){0};
        uint64_t target = decoded.destination - search->code;
        if (decoded.flow == FLOW_JUMP && target < INT32_MAX && search->start_count < MOST_BRANCHES)
            search->starts[search->start_count++] = (int32_t)target;
        if (decoded.flow == FLOW_JUMP && !decoded.is_conditional)
            return (struct point){0};
    }
    return next;
}

/* Only calls and safepoints have points, so an instruction counts for one that can run next. At the
 * end of a loop that is not the next in memory, but a hot loop is laid out close together. */
static struct point find_point_ahead(struct jvm *jvm, const struct debug_tables *tables,
                                     uint64_t code, int32_t offset)
{
    const struct hotspot_methods *methods = jvm->naming->codes;
    struct search search = {tables, code, {offset}, methods->decoder != NULL, 0};
    struct point nearest = {0};
    for (size_t i = 0; i < search.start_count; i++) {
        struct point point = follow(jvm, &search, search.starts[i]);
        if (point.scope && (!nearest.scope || labs((long)point.offset - offset) <
                                                  labs((long)nearest.offset - offset)))
            nearest = point;
    }
    return nearest.scope ? nearest : find_point(jvm, tables, offset + 1);
}

/* A scope has its caller's, a method and a bytecode. They must lead to the method that was
 * compiled. */
static bool add_scopes(struct jvm *jvm, const struct debug_tables *tables, uint32_t scope,
                       uint64_t compiled)
{
    uint64_t method = 0;
    for (int depth = 0; scope && depth < DEEPEST_INLINING; depth++) {
        uint8_t bytes[15];
        struct hotspot_stream stream = stream_at(jvm, tables->scopes + scope, bytes, sizeof bytes);
        scope = hotspot_next_number(&stream);
        uint64_t index = hotspot_next_number(&stream);
        uint32_t after = hotspot_next_number(&stream); /* 0 at the method's entry */
        method = number_at(jvm, tables->metadata + 8 * (index - 1), 8);
        if (!index || stream.has_ended || !add_method_at(jvm, method, after ? after - 1 : 0))
            return false;
    }
    return !scope && method == compiled;
}

/* Once it is dead its bytes stay for a while, but the methods that they point to are other ones. */
static bool is_alive(const struct jvm *jvm, uint64_t nmethod, uint32_t compile_id)
{
    enum { FIRST_DEAD_STATE = 3 };
    int8_t block[2 * HOTSPOT_BLOB_BYTES];
    const int8_t *blob = block + jvm->layout.block_bytes;
    uint16_t header_bytes;
    if (!process_read_now(&jvm->naming->memory, nmethod - jvm->layout.block_bytes, block,
                          (size_t)jvm->layout.block_bytes + jvm->layout.nmethod_bytes))
        return false;
    memcpy(&header_bytes, blob + jvm->layout.blob_header, sizeof header_bytes);
    return block[jvm->facts.block_used] && header_bytes == jvm->layout.nmethod_bytes &&
           blob[jvm->facts.nmethod_state] < FIRST_DEAD_STATE &&
           memcmp(blob + jvm->layout.nmethod_id, &compile_id, sizeof compile_id) == 0;
}

static bool add_compiled(struct jvm *jvm, uint64_t nmethod, const struct runtime_frame *frame)
{
    uint64_t kind = frame->code & HOTSPOT_KIND_MASK;
    uint64_t method = number_at(jvm, nmethod + jvm->facts.nmethod_method, 8);
    uint64_t code = jvm->layout.code_is_offset
                        ? nmethod + number_at(jvm, nmethod + jvm->layout.blob_code, 4)
                        : number_at(jvm, nmethod + jvm->layout.blob_code, 8);
    if (frame->offset < (int16_t)number_at(jvm, nmethod + jvm->layout.blob_frame_complete, 2))
        return add_method_at(jvm, method, 0);
    struct debug_tables tables = find_tables(jvm, nmethod);
    struct point point = kind == HOTSPOT_RUNNING
                             ? find_point_ahead(jvm, &tables, code, frame->offset)
                             : find_point(jvm, &tables, frame->offset);
    if (!point.scope) /* it has none from here on */
        return add_method_at(jvm, method, 0);
    return (kind != HOTSPOT_CALLING || point.offset == frame->offset) &&
           add_scopes(jvm, &tables, point.scope, method);
}

static bool add_interpreted(struct jvm *jvm, uint64_t address, const struct runtime_frame *frame)
{
    struct hotspot_method method;
    return hotspot_read_method(number_at, jvm, &jvm->layout, address, &method) &&
           method.mark == frame->mark && add_method(jvm, &method, (uint32_t)frame->offset);
}

static bool add_stub(struct jvm *jvm, uint64_t blob, const struct runtime_frame *frame)
{
    char name[64];
    uint64_t address = number_at(jvm, blob + jvm->layout.blob_name, 8);
    if ((address & INT32_MAX) != frame->mark ||
        !process_string(&jvm->naming->memory, address, name, sizeof name))
        return false;
    naming_add(jvm->naming, naming_function(jvm->naming, "", name, 0), 0);
    return true;
}

/* A late walk finds what has an address now. Code and classes are freed by collections, so if there
 * has been one, only what was seen before the sample is believed. */
static bool was_there_at_sample(struct jvm *jvm, uint64_t address, uint32_t mark)
{
    const struct naming *naming = jvm->naming;
    struct hotspot_methods *methods = naming->codes;
    uint64_t heap = number_at(jvm, naming->bias + jvm->facts.heap_variable, 8);
    uint32_t collections = 0;
    if (!process_read_now(&naming->memory, heap + jvm->facts.heap_collections, &collections,
                          sizeof collections))
        return false;
    uint32_t id = TABLE_INTERN(methods->heaps, &naming->process_serial);
    struct watched_heap *watched = &methods->heaps.items[id];
    if (watched->collections != collections)
        watched->changed_ns = clock_now_ns();
    watched->collections = collections;

    struct seen_code wanted = {.key = {address, mark, naming->process_serial}};
    id = TABLE_INTERN(methods->seen, &wanted.key);
    struct seen_code *seen = &methods->seen.items[id];
    seen->first_ns = seen->first_ns ? seen->first_ns : clock_now_ns();
    return naming->time_ns >= MIN(seen->first_ns, watched->changed_ns);
}

enum naming_result hotspot_name_frame(struct naming *naming, const struct runtime_frame *frame)
{
    struct jvm jvm = {.naming = naming};
    uint64_t address = frame->code & ~(uint64_t)HOTSPOT_KIND_MASK;
    uint64_t kind = frame->code & HOTSPOT_KIND_MASK;
    memcpy(&jvm.layout, naming->interpreter->layout, sizeof jvm.layout);
    memcpy(&jvm.facts, naming->interpreter->facts, sizeof jvm.facts);
    if (naming->is_late && !was_there_at_sample(&jvm, address, frame->mark))
        return NAMING_FAILED;
    bool is_named = kind == HOTSPOT_STUB          ? add_stub(&jvm, address, frame)
                    : kind == HOTSPOT_INTERPRETED ? add_interpreted(&jvm, address, frame)
                                                  : add_compiled(&jvm, address, frame) &&
                                                        is_alive(&jvm, address, frame->mark);
    return is_named ? NAMING_DONE : NAMING_FAILED;
}
