/* What a Go program's file says about the places where a goroutine can be. Addresses are the
 * linker's. One thread at a time. */
#pragma once

#include "base/table.h"
#include "runtime/file.h"
#include "symbolize/elf/golang.h"

/* What a function on a parked stack says about the wait. */
enum go_role {
    GO_PLAIN,
    GO_LOCKS,
    GO_AWAITS, /* a condition, though by way of a lock */
    GO_SLEEPS,
    GO_POLLS,
    GO_ACCEPTS,
    GO_READS_SOCKET, /* which is its first argument */
    GO_USES_FILE,
    GO_INTERRUPTS, /* its caller made no call, and was stopped by a signal */
};

struct go_place {
    uint64_t key; /* its address */
    uint32_t frame_bytes;
    enum golang_frame frame;
    enum go_role role;
    bool is_runtime, is_entry;
};

struct go_program {
    struct golang_table table;
    uint64_t variables, variable_bytes; /* those that start as zero */
    TABLE(struct go_place) places;
};

/* As struct task_support has them. */
void *go_program_read(const struct runtime_file *file);
void go_program_free(void *program);

struct go_place go_program_place(struct go_program *program, uint64_t address);
