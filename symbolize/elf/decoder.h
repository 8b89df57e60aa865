/* One machine instruction at a time. All use of Capstone is here; it is loaded on first use, as its
 * tables would add to the memory of every run. One thread at a time. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum flow { FLOW_ONWARD, FLOW_JUMP, FLOW_CALL, FLOW_RETURN, FLOW_UNDECODED };

struct decoded {
    uint8_t size; /* of what is undecoded: the least that an instruction takes */
    enum flow flow;
    bool is_conditional;  /* of a jump */
    bool is_vector;       /* x86's VEX or EVEX: its size holds and it goes onward, even undecoded */
    uint64_t destination; /* of a direct jump or call; or 0 */
    char text[200];
};

struct decoder;

/* `machine` is ELF's number. NULL on failure. */
struct decoder *decoder_open(uint16_t machine, struct error *error);
void decoder_close(struct decoder *decoder);
/* Of the instruction that the bytes begin with. False if they are too few. */
bool decoder_read(struct decoder *decoder, const uint8_t *bytes, size_t size, uint64_t address,
                  struct decoded *decoded);
