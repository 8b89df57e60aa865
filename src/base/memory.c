#include "base/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *checked(void *memory)
{
    if (!memory)
        memory_exhausted();
    return memory;
}

void *memory_zeroed(size_t count, size_t size)
{
    return checked(calloc(MAX(count, 1), size));
}

void *memory_resize(void *memory, size_t count, size_t size)
{
    return checked(reallocarray(memory, MAX(count, 1), size));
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
