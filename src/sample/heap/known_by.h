/* How it is known who has some bytes of a process's growth. Saved profiles hold these numbers. */
#pragma once

enum known_by {
    KNOWN_BY_NOTHING,
    KNOWN_BY_ALLOCATOR, /* it gave the block to that code */
    KNOWN_BY_MAPPING,   /* that code asked the kernel for the addresses */
    KNOWN_BY_TOUCH,     /* that code was the first to write to the page, and may not own it */
    KNOWN_BY_KERNEL,    /* it is a figure of the process as a whole, and no code's */
};
