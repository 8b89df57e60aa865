/* Where to probe a function, so that its calls are counted and timed and it comes to no harm. What
 * cannot be proved harmless is refused. One thread at a time. */
#pragma once

#include "calls/plan/code_files.h"

enum probe_role {
    PROBE_ENTRY,     /* is passed once in each call, with the stack as the call left it */
    PROBE_LOOP,      /* a jump that may lead back to the entry, within one call */
    PROBE_PAST_LOOP, /* is reached if it does not */
    PROBE_RETURN,
};

struct probe_point {
    enum probe_role role;
    const struct code_file *file;
    uint64_t offset;
    bool is_stepped; /* the kernel cannot emulate its instruction, and takes a second trap */
};

/* A zeroed one is empty. */
struct probe_plan {
    ARRAY(struct probe_point) points; /* the entry is the first */
    uint64_t address;
    uint64_t forwards_to; /* the function that all of its calls jump on to; or 0 */
    bool is_go, loops_to_entry;
    const struct code_file *copier; /* might copy these points while a program starts; or NULL */
    bool is_checked;                /* or rather, it hashes them then */
    char remark[128];               /* why some calls or all will go untimed; or empty */
};

/* For the function that begins at an address. An error begins with the `name`. */
bool probe_plan_make(struct code_files *files, struct code_file *file, uint64_t address,
                     const char *name, struct probe_plan *plan, struct error *error);
/* For any one instruction, by its offset in the file. That is the plan's entry. */
bool probe_plan_make_at(struct code_files *files, struct code_file *file, uint64_t offset,
                        struct probe_plan *plan, struct error *error);
/* Programs that move their code do so first of all. */
enum { PROBE_SETTLING_S = 2 };
/* Whether a process is old enough for a plan that has a copier. */
bool probe_plan_has_settled(pid_t pid);
/* Why a plan that has a copier is not for a program that is starting. Always false. */
bool probe_plan_explain_copier(const struct probe_plan *plan, const char *name,
                               struct error *error);
void probe_plan_free(struct probe_plan *plan);
