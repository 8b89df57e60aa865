/* Reads a hardware counter without a system call: by rdpmc on x86, and through the PMU's registers
 * on arm64. Only the thread that is counted may read. */
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include "event/event.h"
#include "perf/scaling.h"

/* Arm's driver must be asked for the access when the event is opened. */
void user_read_request(struct perf_event_attr *attr);
/* NULL where the kernel does not allow the access. A child of fork() has no such mapping. */
struct perf_event_mmap_page *user_read_map(int descriptor);
void user_read_unmap(struct perf_event_mmap_page *page);
/* False if only read() can tell, as when the event has no counter at this moment. */
bool user_read(const volatile struct perf_event_mmap_page *page, struct reading *reading);

/* read(), less its return: the kernel's defences make each one after a system call mispredict.
 * Negative on failure. */
static inline long read_in_place(int descriptor, void *buffer, size_t size)
{
#if defined(__x86_64__)
    long result = SYS_read;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"((long)descriptor), "S"(buffer), "d"(size)
                     : "rcx", "r11", "memory");
    return result;
#else
    return read(descriptor, buffer, size);
#endif
}
