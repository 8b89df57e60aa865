/* The instructions of a file, by the linker's addresses, and who refers to them. The file has been
 * through code_file_open_text(). One thread at a time. */
#pragma once

#include "calls/plan/code_files.h"

/* NULL outside the segments that hold code. `*room` is how many bytes follow. */
const uint8_t *code_text_at(const struct code_file *file, uint64_t address, size_t *room);
bool code_text_decode(const struct code_file *file, uint64_t address, struct decoded *decoded);
/* From any segment. False if the file has no such bytes. */
bool code_text_read_data(const struct code_file *file, uint64_t address, void *data, size_t size);
enum frame_state code_text_frame(const struct code_file *file, uint64_t address);
/* Of the function around an address; empty if it has none. */
const char *code_text_name(const struct code_file *file, uint64_t address);
/* That function, decoded from its start to its end without regard to what is reached. */
bool code_text_list(const struct code_file *file, uint64_t address, struct code *code);

struct code_reference {
    enum { REFERENCE_BRANCH, REFERENCE_ADDRESS } kind; /* a branch can be through that address */
    const struct code *code;                           /* the function that has it */
    size_t index;
};

typedef bool reference_test(void *context, const struct code_reference *reference);
/* Whether any instruction refers to the address, and passes the test. Reads all of the code. Of
 * arm64 it knows only the branches. */
bool code_text_refers_to(const struct code_file *file, uint64_t address, reference_test *test,
                         void *context);
