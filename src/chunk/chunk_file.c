#include "chunk/chunk_file.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "base/text.h"

enum { FORMAT = 1, LEVEL = 9, MOST_CHUNK_BYTES = 1 << 30 };

/* Zstandard's tools skip it. Its start is the same in every version. */
struct opening {
    char magic[sizeof SAVED_PROFILE_MAGIC - 1];
    uint32_t format;
    char writer[16];
};

void chunk_file_begin(FILE *out)
{
    struct opening opening = {.format = FORMAT, .writer = PMUTOP_VERSION};
    memcpy(opening.magic, SAVED_PROFILE_MAGIC, sizeof opening.magic);
    fwrite(&opening, sizeof opening, 1, out);
}

void chunk_file_add(FILE *out, const struct chunk_head *head, const struct chunk *chunk)
{
    CLEANUP(bytes_free) struct bytes plain = {0};
    chunk_head_encode(head, &plain);
    chunk_encode(chunk, &plain);
    size_t room = ZSTD_compressBound(plain.data.count);
    AUTO_FREE char *packed = memory_resize(NULL, room, 1);
    ZSTD_CCtx *packer = ZSTD_createCCtx();
    if (!packer)
        memory_exhausted();
    ZSTD_CCtx_setParameter(packer, ZSTD_c_compressionLevel, LEVEL);
    ZSTD_CCtx_setParameter(packer, ZSTD_c_checksumFlag, 1);
    size_t size = ZSTD_compress2(packer, packed, room, plain.data.items, plain.data.count);
    ZSTD_freeCCtx(packer);
    if (ZSTD_isError(size)) /* with this much room, nothing else can fail */
        memory_exhausted();
    fwrite(packed, 1, size, out);
}

static bool read_whole(const struct input_file *input, struct bytes *all, struct error *error)
{
    enum { BLOCK_BYTES = 1 << 20 };
    for (;;) {
        ARRAY_RESERVE(all->data, BLOCK_BYTES);
        ssize_t got = pread(input->file, all->data.items + all->data.count, BLOCK_BYTES,
                            (off_t)all->data.count);
        if (got <= 0)
            return !got || fail_system(error, "cannot read %s", input->name);
        all->data.count += (size_t)got;
    }
}

static bool check_opening(const char *data, const char *name, struct error *error)
{
    struct opening opening;
    char writer[sizeof opening.writer + 1];
    memcpy(&opening, data, sizeof opening);
    if (opening.format <= FORMAT)
        return true;
    text_copy_span(writer, sizeof writer, opening.writer,
                   strnlen(opening.writer, sizeof opening.writer));
    error_set(error, false, ENOTSUP,
              "%s is a profile of format %u, from pmutop %s, and this pmutop reads format %d", name,
              opening.format, writer, FORMAT);
    return fail_fix(error, "open it with that version, or a later one");
}

/* Gives the size of the frame, or 0 if no whole chunk begins here. */
static size_t unpack(const char *data, size_t size, struct chunk_head *head, struct chunk *chunk)
{
    size_t packed = ZSTD_findFrameCompressedSize(data, size);
    unsigned long long room = ZSTD_getFrameContentSize(data, size);
    if (ZSTD_isError(packed) || !room || room > MOST_CHUNK_BYTES)
        return 0;
    AUTO_FREE char *plain = memory_resize(NULL, room, 1);
    if (ZSTD_decompress(plain, room, data, packed) != room)
        return 0;
    size_t line = chunk_head_decode(head, plain, room);
    return line && chunk_decode(chunk, plain + line, room - line, head->events.count) ? packed : 0;
}

bool chunk_file_read(const struct input_file *input, chunk_visitor *visit, void *context,
                     bool *is_damaged, struct error *error)
{
    CLEANUP(bytes_free) struct bytes all = {0};
    bool any = false;
    if (!read_whole(input, &all, error))
        return false;
    for (size_t at = 0, size; at < all.data.count; at += MAX(size, 1)) {
        CLEANUP(chunk_head_free) struct chunk_head head = {0};
        CLEANUP(chunk_free) struct chunk chunk = {0};
        const char *data = all.data.items + at;
        size_t left = all.data.count - at;
        size = sizeof(struct opening);
        if (left >= size &&
            memcmp(data, SAVED_PROFILE_MAGIC, sizeof SAVED_PROFILE_MAGIC - 1) == 0) {
            if (!check_opening(data, input->name, error))
                return false;
            continue;
        }
        size = unpack(data, left, &head, &chunk);
        if (size && !visit(context, &head, &chunk, error))
            return false;
        any |= size > 0;
        *is_damaged |= !size;
    }
    return any ||
           fail(error, EINVAL, "%s is cut or damaged, and no part of it is whole", input->name);
}
