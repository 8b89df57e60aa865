/* The guide's slow program: matrix columns|rows|fill SECONDS [PASSES] */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "work.h"

enum { SIZE = 4096 };

static int matrix[SIZE][SIZE];

static KEEP long sum_by_columns(void)
{
    long sum = 0;
    for (int column = 0; column < SIZE; column++)
        for (int row = 0; row < SIZE; row++)
            sum += matrix[row][column];
    return sum;
}

static KEEP long sum_by_rows(void)
{
    long sum = 0;
    for (int row = 0; row < SIZE; row++)
        for (int column = 0; column < SIZE; column++)
            sum += matrix[row][column];
    return sum;
}

static KEEP long fill(void)
{
    uint64_t value = 3;
    madvise(matrix[1] - (uintptr_t)matrix % 4096 / sizeof(int), sizeof matrix / 2, MADV_DONTNEED);
    for (int row = 0; row < SIZE; row++) {
        *(volatile int *)matrix[row] = (int)value; /* touches */
        for (int i = 0; i < 2000; i++)
            value = value * value + 1; /* computes */
    }
    return (long)value;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    long (*work)(void) = strcmp(argv[1], "columns") == 0 ? sum_by_columns
                         : strcmp(argv[1], "rows") == 0  ? sum_by_rows
                                                         : fill;
    long passes = argc > 3 ? strtol(argv[3], NULL, 10) : -1;
    memset(matrix, 1, sizeof matrix);
    double deadline = seconds_on(CLOCK_MONOTONIC) + strtod(argv[2], NULL);
    while (passes-- && seconds_on(CLOCK_MONOTONIC) < deadline)
        work();
    return 0;
}
