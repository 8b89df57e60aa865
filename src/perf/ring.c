#include "perf/ring.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

bool ring_map(struct ring *ring, int event, size_t size)
{
    size_t page = (size_t)getpagesize();
    char *memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
    if (memory == MAP_FAILED)
        return false;
    *ring = (struct ring){.control = (void *)memory, .data = memory + page, .size = size};
    return true;
}

void ring_unmap(struct ring *ring)
{
    if (ring->control)
        munmap(ring->control, (size_t)getpagesize() + ring->size);
    ring->control = NULL;
}

const struct perf_event_header *ring_join(const struct ring *ring, size_t offset, size_t size,
                                          struct ring_scratch *scratch)
{
    size_t first = ring->size - offset;
    memcpy(scratch->words, ring->data + offset, first);
    memcpy((char *)scratch->words + first, ring->data, size - first);
    return (const void *)scratch->words;
}
