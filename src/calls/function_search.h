/* From what a user types to functions in files. One thread at a time. */
#pragma once

#include "base/notes.h"
#include "calls/code_files.h"

struct found_function {
    struct code_file *file;
    uint64_t address;
    char *symbol; /* the name that matched, as the file has it */
};

struct found_functions {
    ARRAY(struct found_function) list;
};

/* For "NAME" or "FILE:NAME", where either may be a glob, and FILE a path. A C++ name may leave out
 * its outer scopes and its parameters. Adds to the list, and fails if nothing matches. */
bool function_search(struct code_files *files, const char *pattern, struct found_functions *found,
                     struct notes *notes, struct error *error);
/* As the loader would bind it. The file is NULL if no such function can be probed. */
struct found_function function_search_exported(struct code_files *files, const char *symbol);
void found_functions_free(struct found_functions *found);

/* For an event: where the one function of that name begins in a file. */
bool function_search_offset(const char *path, const char *name, uint64_t *offset,
                            struct error *error);
