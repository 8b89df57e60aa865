#include "calls/function_search.h"

#include <errno.h>
#include <fnmatch.h>

#include "base/text.h"
#include "symbolize/demangle.h"

struct search {
    const char *name;
    struct code_file *file;
    struct found_functions *found;
    size_t first; /* of the list, for this search */
    bool met_chooser;
};

static bool matches_in_any_scope(const char *pattern, const char *name)
{
    for (const char *part = name; part; part = strstr(part, "::") ? strstr(part, "::") + 2 : NULL)
        if (text_equal(pattern, part) || fnmatch(pattern, part, 0) == 0)
            return true;
    return false;
}

static void drop_template_arguments(char *name)
{
    char *out = name;
    int depth = 0;
    for (const char *at = name; *at; at++) {
        depth += *at == '<';
        if (!depth)
            *out++ = *at;
        depth -= depth && *at == '>';
    }
    *out = '\0';
}

/* A clone takes all the calls of some callers. A part that was split off takes no call. */
static bool matches(const char *pattern, const char *symbol)
{
    static const char *const ends[] = {".constprop", ".isra", ".lto_priv", ".llvm", ".abi0", "@"};
    AUTO_FREE char *bare = memory_copy_string(symbol);
    if (strstr(symbol, ".cold") || text_ends_with(symbol, "@plt"))
        return false;
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        if (strstr(bare, ends[i]))
            *strstr(bare, ends[i]) = '\0';
    AUTO_FREE char *plain = demangle(bare, strchr(pattern, '(') != NULL);
    if (text_equal(pattern, symbol) || matches_in_any_scope(pattern, plain))
        return true;
    drop_template_arguments(plain);
    return matches_in_any_scope(pattern, plain);
}

static void consider(void *context, const struct defined_function *function)
{
    struct search *search = context;
    if (!matches(search->name, function->name))
        return;
    search->met_chooser |= function->is_chooser;
    for (size_t i = search->first; i < search->found->list.count; i++)
        if (search->found->list.items[i].file == search->file &&
            search->found->list.items[i].address == function->address)
            return;
    if (!function->is_chooser)
        ARRAY_PUSH(search->found->list,
                   (struct found_function){search->file, function->address,
                                           memory_copy_string(function->name)});
}

static void search_file(struct search *search, struct code_file *file)
{
    search->file = file;
    object_each_function(file->object, consider, search);
    /* Stripped Go has its names elsewhere. */
    for (size_t i = 0; elf_find_section(file->object->elf, ".gopclntab", &(GElf_Shdr){0}) &&
                       i < file->table.symbols.count;
         i++) {
        const struct symbol *symbol = &file->table.symbols.items[i];
        if (*symtab_name(&file->table, symbol))
            consider(search, &(struct defined_function){symtab_name(&file->table, symbol),
                                                        symbol->start, false});
    }
}

/* The colon that stands alone, unlike those of a C++ scope; or NULL. */
static const char *find_separator(const char *pattern)
{
    for (const char *at = pattern; (at = strchr(at, ':')); at += strspn(at, ":"))
        if (at[1] != ':' && at > pattern && !memchr(pattern, '[', (size_t)(at - pattern)))
            return at;
    return NULL;
}

static bool is_named(const struct code_file *file, const char *name)
{
    const char *own = text_base_name(file->module->path);
    return fnmatch(name, own, 0) == 0 ||
           (text_starts_with(own, name) && strchr(".-", own[strlen(name)]));
}

static bool explain_absence(const struct search *search, const char *inliner, size_t file_count,
                            struct error *error)
{
    if (search->met_chooser) {
        error_set(error, false, ENOTSUP, "%s only chooses among several functions, by the CPU",
                  search->name);
        return fail_fix(error,
                        "name those, as in -f '__%s_*', which takes the library's debug symbols",
                        search->name);
    }
    if (inliner) {
        error_set(error, false, ENOENT, "%s is inlined in %s, so it has no calls to probe",
                  search->name, inliner);
        return fail_fix(error, "measure its caller, or build it with the attribute noinline");
    }
    error_set(error, false, ENOENT, "no function matches '%s' in the %zu file%s that %s searched",
              search->name, file_count, file_count == 1 ? "" : "s",
              file_count == 1 ? "was" : "were");
    return fail_fix(error,
                    "it may be inlined or stripped. For a file that is not loaded yet, or that "
                    "a script runs, write ./PATH:NAME");
}

bool function_search(struct code_files *files, const char *pattern, struct found_functions *found,
                     struct notes *notes, struct error *error)
{
    const char *separator = find_separator(pattern);
    AUTO_FREE char *file_name = memory_copy_string(pattern);
    struct search search = {separator ? separator + 1 : pattern, .found = found,
                            .first = found->list.count};
    const char *last_part = strrchr(search.name, ':') ? strrchr(search.name, ':') + 1 : search.name;
    const struct code_file *only = NULL;
    const char *inliner = NULL;
    size_t searched = 0;
    file_name[separator ? separator - pattern : 0] = '\0';
    if (strchr(file_name, '/') && !(only = code_files_add_path(files, file_name, error)))
        return false;
    ARRAY_EACH(file, files->list) {
        if ((only ? *file != only : separator && !is_named(*file, file_name)) ||
            !code_file_read(files, *file))
            continue;
        searched++;
        search_file(&search, *file);
        if (!inliner && !strpbrk(last_part, "*?[") && object_inlines((*file)->object, last_part))
            inliner = (*file)->module->name;
    }
    if (found->list.count == search.first)
        return explain_absence(&search, inliner, searched, error);
    if (inliner)
        notes_set(notes, pattern,
                  "%s is also inlined into some callers, and those calls are not counted",
                  search.name);
    return true;
}

struct binding_search {
    const char *symbol;
    struct defined_function found; /* has no name until it is */
};

static void compare_symbol(void *context, const struct defined_function *function)
{
    struct binding_search *search = context;
    size_t length = strlen(search->symbol);
    const char *rest =
        function->name + (text_starts_with(function->name, search->symbol) ? length : 0);
    if (rest > function->name && (!*rest || text_starts_with(rest, "@@")))
        search->found = *function;
}

struct found_function function_search_exported(struct code_files *files, const char *symbol)
{
    struct binding_search search = {.symbol = symbol};
    ARRAY_EACH(file, files->list) {
        if (code_file_read(files, *file))
            object_each_function((*file)->object, compare_symbol, &search);
        if (search.found.name)
            return (struct found_function){search.found.is_chooser ? NULL : *file,
                                           search.found.address, NULL};
    }
    return (struct found_function){0};
}

void found_functions_free(struct found_functions *found)
{
    ARRAY_EACH(function, found->list)
        free(function->symbol);
    ARRAY_FREE(found->list);
}

bool function_search_offset(const char *path, const char *name, uint64_t *offset,
                            struct error *error)
{
    CLEANUP(code_files_free) struct code_files files = {0};
    CLEANUP(found_functions_free) struct found_functions found = {0};
    CLEANUP(notes_free) struct notes notes = {0};
    if (!code_files_add_path(&files, path, error) ||
        !function_search(&files, name, &found, &notes, error))
        return false;
    if (found.list.count != 1) {
        error_set(error, true, 0, "'%s' matches %zu functions in %s", name, found.list.count, path);
        return fail_fix(error, "give one's symbol, or use `pmutop calls -f`");
    }
    *offset = symtab_offset(&found.list.items->file->table, found.list.items->address);
    return true;
}
