/* What the MPI wrapper remembers of requests whose bytes are not known when they are made. Any
 * thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct request_note {
    uintptr_t handle;
    uint64_t serial; /* tells it from a later request with the same handle; 0 for no note */
    uint64_t bytes;  /* that each start of a persistent send sends */
    uint32_t call;   /* that gets the bytes of a receive */
    bool persistent, receives;
};

/* Replaces an earlier one for that handle. With no memory left, it is dropped. */
void requests_put(struct request_note note);
bool requests_are_noted(void);
/* Its serial is 0 if there is none. */
struct request_note requests_get(uintptr_t handle);
void requests_remove(const struct request_note *note);
