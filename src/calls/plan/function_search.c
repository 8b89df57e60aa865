#include "calls/plan/function_search.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>

#include "base/text.h"
#include "symbolize/demangle.h"

struct search {
    const char *name, *version; /* the second is NULL for any, and empty for the default */
    uint64_t address;           /* where the name is one; else 0 */
    struct code_file *file;
    struct found_functions *found;
    size_t first; /* of the list, for this search */
    bool met_chooser, met_global, met_part;
    const struct code_file *chooser; /* where the name is bound to a choice among other names */
    const struct code_file *inliner;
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

static bool is_mangled(const char *symbol)
{
    return symbol[0] == '_' && symbol[1] && strchr("ZRD", symbol[1]);
}

/* Without its version, and what a compiler adds for a clone or a part. In Go's names and in Rust's,
 * a dot is no sign of those. The caller frees it. */
static char *source_symbol(const struct code_file *file, const char *symbol)
{
    static const char *const ends[] = {".constprop",   ".isra",       ".lto_priv",
                                       ".llvm",        ".part",       ".cold",
                                       ".specialized", ".localalias", ".__uniq"};
    char *bare = memory_copy_string(symbol);
    if (file->is_go) {
        bare[strlen(bare) - (text_ends_with(bare, ".abi0") ? strlen(".abi0") : 0)] = '\0';
        return bare;
    }
    bool has_own_dots = strstr(bare, "..") || text_starts_with(bare, "caml");
    bare[1 + strcspn(bare + 1, has_own_dots ? "@" : "@.")] = '\0';
    for (size_t i = 0; has_own_dots && i < COUNT_OF(ends); i++)
        if (strstr(bare, ends[i]))
            *strstr(bare, ends[i]) = '\0';
    return bare;
}

static bool matches(const struct search *search, const char *symbol)
{
    const char *pattern = search->name;
    if (text_equal(pattern, symbol))
        return true;
    if (!is_mangled(symbol) && !text_starts_with(symbol, "caml") && !strchr("*?[\\", *pattern) &&
        *pattern != *symbol)
        return false; /* spares most names the work below */
    AUTO_FREE char *bare = source_symbol(search->file, symbol);
    AUTO_FREE char *plain = demangle(bare, strchr(pattern, '(') != NULL);
    if (text_equal(pattern, bare) || matches_in_any_scope(pattern, plain))
        return true;
    drop_template_arguments(plain);
    return matches_in_any_scope(pattern, plain);
}

static bool is_listed(const struct search *search, uint64_t address)
{
    for (size_t i = search->first; i < search->found->list.count; i++)
        if (search->found->list.items[i].file == search->file &&
            search->found->list.items[i].address == address)
            return true;
    return false;
}

/* A clone takes all the calls of some callers. A part takes what is left of a call whose start was
 * inlined, and a cold part takes no call. */
static void consider(void *context, const struct defined_function *function)
{
    struct search *search = context;
    if (!matches(search, function->name) || text_ends_with(function->name, "@plt"))
        return;
    bool is_piece = !search->file->is_go && !text_equal(search->name, function->name) &&
                    (strstr(function->name, ".cold") || strstr(function->name, ".part") ||
                     strstr(function->name, ".resolver"));
    search->met_part |= is_piece && strstr(function->name, ".part");
    char symbol[4096];
    text_copy_span(symbol, sizeof symbol, function->name, strcspn(function->name, "@"));
    if (search->file->is_go)
        text_copy(symbol, sizeof symbol, function->name);
    const char *former = object_former_version(search->file->object, symbol, function->address);
    if (is_piece || (search->version && !text_equal(search->version, former ? former : "")))
        return;
    search->met_chooser |= function->is_chooser;
    search->met_global |= !function->is_chooser && !function->is_local && !former;
    if (former)
        text_append(symbol, sizeof symbol, "@%s", former);
    if (!function->is_chooser && !is_listed(search, function->address))
        ARRAY_PUSH(search->found->list,
                   (struct found_function){search->file, function->address,
                                           memory_copy_string(symbol), former != NULL});
}

/* Stripped Go has its names elsewhere. */
static void each_function(struct code_file *file, function_visitor *visit, void *context)
{
    object_each_function(file->object, visit, context);
    for (size_t i = 0; file->is_go && i < file->table.symbols.count; i++) {
        const struct symbol *symbol = &file->table.symbols.items[i];
        const char *name = symtab_name(&file->table, symbol);
        if (*name)
            visit(context, &(struct defined_function){name, symbol->start, false, true});
    }
}

struct found_function found_function_at(struct code_file *file, uint64_t address)
{
    const struct symbol *symbol = symtab_find(&file->table, address);
    const char *name = symbol && symbol->start == address ? symtab_name(&file->table, symbol) : "";
    char unnamed[32];
    text_format(unnamed, sizeof unnamed, "fn@0x%" PRIx64, address);
    return (struct found_function){file, address, memory_copy_string(*name ? name : unnamed),
                                   false};
}

/* The compiler's clones for each CPU bear the chooser's name, and stand for it. */
static bool has_clones(const struct search *search, size_t first)
{
    for (size_t i = first; i < search->found->list.count; i++)
        if (strchr(search->found->list.items[i].symbol, '.') &&
            !search->found->list.items[i].is_former)
            return true;
    return false;
}

static bool is_glob(const char *name)
{
    return strpbrk(name, "*?[") && !strstr(name, "operator") && !strchr(name, '(');
}

static void search_file(struct search *search, struct code_file *file)
{
    const char *last_part =
        strrchr(search->name, ':') ? strrchr(search->name, ':') + 1 : search->name;
    size_t first = search->found->list.count;
    bool is_bound_earlier = search->met_global;
    search->file = file;
    search->met_chooser = search->met_part = false;
    if (search->address) {
        if (symtab_find(&file->table, search->address))
            ARRAY_PUSH(search->found->list, found_function_at(file, search->address));
        return;
    }
    each_function(file, consider, search);
    if (search->met_chooser && !is_bound_earlier && !search->chooser && !has_clones(search, first))
        search->chooser = file;
    if (!search->inliner && !is_glob(last_part) &&
        (search->met_part || object_inlines(file->object, last_part)))
        search->inliner = file;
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

static bool explain_absence(const struct search *search, size_t file_count, struct error *error)
{
    if (search->chooser) {
        error_set(error, false, ENOTSUP,
                  "%s in %s only chooses among several functions, by the CPU", search->name,
                  search->chooser->module->name);
        return fail_fix(error,
                        "name those, as in -f '__%s_*', which takes the library's debug symbols",
                        search->name);
    }
    if (search->inliner) {
        error_set(error, false, ENOENT, "%s is inlined in %s, so it has no calls to probe",
                  search->name, search->inliner->module->name);
        return fail_fix(error, "measure its caller, or build it with the attribute noinline");
    }
    error_set(error, false, ENOENT, "no function matches '%s' in the %zu file%s that %s searched",
              search->name, file_count, file_count == 1 ? "" : "s",
              file_count == 1 ? "was" : "were");
    return fail_fix(error,
                    "it may be inlined or stripped. For a file that is not loaded yet, or that "
                    "a script runs, write ./PATH:NAME. Code of the kernel, a JIT or an interpreter "
                    "cannot be probed");
}

static void drop_from(struct found_functions *found, size_t first)
{
    while (found->list.count > first)
        free(found->list.items[--found->list.count].symbol);
}

bool function_search(struct code_files *files, const char *pattern, struct found_functions *found,
                     struct notes *notes, struct error *error)
{
    const char *separator = find_separator(pattern);
    AUTO_FREE char *file_name = memory_copy_string(pattern);
    AUTO_FREE char *name = memory_copy_string(separator ? separator + 1 : pattern);
    char *version = text_starts_with(name, "fn@") || strchr(name, '/') ? NULL : strchr(name, '@');
    struct search search = {name, NULL, .found = found, .first = found->list.count};
    const struct code_file *only = NULL;
    size_t searched = 0;
    const char *number = name + (text_starts_with(name, "fn@") ? strlen("fn@") : 0);
    if (text_starts_with(number, "0x") && !text_to_unsigned(number, &search.address))
        return fail_usage(error, "'%s' is not an address", number);
    if (search.address && !separator) {
        error_set(error, true, 0, "the address %s needs its file", number);
        return fail_fix(error, "write FILE:%s", name);
    }
    if (version) {
        search.version = version[1] == '@' ? "" : version + 1;
        *version = '\0';
    }
    file_name[separator ? separator - pattern : 0] = '\0';
    if (strchr(file_name, '/') && !(only = code_files_add_path(files, file_name, error)))
        return false;
    ARRAY_EACH(file, files->list) {
        if ((only ? *file != only : separator && !is_named(*file, file_name)) ||
            !code_file_read(files, *file))
            continue;
        searched++;
        search_file(&search, *file);
    }
    /* What else has that name is a private twin, or an old version: not what the program calls. */
    if (search.chooser && !is_glob(name))
        drop_from(found, search.first);
    if (separator && !only && !searched) {
        error_set(error, false, ENOENT, "the target has no file called '%s'", file_name);
        return fail_fix(error, "for one that is not loaded yet, write ./PATH:NAME");
    }
    if (found->list.count == search.first)
        return explain_absence(&search, searched, error);
    if (search.chooser)
        notes_set(notes, pattern,
                  "some functions in %s that match %s only choose among others, by the CPU, and "
                  "are not counted",
                  search.chooser->module->name, name);
    if (search.inliner)
        notes_set(notes, pattern,
                  "%s is also inlined into some callers, and those calls are not counted", name);
    return true;
}

struct binding_search {
    const char *symbol;
    struct object *object;
    struct defined_function found; /* has no name until it is */
};

static void compare_symbol(void *context, const struct defined_function *function)
{
    struct binding_search *search = context;
    if (!function->is_local && text_starts_with(function->name, search->symbol) &&
        strchr("@", function->name[strlen(search->symbol)]) &&
        !object_former_version(search->object, search->symbol, function->address))
        search->found = *function;
}

struct found_function function_search_exported(struct code_files *files, const char *symbol)
{
    ARRAY_EACH(file, files->list) {
        if (!code_file_read(files, *file))
            continue;
        struct binding_search search = {symbol, .object = (*file)->object};
        object_each_function((*file)->object, compare_symbol, &search);
        if (search.found.name)
            return (struct found_function){search.found.is_chooser ? NULL : *file,
                                           .address = search.found.address};
    }
    return (struct found_function){0};
}

void found_functions_free(struct found_functions *found)
{
    drop_from(found, 0);
    ARRAY_FREE(found->list);
}

bool found_functions_are_kin(const struct found_function *one, const struct found_function *other)
{
    AUTO_FREE char *bare = source_symbol(one->file, one->symbol);
    AUTO_FREE char *other_bare = source_symbol(other->file, other->symbol);
    /* Two of one symbol are static functions of different source files. */
    return one->file == other->file && text_equal(bare, other_bare) &&
           !text_equal(one->symbol, other->symbol);
}

struct sharers {
    const struct found_function *function;
    const char *name;
    char names[96];
    size_t count, unlisted;
};

static char *plain_name(const struct code_file *file, const char *symbol)
{
    AUTO_FREE char *bare = source_symbol(file, symbol);
    return demangle(bare, true);
}

/* A library gives one function several names, such as malloc and __libc_malloc. */
static bool is_inner_name_of(const char *inner, const char *name)
{
    name += strspn(name, "_");
    return *inner == '_' && text_ends_with(inner, name) &&
           (inner + strlen(inner) - strlen(name))[-1] == '_';
}

static void add_sharer(void *context, const struct defined_function *other)
{
    struct sharers *sharers = context;
    if (other->address != sharers->function->address || text_starts_with(other->name, "__GI_"))
        return;
    AUTO_FREE char *name = plain_name(sharers->function->file, other->name);
    if (text_equal(name, sharers->name) || is_inner_name_of(name, sharers->name) ||
        is_inner_name_of(sharers->name, name))
        return;
    if (sharers->count && strlen(sharers->names) + strlen(name) + 3 > sizeof sharers->names)
        sharers->unlisted++;
    else
        text_append(sharers->names, sizeof sharers->names, "%s%s", sharers->count++ ? ", " : "",
                    name);
}

void found_function_describe_sharers(const struct found_function *function, char *text, size_t size)
{
    AUTO_FREE char *name = plain_name(function->file, function->symbol);
    struct sharers sharers = {function, .name = name};
    each_function(function->file, add_sharer, &sharers);
    *text = '\0';
    if (sharers.count)
        text_format(text, size, "it has one code with %s", sharers.names);
    if (sharers.unlisted)
        text_append(text, size, " and %zu more", sharers.unlisted);
    if (sharers.count)
        text_append(text, size, ", whose calls are counted too");
}
