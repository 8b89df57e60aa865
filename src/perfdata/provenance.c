#include "perfdata/provenance.h"

#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/text.h"
#include "symbolize/files/locate.h"
#include "symbolize/kernel.h"

enum { MOST_FILES_TRIED = 64 };

static bool has_a_file_of_ours(const struct tracker *tracker, uint64_t written_ns)
{
    size_t tried = 0;
    ARRAY_EACH(pending, tracker->pending) {
        struct module_identity identity = pending->identity;
        if (identity.kind != MODULE_FILE || !identity.inode || tried++ >= MOST_FILES_TRIED)
            continue;
        identity.recorded_ns = written_ns;
        if (locate_path_is(pending->text, &identity))
            return true;
    }
    return false;
}

/* Machines that were made from one image can share a name and their inodes, but not a boot. */
static bool is_this_boot(const struct tracker *tracker)
{
    ARRAY_EACH(meta, tracker->pending) {
        if (meta->identity.kind == MODULE_KERNEL && meta->offset && kernel_anchor(meta->text))
            return kernel_symbol_address(kernel_anchor(meta->text)) == meta->offset;
    }
    return false;
}

struct origin {
    bool this_machine, this_kernel, this_boot;
    uint64_t written_ns;
    struct build_id kernel, vdso;
};

static struct origin find_origin(const struct perf_header *header, uint64_t written_ns,
                                 const struct tracker *tracker)
{
    struct utsname here = {0};
    struct origin origin = {.written_ns = written_ns, .kernel = kernel_build_id()};
    struct build_id recorded = perf_header_build_id(header, "[kernel.kallsyms]");
    uname(&here);
    origin.this_machine = header->host[0] ? text_equal(header->host, here.nodename)
                                          : has_a_file_of_ours(tracker, written_ns);
    bool same_release = !header->release[0] || text_equal(header->release, here.release);
    origin.this_boot = origin.this_machine && same_release && is_this_boot(tracker) &&
                       (!recorded.size || build_id_equal(&recorded, &origin.kernel));
    origin.this_kernel = origin.this_boot || build_id_equal(&recorded, &origin.kernel);
    if (origin.this_kernel)
        origin.vdso = locate_own_vdso_id();
    return origin;
}

/* The build ids are filed by path, so they say nothing of a path that two files had in turn. */
struct path_use {
    uint32_t key;
    uint64_t inode, generation;
    bool shared;
};

struct path_uses {
    struct pool paths;
    TABLE(struct path_use) uses;
};

static struct path_use *note_use(struct path_uses *all, const struct meta *meta)
{
    uint32_t path = pool_intern_string(&all->paths, meta->text);
    uint32_t id = TABLE_INTERN(all->uses, &path);
    struct path_use *use = &all->uses.items[id];
    use->shared |= (use->inode && meta->identity.inode && use->inode != meta->identity.inode) ||
                   (use->generation && meta->generation && use->generation != meta->generation);
    use->inode = MAX(use->inode, meta->identity.inode);
    use->generation = MAX(use->generation, meta->generation);
    return use;
}

static void settle(const struct perf_header *header, const struct origin *origin,
                   const struct path_use *use, struct meta *meta)
{
    struct module_identity *identity = &meta->identity;
    const char *path = identity->kind == MODULE_KERNEL && kernel_anchor(meta->text)
                           ? "[kernel.kallsyms]"
                           : meta->text;
    if (!identity->build_id.size && !use->shared)
        identity->build_id = perf_header_build_id(header, path);
    if (identity->kind == MODULE_KERNEL)
        identity->text_address = meta->offset;
    if (!identity->build_id.size && identity->kind == MODULE_KERNEL && origin->this_boot)
        identity->build_id = origin->kernel;
    if (!identity->build_id.size && identity->kind == MODULE_VDSO && meta->start > UINT32_MAX)
        identity->build_id = origin->vdso;
    if (identity->kind == MODULE_KERNEL_OBJECT && origin->this_boot)
        identity->text_address = meta->start;
    if (identity->build_id.size || !origin->this_machine) {
        identity->device = identity->inode = 0;
    } else {
        identity->recorded_ns = origin->written_ns;
        identity->generation = use->shared ? meta->generation : use->generation;
    }
}

void provenance_settle(const struct perf_header *header, uint64_t written_ns,
                       struct tracker *tracker)
{
    struct origin origin = find_origin(header, written_ns, tracker);
    struct path_uses all = {0};
    ARRAY_EACH(pending, tracker->pending) {
        if (pending->kind == META_MAP || pending->kind == META_DATA_MAP)
            note_use(&all, pending);
    }
    ARRAY_EACH(pending, tracker->pending) {
        if (pending->kind == META_MAP || pending->kind == META_DATA_MAP)
            settle(header, &origin, note_use(&all, pending), pending);
    }
    pool_free(&all.paths);
    TABLE_FREE(all.uses);
}
