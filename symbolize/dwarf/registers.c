#include "symbolize/dwarf/registers.h"

#include <elf.h>

#include "base/memory.h"
#include "base/text.h"

/* clang-format off */
static const struct architecture architectures[] = {
    {"x86_64", EM_X86_64, 7, 6, 16, false, UINT64_MAX, 8, 24,
     {0, 3, 2, 1, 4, 5, 6, 7, 16, -1, -1, -1, -1, -1, -1, -1, 8, 9, 10, 11, 12, 13, 14, 15}},
    {"aarch64", EM_AARCH64, 31, 29, 30, true, (UINT64_C(1) << 48) - 1, 32, 33,
     {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25,
      26, 27, 28, 29, 30, 31, -1}},
};
/* clang-format on */

const struct architecture *architecture_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(architectures); i++)
        if (text_equal(name, architectures[i].name))
            return &architectures[i];
    return NULL;
}

const struct architecture *architecture_of(uint16_t machine)
{
    for (size_t i = 0; i < COUNT_OF(architectures); i++)
        if (architectures[i].machine == machine)
            return &architectures[i];
    return NULL;
}

const struct architecture *architecture_native(void)
{
#if defined(__x86_64__)
    return architecture_named("x86_64");
#elif defined(__aarch64__)
    return architecture_named("aarch64");
#else
    return NULL;
#endif
}

uint64_t architecture_perf_mask(const struct architecture *architecture)
{
    uint64_t mask = UINT64_C(1) << architecture->perf_pc;
    for (unsigned number = 0; number < architecture->perf_count; number++)
        mask |= (uint64_t)(architecture->from_perf[number] >= 0) << number;
    return mask;
}

bool thread_state_load(struct thread_state *state, const struct architecture *architecture,
                       uint64_t mask, const uint64_t *values)
{
    state->known = 0;
    for (unsigned number = 0; number < architecture->perf_count; number++) {
        if (!(mask >> number & 1))
            continue;
        if (number == architecture->perf_pc)
            state->pc = *values;
        if (architecture->from_perf[number] >= 0)
            thread_state_set(state, (unsigned)architecture->from_perf[number], *values);
        values++;
    }
    if (!(mask >> architecture->perf_pc & 1) ||
        !thread_state_knows(state, architecture->stack_pointer))
        return false;
    state->stack_start = state->registers[architecture->stack_pointer];
    return true;
}
