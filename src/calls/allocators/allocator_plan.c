#include "calls/allocators/allocator_plan.h"

#include <errno.h>

#include "base/text.h"

enum { ALLOCATES = 1, FREES = 2, IS_MAIN = 4 };

static const struct known_function {
    const char *names;
    enum allocator_call call;
    unsigned does;
} known_functions[] = {
    {"malloc", SIZE_IS_FIRST, ALLOCATES | IS_MAIN},
    {"free", FREES_FIRST, FREES | IS_MAIN},
    {"mallocx,_Znwm,_Znam", SIZE_IS_FIRST, ALLOCATES},
    {"calloc", SIZE_IS_PRODUCT, ALLOCATES},
    {"realloc,rallocx", SIZE_IS_SECOND, ALLOCATES | FREES},
    {"aligned_alloc,memalign", SIZE_IS_SECOND, ALLOCATES},
    {"posix_memalign", FILLS_FIRST, ALLOCATES},
    {"dallocx,sdallocx,free_sized,_ZdlPv,_ZdlPvm,_ZdaPv,_ZdaPvm", FREES_FIRST, FREES},
    {"sbrk", MAPS_FIRST, ALLOCATES},
    {"mmap", MAPS_SECOND, ALLOCATES},
    {"mremap", MAPS_THIRD, ALLOCATES | FREES},
    {"munmap", FREES_FIRST, FREES},
};

struct found {
    const struct known_function *known;
    uint64_t address;
    char name[32];
};

struct search {
    ARRAY(struct found) list;
    unsigned main_does;
};

/* A program that has jemalloc built in often gives its functions a prefix. */
static const char *without_prefix(const char *name)
{
    return text_starts_with(name, "je_")      ? name + strlen("je_")
           : text_starts_with(name, "_rjem_") ? name + strlen("_rjem_")
                                              : name;
}

static void consider(void *context, const struct defined_function *function)
{
    struct search *search = context;
    const char *name = without_prefix(function->name);
    for (size_t i = 0; !function->is_chooser && i < COUNT_OF(known_functions); i++) {
        const struct known_function *known = &known_functions[i];
        if (!text_list_has(known->names, name))
            continue;
        search->main_does |= known->does & IS_MAIN ? known->does : 0;
        ARRAY_PUSH(search->list, (struct found){known, function->address, ""});
        text_copy(ARRAY_LAST(search->list).name, sizeof search->list.items->name, function->name);
    }
}

static void add_points(struct allocator_plan *plan, const struct probe_plan *own,
                       const struct known_function *known)
{
    plan->is_for_settled |= own->copier != NULL;
    ARRAY_EACH(point, own->points) {
        if (known->does & ALLOCATES && (point->role == PROBE_ENTRY || point->role == PROBE_RETURN))
            ARRAY_PUSH(plan->points, (struct allocator_point){*point, known->call, false});
        if (known->does & FREES && point->role == PROBE_ENTRY)
            ARRAY_PUSH(plan->points, (struct allocator_point){*point, FREES_FIRST, true});
    }
}

/* An allocator whose frees go unseen would have all of its blocks taken for leaks. */
static bool add_file(struct allocator_plan *plan, struct code_file *file, struct error *error)
{
    struct search search = {0};
    bool is_whole = true;
    if (code_file_read(&plan->files, file))
        object_each_function(file->object, consider, &search);
    for (size_t i = 0; search.main_does == (ALLOCATES | FREES | IS_MAIN) && i < search.list.count;
         i++) {
        const struct found *found = &search.list.items[i];
        struct probe_plan own;
        struct error refusal;
        if (probe_plan_make(&plan->files, file, found->address, found->name, &own, &refusal)) {
            add_points(plan, &own, found->known);
            probe_plan_free(&own);
        } else if (found->known->does & IS_MAIN) {
            *error = refusal;
            is_whole = false;
        }
    }
    ARRAY_FREE(search.list);
    return is_whole;
}

bool allocator_plan_make(struct allocator_plan *plan, const struct symbol_sources *sources,
                         pid_t pid, struct error *error)
{
    *plan = (struct allocator_plan){.files.sources = *sources};
    code_files_add_process(&plan->files, pid);
    for (size_t i = 0; i < plan->files.list.count; i++)
        if (!add_file(plan, plan->files.list.items[i], error))
            return false;
    bool is_go = plan->files.list.count && plan->files.list.items[0]->is_go;
    return plan->points.count ||
           fail(error, is_go ? ALLOCATOR_IS_NOT_NEEDED : ENOENT, "no malloc is named in its files");
}

void allocator_plan_free(struct allocator_plan *plan)
{
    ARRAY_FREE(plan->points);
    code_files_free(&plan->files);
}
