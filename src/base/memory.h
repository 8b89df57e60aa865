/* Allocation that does not return NULL, and scope cleanup.
 *
 * Running out of memory calls memory_exhausted(), which the final program defines: only it knows
 * how to leave (restore the terminal, fail a test). Any thread. */
#pragma once

#include <dirent.h>
#include <stddef.h>
#include <stdio.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, for qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(cleanup_memory)
#define AUTO_CLOSE CLEANUP(cleanup_descriptor)
#define AUTO_FCLOSE CLEANUP(cleanup_stream)
#define AUTO_CLOSEDIR CLEANUP(cleanup_directory)

_Noreturn void memory_exhausted(void);

void *memory_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *memory_copy_string(const char *text) __attribute__((returns_nonnull));
/* For a program that runs long: has malloc give large blocks back to the system at once. */
void memory_return_large_blocks(void);

/* Collects what is written to it. */
struct memory_stream {
    FILE *stream;
    char *text;
    size_t size;
};

FILE *memory_stream_open(struct memory_stream *memory);
/* Ends the writing. The text lasts until memory_stream_free(). */
char *memory_stream_text(struct memory_stream *memory) __attribute__((returns_nonnull));
void memory_stream_free(struct memory_stream *memory);

void cleanup_memory(void *pointer_to_pointer);
void cleanup_descriptor(int *descriptor);
void cleanup_stream(FILE **stream);
void cleanup_directory(DIR **directory);

/* Hands an AUTO_CLOSE descriptor to a new owner. */
static inline int take_descriptor(int *descriptor)
{
    int taken = *descriptor;
    *descriptor = -1;
    return taken;
}
