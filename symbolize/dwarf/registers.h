/* The registers that unwinding needs, by DWARF's numbers, and how perf's samples hold them.
 * Any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { REGISTER_COUNT = 32 };

struct architecture {
    const char *name; /* as uname gives it */
    uint16_t machine; /* as ELF does */
    uint8_t stack_pointer, frame_pointer, return_address;
    bool has_link_register; /* a call pushes nothing, and a frame record can lie anywhere */
    uint64_t code_mask;     /* takes the signature off a return address */
    uint8_t perf_pc;
    uint8_t perf_count;
    int8_t from_perf[40]; /* DWARF's number for each of perf's; -1 for none */
};

/* These give NULL for one that we cannot unwind. */
const struct architecture *architecture_named(const char *name);
const struct architecture *architecture_of(uint16_t machine);
const struct architecture *architecture_native(void);
/* For attr.sample_regs_user. */
uint64_t architecture_perf_mask(const struct architecture *architecture);

/* A thread as it was in one frame, and the copy of its stack. */
struct thread_state {
    uint64_t pc;
    uint64_t registers[REGISTER_COUNT];
    uint32_t known; /* a bit each */
    uint64_t stack_start;
    const char *stack;
    size_t stack_size;
};

/* The first frames that a walk came to in another module than the one before. */
struct crossings {
    size_t count;
    struct crossing {
        uint64_t pc, sp, fp;
        bool is_jit;
    } items[8];
};

/* `values` has one for each bit of `mask`. False if they lack the PC or the stack pointer. */
bool thread_state_load(struct thread_state *state, const struct architecture *architecture,
                       uint64_t mask, const uint64_t *values);

static inline bool thread_state_knows(const struct thread_state *state, uint64_t number)
{
    return number < REGISTER_COUNT && (state->known >> number & 1);
}

static inline void thread_state_set(struct thread_state *state, unsigned number, uint64_t value)
{
    state->registers[number] = value;
    state->known |= 1U << number;
}

static inline bool thread_state_read(const struct thread_state *state, uint64_t address,
                                     uint64_t *value)
{
    uint64_t offset = address - state->stack_start;
    if (offset >= state->stack_size || state->stack_size - offset < sizeof *value)
        return false;
    __builtin_memcpy(value, state->stack + offset, sizeof *value);
    return true;
}
