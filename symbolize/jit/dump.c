#include "symbolize/jit/dump.h"

#include <sys/stat.h>

#include "base/text.h"

enum { MAGIC = 0x4a695444, HAS_OWN_CLOCK = 1 };
enum { LARGEST_CODE = 4 * 1024 * 1024, LARGEST_LINES = 4 * 1024 * 1024, LONGEST_NAME = 2048 };
enum { GRAIN_BYTES = 16, MOST_USED = 16384, PLACES = (1 << 15) - 1 };

struct file_header {
    uint32_t magic, version, size, machine, padding, pid;
    uint64_t time, flags;
};

struct record_header {
    uint32_t kind, size;
    uint64_t time;
};

bool jitdump_is_announced_by(const struct meta *mapping)
{
    const char *name = text_base_name(mapping->text);
    if (mapping->kind != META_MAP || !text_starts_with(name, "jit-"))
        return false;
    const char *rest = name + strlen("jit-");
    return text_starts_with(rest + strspn(rest, "0123456789-"), ".dump");
}

const struct module *jitdump_module(const struct meta *mapping)
{
    struct module_identity identity = mapping->identity;
    identity.kind = MODULE_FILE;
    identity.modified_ns = identity.recorded_ns = 0; /* it grows */
    return module_create_alone(&identity, mapping->text);
}

void jitdump_open(struct jitdump *dump, int file)
{
    *dump = (struct jitdump){.file = file < 0 ? NULL : fdopen(file, "r")};
}

void jitdump_close(struct jitdump *dump)
{
    cleanup_stream(&dump->file);
    TABLE_FREE(dump->used);
    ARRAY_FREE(dump->contents);
}

static bool has_bytes(struct jitdump *dump, uint64_t count)
{
    struct stat status;
    if (dump->offset + count > dump->size && fstat(fileno(dump->file), &status) == 0)
        dump->size = (uint64_t)status.st_size;
    return dump->offset + count <= dump->size;
}

/* Seeking costs a system call even within the stream's buffer, so a short way is read. */
static bool go_to_next_record(struct jitdump *dump)
{
    char skipped[1024];
    uint64_t way = dump->is_buffered ? dump->offset - (uint64_t)ftello(dump->file) : UINT64_MAX;
    dump->is_buffered = true;
    return way <= sizeof skipped ? fread(skipped, 1, way, dump->file) == way
                                 : fseeko(dump->file, (off_t)dump->offset, SEEK_SET) == 0;
}

static bool read_start(struct jitdump *dump, void *header, size_t size)
{
    return has_bytes(dump, size) && go_to_next_record(dump) &&
           fread(header, size, 1, dump->file) == 1;
}

static bool read_file_header(struct jitdump *dump)
{
    /* V8 allows for the header of the ELF file that perf makes of each function. */
    const uint32_t padding_of_v8 = 0xdeadbeef;
    struct file_header header;
    if (!read_start(dump, &header, sizeof header))
        return false;
    dump->is_damaged = header.magic != MAGIC || header.size < sizeof header;
    dump->has_own_clock = header.flags & HAS_OWN_CLOCK;
    dump->line_bias = header.padding == padding_of_v8 ? 64 : 0;
    dump->offset = header.size;
    return !dump->is_damaged;
}

/* Returns whether any of them had been used before. */
static bool use_addresses(struct jitdump *dump, uint64_t address, uint64_t size)
{
    uint64_t end = (address + size + GRAIN_BYTES - 1) / GRAIN_BYTES;
    bool reused = false;
    for (uint64_t grain = (address + GRAIN_BYTES - 1) / GRAIN_BYTES, count; grain < end;
         grain += count) {
        uint64_t key = grain / 64 / COUNT_OF(dump->used.items->bits);
        uint32_t id = dump->used.count < MOST_USED ? TABLE_INTERN(dump->used, &key)
                                                   : TABLE_FIND(dump->used, &key);
        if (id == NO_ID)
            return true;
        uint64_t *bits = &dump->used.items[id].bits[grain / 64 % COUNT_OF(dump->used.items->bits)];
        count = MIN(end - grain, 64 - grain % 64);
        uint64_t mask = UINT64_MAX >> (64 - count) << grain % 64;
        reused |= (*bits & mask) != 0;
        *bits |= mask;
    }
    return reused;
}

static bool read_contents(struct jitdump *dump, size_t size, struct jitdump_record *record)
{
    dump->contents.count = 0;
    ARRAY_RESERVE(dump->contents, size + 1);
    record->contents = dump->contents.items;
    record->contents_size = fread(dump->contents.items, 1, size, dump->file);
    dump->contents.items[record->contents_size] = '\0';
    return record->contents_size == size;
}

/* After the ids of its process and thread, a load has the address twice, the size and the index. A
 * move has the old address between the two. False for a record that is of no use. */
static bool read_body(struct jitdump *dump, size_t size, bool with_contents,
                      struct jitdump_record *record)
{
    uint64_t words[6];
    size_t count = record->kind == JITDUMP_LOAD ? 5 : record->kind == JITDUMP_MOVE ? 6 : 2;
    if (size < count * sizeof *words || fread(words, sizeof *words, count, dump->file) != count)
        return false;
    size -= count * sizeof *words;
    if (record->kind == JITDUMP_LINES) {
        record->place = words[0];
        record->size = words[1];
        return with_contents && size <= LARGEST_LINES && read_contents(dump, size, record);
    }
    record->place = words[count - 3];
    record->size = words[count - 2];
    record->index = words[count - 1];
    if (!record->size || record->size > LARGEST_CODE ||
        jit_address_of(record->place + record->size) != record->place + record->size ||
        jit_address_of(record->place) != record->place)
        return false;
    if (use_addresses(dump, record->place, record->size))
        record->place |= (dump->reuses++ % PLACES + 1) << JIT_ADDRESS_BITS;
    return !with_contents || read_contents(dump, MIN(size, LONGEST_NAME), record);
}

bool jitdump_next(struct jitdump *dump, bool with_contents, struct jitdump_record *record)
{
    if (!dump->file || dump->is_damaged || (!dump->offset && !read_file_header(dump)))
        return false;
    for (struct record_header header; read_start(dump, &header, sizeof header);) {
        /* Zeros are room that its writer has not filled yet. */
        dump->is_damaged =
            header.size < sizeof header && (header.size || header.kind || header.time);
        if (header.size < sizeof header || !has_bytes(dump, header.size))
            break;
        dump->offset += header.size;
        *record = (struct jitdump_record){.kind = MIN(header.kind, JITDUMP_LINES),
                                          .time_ns = dump->has_own_clock ? 0 : header.time};
        if (header.kind <= JITDUMP_LINES &&
            read_body(dump, header.size - sizeof header, with_contents, record))
            return true;
    }
    fflush(dump->file); /* what it has buffered may be filled in later */
    dump->is_buffered = false;
    return false;
}
