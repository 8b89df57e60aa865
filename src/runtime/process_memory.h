/* Reads the memory of processes as they run, without stopping them. What has been read is kept, in
 * lines, until its owner says that time has passed. One thread at a time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* A zeroed one is ready. */
struct process_memory {
    pid_t pid; /* that is read */
    pid_t tid; /* one of its threads, for when the first has ended; or 0 */
    uint64_t generation;
    struct memory_line *lines;
};

void process_memory_free(struct process_memory *memory);
/* What is read from now on is no older than this moment. */
void process_memory_refresh(struct process_memory *memory);

/* A read that fails leaves zeros. */
bool process_read(struct process_memory *memory, uint64_t address, void *to, size_t size);
/* As it is at this moment, and not as it was kept. */
bool process_read_now(const struct process_memory *memory, uint64_t address, void *to, size_t size);
/* An unsigned number of up to 8 bytes; 0 if it cannot be read. */
uint64_t process_number(struct process_memory *memory, uint64_t address, size_t size);
/* Up to its zero, or to the end of the room. */
bool process_string(struct process_memory *memory, uint64_t address, char *text, size_t room);

static inline uint64_t process_word(struct process_memory *memory, uint64_t address)
{
    return process_number(memory, address, sizeof(uint64_t));
}

/* Whether the kernel denies us this process's memory. */
bool process_memory_is_denied(pid_t pid, uint64_t address);
