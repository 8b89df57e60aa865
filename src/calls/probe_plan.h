/* Where to probe a function, so that its calls are timed and it comes to no harm. One thread at a
 * time. */
#pragma once

#include "bpf/calls.h"
#include "calls/code_files.h"

struct probe_point {
    enum probe_role role;
    const struct code_file *file;
    uint64_t offset;
    bool is_stepped; /* the kernel cannot emulate its instruction, and takes a second trap */
};

struct probe_plan {
    ARRAY(struct probe_point) points; /* the entry is the first */
    bool is_go;
    char remark[128]; /* why some calls or all will go untimed; or empty */
};

/* For the function that begins at an address. On failure too, the caller frees the points. */
bool probe_plan_make(struct code_files *files, struct code_file *file, uint64_t address,
                     struct probe_plan *plan, struct error *error);
/* Fails for an offset in a file that is known to lie inside an instruction. */
bool probe_plan_check_offset(const char *path, uint64_t offset, struct error *error);
