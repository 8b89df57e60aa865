#include "base/memory.h"

#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_BLOCK_BYTES = 4 * 1024 * 1024 };

static void *checked(void *memory)
{
    if (!memory)
        memory_exhausted();
    return memory;
}

/* A table this large is looked up at random, and with small pages each look misses the TLB. The
 * advice covers malloc's header too, as realloc cannot move a mapping that has been split. */
static void *with_huge_pages(void *memory, size_t bytes)
{
    if (bytes >= HUGE_BLOCK_BYTES) {
        size_t before = (uintptr_t)memory % (size_t)getpagesize();
        madvise((char *)memory - before, before + malloc_usable_size(memory), MADV_HUGEPAGE);
    }
    return memory;
}

void *memory_zeroed(size_t count, size_t size)
{
    return with_huge_pages(checked(calloc(MAX(count, 1), size)), count * size);
}

void *memory_resize(void *memory, size_t count, size_t size)
{
    return with_huge_pages(checked(reallocarray(memory, MAX(count, 1), size)), count * size);
}

char *memory_copy_string(const char *text)
{
    return checked(strdup(text));
}

FILE *memory_stream_open(struct memory_stream *memory)
{
    *memory = (struct memory_stream){0};
    memory->stream = checked(open_memstream(&memory->text, &memory->size));
    return memory->stream;
}

char *memory_stream_text(struct memory_stream *memory)
{
    return checked(fflush(memory->stream) == 0 && !ferror(memory->stream) ? memory->text : NULL);
}

void memory_stream_free(struct memory_stream *memory)
{
    cleanup_stream(&memory->stream);
    free(memory->text);
}

void cleanup_memory(void *pointer_to_pointer)
{
    void *memory;
    memcpy(&memory, pointer_to_pointer, sizeof memory);
    free(memory);
}

void cleanup_descriptor(int *descriptor)
{
    int saved = errno;
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
    errno = saved;
}

void cleanup_stream(FILE **stream)
{
    if (*stream)
        fclose(*stream);
}

void cleanup_directory(DIR **directory)
{
    if (*directory)
        closedir(*directory);
}

/* Left to itself, malloc raises the threshold, and then keeps what rebuilt tables have freed. */
void memory_return_large_blocks(void)
{
    mallopt(M_MMAP_THRESHOLD, 256 * 1024);
}
