/* Branches whose odds are known, an inlined call, and calls by a pointer. It needs no library, so
 * that a test can follow it step by step. */
#ifndef ROUNDS
#define ROUNDS 30000000
#endif
#define KEPT __attribute__((noinline))

static volatile unsigned sink, never;

static inline unsigned stir(unsigned value)
{
    for (unsigned i = 0; i < 3 + never; i++)
        sink = value = value * 69069 + sink; /* inlined */
    return value;
}

static KEPT void common(void)
{
    sink += 3;
}

static KEPT void rare(void)
{
    sink -= 5;
}

static void (*volatile const choices[])(void) = {common, common, common, rare};

static KEPT void decide(unsigned round)
{
    if (round % 16) /* mostly */
        sink = stir(round);
    else
        rare();
    if (never)
        sink = sink / never; /* cold */
    choices[round % 4]();    /* by a pointer */
    sink++;
}

int main(void)
{
    for (unsigned round = 0; round < ROUNDS; round++)
        decide(round);
    return 0;
}
