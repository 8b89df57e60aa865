/* Prints what each of its hazards computes, which probes must leave as it is. */
#include <emmintrin.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#define KEPT __attribute__((noipa))

enum { ROUNDS = 20 };

__m128i vector_first(__m128i, __m128i), vector_then_shared(__m128i, __m128i);
void enters_midway(void), locks_first(long *), repeats_first(char *, const char *, long, long);
long exchanges_first(long, long, long, long, long), long_nop_first(long), reads_flags_first(void);
long loops_and_vanishes(long, long (*)(void)), table_after_jump(long, long (*)(void));
long table_after_abort(long), table_after_ruled_abort(long), table_after_framed_abort(long);
int table_after_return(long), overlaps(long);
extern const unsigned char unruled_table[], loosely_ruled_table[], framed_table[], jumped_table[];
extern const unsigned char only_data[];

static volatile long sink;

static KEPT long seven(void)
{
    return 7;
}

/* Its returns are reached only through a table. */
static KEPT long switches(long number)
{
    switch (number % 6) {
    case 0:
        return sink + 3;
    case 1:
        return sink * 5;
    case 2:
        return sink ^ 9;
    case 3:
        return sink - 11;
    case 4:
        return sink | 64;
    default:
        return number;
    }
}

static KEPT __attribute__((cold)) void complain(long size)
{
    sink = size;
}

static KEPT long splits(long size)
{
    if (size > 10) {
        complain(size);
        return seven() + size;
    }
    return seven() - size;
}

/* It is under way while a handler on another stack calls it, and switches contexts. */
static KEPT long interrupted(long signal)
{
    if (signal)
        raise((int)signal);
    return sink + signal;
}

static ucontext_t handler_context, other_context;

static void other(void)
{
    for (;;) {
        interrupted(0);
        swapcontext(&other_context, &handler_context);
    }
}

static void handle(int number)
{
    (void)number;
    interrupted(0);
    swapcontext(&handler_context, &other_context);
}

static void print_round(long round)
{
    long count = round;
    char word[8] = "";
    __m128i one = _mm_set1_epi32(1);
    __m128i two = _mm_set1_epi32(2);
    enters_midway();
    locks_first(&count);
    repeats_first(word, "copied", 0, 7);
    printf("%d %d %ld %s ", _mm_cvtsi128_si32(vector_first(one, two)),
           _mm_cvtsi128_si32(vector_then_shared(one, two)), count, word);
    printf("%ld %ld %ld %ld ", exchanges_first(0, 0, 0, 0, 55), long_nop_first(round),
           reads_flags_first(), loops_and_vanishes(5, seven));
    printf("%d %ld %ld %ld %ld %x ", table_after_return(1), table_after_abort(1),
           table_after_ruled_abort(2), table_after_framed_abort(3), table_after_jump(0, seven),
           overlaps(round % 2));
    printf("%x %x %x %x %x ", *unruled_table, *loosely_ruled_table, *framed_table, *jumped_table,
           *only_data);
    printf("%ld ", switches(round));
    printf("%ld ", splits(round));
    printf("%ld\n", interrupted(SIGUSR1));
}

int main(void)
{
    static char other_stack[1 << 16];
    char signal_stack[1 << 16];
    getcontext(&other_context);
    other_context.uc_stack = (stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack};
    makecontext(&other_context, other, 0);
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_ONSTACK}, NULL);
    for (long round = 0; round < ROUNDS; round++)
        print_round(round);
    return 0;
}
