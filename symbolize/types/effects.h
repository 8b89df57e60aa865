/* What an instruction does to memory, and to the registers that can hold pointers. It is read from
 * the instruction's text, which is the same in every version of Capstone. Any thread. */
#pragma once

#include "symbolize/dwarf/registers.h"
#include "symbolize/elf/code.h"

/* By DWARF's numbers. The last stands for an index in any other register. */
enum { NO_REGISTER = -1, OTHER_REGISTER = REGISTER_COUNT };

/* base + index * scale * factor + constant */
struct sum {
    int8_t base, index;
    int32_t scale; /* 0 if there is none, so that the index may be the pointer */
    int64_t constant;
    int8_t factor_plus_one; /* a register; or 0 */
    bool is_number;         /* whatever its parts are */
};

struct effect {
    bool touches; /* memory, at `address` */
    bool is_float, is_thread_local;
    uint8_t size; /* in bytes; 0 if it is not known */
    struct sum address;
    int8_t loaded[2], stored[2]; /* whole words, one after the other */
    bool writes;
    bool adds_loaded; /* to the first of `loaded`, in place of replacing it */

    int8_t result; /* gets `sum`, or else keeps what `alternative` has */
    int8_t alternative;
    struct sum sum;
    uint32_t clobbered; /* a bit for each register that gets something else */
};

#define NO_SUM ((struct sum){NO_REGISTER, NO_REGISTER, 0, 0, 0, false})
#define NO_EFFECT                                                                                  \
    ((struct effect){.address = NO_SUM,                                                            \
                     .loaded = {NO_REGISTER, NO_REGISTER},                                         \
                     .stored = {NO_REGISTER, NO_REGISTER},                                         \
                     .result = NO_REGISTER,                                                        \
                     .alternative = NO_REGISTER,                                                   \
                     .sum = NO_SUM,                                                                \
                     .clobbered = 0})

enum { MOST_OPERANDS = 5 };

/* An instruction's text, cut at the commas outside brackets. */
struct words {
    char text[192];
    const char *name;
    const char *operands[MOST_OPERANDS]; /* empty after the last */
    size_t count;
};

void words_of(const struct instruction *instruction, struct words *words);
/* `next` is the address of the instruction after it. */
struct effect effect_on_x86(const struct instruction *instruction, uint64_t next);
struct effect effect_on_arm64(const struct instruction *instruction);
struct effect effect_of(const struct code *code, size_t index);

/* A number that is a register times a constant. */
static inline struct sum sum_scaled(int8_t index, int64_t scale)
{
    bool fits = scale && scale > INT32_MIN && scale <= INT32_MAX;
    return (struct sum){NO_REGISTER, fits && index != NO_REGISTER ? index : OTHER_REGISTER,
                        fits ? (int32_t)scale : 1, .is_number = true};
}

static inline int64_t shifted_one(int64_t bits)
{
    return bits >= 0 && bits < 31 ? INT64_C(1) << bits : 0;
}

static inline int64_t lowest_bit(int64_t mask)
{
    return mask ? shifted_one(__builtin_ctzll((uint64_t)mask)) : 0;
}

static inline uint32_t register_bit(int number)
{
    return number >= 0 && number < REGISTER_COUNT ? UINT32_C(1) << number : 0;
}
