#include "unit.h"

#include "base/array.h"
#include "roof/kernels.h"

TEST(the_triad_computes_every_element_and_none_beyond)
{
    enum { LENGTH = 3 * TRIAD_BLOCK_BYTES / sizeof(double) };
    static _Alignas(TRIAD_BLOCK_BYTES) double arrays[3][2 * LENGTH];
    for (size_t i = 0; i < COUNT_OF(arrays[0]); i++) {
        arrays[1][i] = (double)i + 1;
        arrays[2][i] = 1000 * (double)i;
    }
    struct kernels kernels = kernels_choose();
    kernels.multiply_add(3);
    kernels.triad(arrays[0], arrays[1], arrays[2], LENGTH * sizeof(double));
    for (size_t i = 0; i < COUNT_OF(arrays[0]); i++)
        assert_int_equal(arrays[0][i], i < LENGTH ? 1003 * i + 3 : 0);
}

RUN(CASE(the_triad_computes_every_element_and_none_beyond))
