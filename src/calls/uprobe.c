#include "calls/uprobe.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "calls/plan/function_search.h"
#include "calls/plan/probe_plan.h"
#include "tasks/members.h"

struct uprobe {
    struct catalog *catalog;
    struct code_files files;
    struct code_file *file;
    const char *name;
    ARRAY(uint64_t) offsets;
};

static void uprobe_free(struct uprobe *uprobe)
{
    code_files_free(&uprobe->files);
    ARRAY_FREE(uprobe->offsets);
}

/* An event is inherited, so its probes are there while any of the target's children starts. */
static bool add_plan(struct uprobe *uprobe, const struct probe_plan *plan, struct error *error)
{
    if (plan->copier)
        return probe_plan_explain_copier(plan, uprobe->name, error);
    if (plan->loops_to_entry) {
        error_set(
            error, false, ENOTSUP,
            "a loop begins at the first instruction of %s, so an event would count its rounds",
            uprobe->name);
        return fail_fix(error, "`pmutop calls -f` tells them from calls");
    }
    ARRAY_PUSH(uprobe->offsets, plan->points.items->offset);
    return true;
}

/* An old version often calls the default one, so the two are not added up. */
static bool choose_versions(struct uprobe *uprobe, struct found_functions *found,
                            struct error *error)
{
    bool has_default = false;
    ARRAY_EACH(each, found->list) {
        has_default |= !each->is_former;
        if (each == found->list.items || found_functions_are_kin(each, found->list.items))
            continue;
        error_set(error, true, 0, "'%s' matches %zu functions in %s", uprobe->name,
                  found->list.count, uprobe->file->module->path);
        return fail_fix(error, "give one's symbol, or use `pmutop calls -f`");
    }
    for (size_t i = found->list.count; has_default && i-- > 0;) {
        char *symbol = found->list.items[i].symbol;
        if (!found->list.items[i].is_former)
            continue;
        notes_set(
            &uprobe->catalog->notes, symbol,
            "a uprobe counts the default version of its function; for programs that were linked "
            "against an older %s, put %s after the name",
            uprobe->file->module->name, strchr(symbol, '@'));
        free(symbol);
        ARRAY_REMOVE(found->list, i, 1);
    }
    return true;
}

static bool add_function(struct uprobe *uprobe, const char *pattern, struct error *error)
{
    CLEANUP(found_functions_free) struct found_functions found = {0};
    struct notes *notes = &uprobe->catalog->notes;
    if (!function_search(&uprobe->files, pattern, &found, notes, error) ||
        !choose_versions(uprobe, &found, error))
        return false;
    ARRAY_EACH(each, found.list) {
        CLEANUP(probe_plan_free) struct probe_plan plan = {0};
        char sharers[192];
        bool is_counted_later = false;
        if (!probe_plan_make(&uprobe->files, each->file, each->address, uprobe->name, &plan, error))
            return false;
        ARRAY_EACH(other, found.list)
            is_counted_later |= other->address == plan.forwards_to;
        if (!is_counted_later && !add_plan(uprobe, &plan, error))
            return false;
        found_function_describe_sharers(each, sharers, sizeof sharers);
        if (*sharers)
            notes_set(notes, each->symbol, "%s: %s", uprobe->name, sharers);
    }
    return true;
}

static bool find_offsets(struct uprobe *uprobe, const char *place, struct error *error)
{
    CLEANUP(probe_plan_free) struct probe_plan plan = {0};
    const char *colon = strchr(place, ':');
    char path[PATH_MAX];
    uint64_t offset;
    if (!colon || colon == place || !colon[1]) {
        error_set(error, true, 0, "'uprobe:%s' needs a file and a function", place);
        return fail_fix(error, "write uprobe:./app:parse, or uprobe:/PATH/TO/FILE:0xOFFSET");
    }
    bool is_bare = !memchr(place, '/', (size_t)(colon - place));
    text_format(path, sizeof path, "%s%.*s", is_bare ? "./" : "", (int)(colon - place), place);
    if (is_bare && access(path, F_OK) != 0) {
        error_set(error, true, 0, "there is no file '%s' here", path + 2);
        return fail_fix(error, "a uprobe takes the path of a program or library, as ldd prints it");
    }
    if (!(uprobe->file = code_files_add_path(&uprobe->files, path, error)))
        return false;
    if (uprobe->catalog->command)
        code_files_add_command(&uprobe->files, uprobe->catalog->command);
    uprobe->name = colon + 1;
    if (text_starts_with(uprobe->name, "0x") && text_to_unsigned(uprobe->name, &offset))
        return probe_plan_make_at(&uprobe->files, uprobe->file, offset, &plan, error) &&
               add_plan(uprobe, &plan, error);
    text_append(path, sizeof path, "%s", colon);
    return add_function(uprobe, path, error);
}

bool uprobe_define(struct catalog *catalog, const char *place, uint64_t *id, struct error *error)
{
    CLEANUP(uprobe_free) struct uprobe uprobe = {.catalog = catalog};
    if (!find_offsets(&uprobe, place, error))
        return false;
    CLEANUP(probe_definition_close) struct probe_definition definition;
    if (!probe_definition_open(&definition, true, error))
        return false;
    ARRAY_EACH(offset, uprobe.offsets) {
        char path[PROBE_PATH_SIZE];
        if (!probe_definition_add(&definition, uprobe.file->descriptor, *offset, path, error))
            return false;
    }
    struct probe_ids ids;
    if (!probe_definition_ids(&definition, &ids, error))
        return false;
    ARRAY_PUSH(catalog->probes, (struct catalog_probe){take_descriptor(&definition.remover), ids});
    *id = ids.event;
    return true;
}

uint64_t uprobes_keep(struct uprobe_keepers *keepers, struct catalog *catalog,
                      const struct target *target)
{
    enum { PACE = 20 };
    CLEANUP(id_list_free) struct id_list processes = {0};
    uint64_t began_ns = clock_now_ns();
    if (!catalog->probes.count || !catalog->probes.items->ids.twin || !target_is_tree(target))
        return 0;
    if (began_ns < keepers->due_ns)
        return keepers->due_ns;
    while (keepers->list.count < catalog->probes.count)
        ARRAY_PUSH(keepers->list,
                   (struct probe_keeper){.ids = catalog->probes.items[keepers->list.count].ids});
    target_processes(target, &processes);
    ARRAY_EACH(keeper, keepers->list)
        probe_keeper_follow(keeper, &processes, &catalog->notes);
    uint64_t took_ns = clock_now_ns() - began_ns;
    return keepers->due_ns = began_ns + MIN(MAX(30 * NS_PER_MS, took_ns * PACE), NS_PER_S / 4);
}

void uprobe_keepers_free(struct uprobe_keepers *keepers)
{
    ARRAY_EACH(keeper, keepers->list)
        probe_keeper_free(keeper);
    ARRAY_FREE(keepers->list);
}
