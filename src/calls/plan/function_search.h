/* From what a user types to functions in files. One thread at a time. */
#pragma once

#include "base/notes.h"
#include "calls/plan/code_files.h"

struct found_function {
    struct code_file *file;
    uint64_t address;
    char *symbol;   /* the name that matched, as the file has it; "NAME@VERSION" if `is_former` */
    bool is_former; /* it is kept for programs that were linked against an older library */
};

struct found_functions {
    ARRAY(struct found_function) list;
};

/* For "NAME" or "FILE:NAME", where either may be a glob, and FILE a path. A C++ name may leave out
 * its outer scopes and its parameters. A name also finds the compiler's clones of the function, and
 * its versions. "0x1234" or "fn@0x1234" is the one that begins at that address. Adds to the list,
 * and fails if nothing matches. */
bool function_search(struct code_files *files, const char *pattern, struct found_functions *found,
                     struct notes *notes, struct error *error);
/* As the loader would bind it. The file is NULL if no such function can be probed. */
struct found_function function_search_exported(struct code_files *files, const char *symbol);
/* The caller frees its symbol. */
struct found_function found_function_at(struct code_file *file, uint64_t address);
void found_functions_free(struct found_functions *found);

/* Whether two are clones or versions of one function in the source. */
bool found_functions_are_kin(const struct found_function *one, const struct found_function *other);
/* Tells of the other functions that have its very code, as when the linker has folded them; or
 * leaves the text empty. */
void found_function_describe_sharers(const struct found_function *function, char *text,
                                     size_t size);
