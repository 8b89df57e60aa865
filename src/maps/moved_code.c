#include "maps/moved_code.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "symbolize/files/locate.h"

#define PATIENCE_NS (5 * NS_PER_S)
#define LOOK_NS (50 * NS_PER_MS)

enum { WINDOW_BYTES = 4096, MOST_WINDOWS = 64, MOST_SEGMENTS = 32, MOST_AWAITED = 16 };

struct copy {
    uint64_t start, end, inode;
    bool is_settled;
};

struct search {
    struct meta asked; /* the task, the time and the addresses */
    meta_visitor *visit;
    void *context;
    int memory; /* -1 if we may not read it */
    ARRAY(struct copy) copies;
    size_t passed;      /* of the copies, those that have had their turn at the file after them */
    bool is_unfinished; /* some that should have code has none yet */
};

struct source_file {
    int file;
    struct meta mapping; /* its path and identity */
    Elf64_Phdr segments[MOST_SEGMENTS];
    size_t segment_count;
};

bool may_hold_moved_code(const struct meta *mapping)
{
    /* Hugetlbfs, tmpfs and memfds have no device. */
    return mapping->kind == META_MAP &&
           (mapping->identity.kind == MODULE_JIT ||
            (mapping->identity.kind == MODULE_FILE && !major(mapping->identity.device) &&
             (!strstr(mapping->text, ".so") || text_starts_with(mapping->text, "/memfd:"))));
}

static bool read_segments(struct source_file *source)
{
    Elf64_Ehdr header;
    if (pread(source->file, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    source->segment_count = MIN(header.e_phnum, MOST_SEGMENTS);
    size_t size = source->segment_count * sizeof *source->segments;
    return pread(source->file, source->segments, size, (off_t)header.e_phoff) == (ssize_t)size;
}

static bool is_code(const Elf64_Phdr *segment)
{
    return segment->p_type == PT_LOAD && segment->p_flags & PF_X;
}

enum likeness { DIFFERENT, SAME, ONLY_PADDING };

static enum likeness compare_bytes(struct search *search, int file, uint64_t address,
                                   uint64_t offset, size_t size)
{
    enum { BREAKPOINT = 0xcc };
    uint8_t found[WINDOW_BYTES];
    uint8_t wanted[WINDOW_BYTES];
    if (pread(search->memory, found, size, (off_t)address) != (ssize_t)size ||
        pread(file, wanted, size, (off_t)offset) != (ssize_t)size)
        return DIFFERENT;
    bool is_empty = true;
    size_t same = 0;
    size_t breakpoints = 0;
    for (size_t i = 0; i < size; i++) {
        is_empty &= !found[i];
        same += found[i] == wanted[i];
        breakpoints += found[i] != wanted[i] && found[i] == BREAKPOINT;
    }
    if (is_empty && same == size)
        return ONLY_PADDING;
    search->is_unfinished |= is_empty;
    return !is_empty && same + breakpoints == size && breakpoints <= size / 16 ? SAME : DIFFERENT;
}

/* A large piece is judged in parts, each by its last bytes, as those are copied last. Returns
 * whether any is the file's. */
static bool tell_of_same(struct search *search, int file, struct meta piece)
{
    uint64_t end = piece.start + piece.size;
    uint64_t step = (piece.size / WINDOW_BYTES / MOST_WINDOWS + 1) * WINDOW_BYTES;
    uint64_t to_offset = piece.offset - piece.start;
    bool any = false;
    piece.size = 0;
    for (uint64_t at = piece.start, next; at < end; at = next) {
        next = MIN(at / WINDOW_BYTES * WINDOW_BYTES + step, end);
        size_t size = MIN(next - at, WINDOW_BYTES);
        enum likeness likeness = search->memory < 0 ? SAME
                                                    : compare_bytes(search, file, next - size,
                                                                    next - size + to_offset, size);
        if (likeness == ONLY_PADDING)
            likeness = compare_bytes(search, file, at, at + to_offset, size);
        bool same = likeness == SAME;
        any |= same;
        piece.size += same ? next - at : 0;
        piece.offset = piece.start + to_offset;
        if (piece.size && (!same || next == end))
            search->visit(search->context, &piece);
        if (!same) {
            piece.start = next;
            piece.size = 0;
        }
    }
    return any;
}

/* `bias` is what the loader has added to the file's addresses. */
static void try_bias(struct search *search, const struct source_file *source, uint64_t bias)
{
    for (size_t i = 0; i < source->segment_count; i++) {
        const Elf64_Phdr *segment = &source->segments[i];
        uint64_t start = bias + segment->p_vaddr;
        ARRAY_EACH(copy, search->copies) {
            struct meta piece = source->mapping;
            piece.start = MAX(copy->start, start);
            piece.offset = segment->p_offset + (piece.start - start);
            uint64_t end = MIN(copy->end, start + segment->p_filesz);
            piece.size = end - piece.start;
            if (is_code(segment) && piece.start < end && copy->inode != piece.identity.inode)
                copy->is_settled |= tell_of_same(search, source->file, piece);
        }
    }
}

/* The kernel remembers where it put the program's code, even if no mapping of the file is left. */
static void try_program(struct search *search)
{
    char path[PATH_MAX];
    struct task_status task;
    struct stat status;
    AUTO_CLOSE int link = procfs_open(search->asked.tid, "exe", O_PATH);
    if (link < 0 || fstat(link, &status) != 0 || !procfs_status(search->asked.tid, &task))
        return;
    bool any = false;
    ARRAY_EACH(copy, search->copies)
        any |= copy->start < task.end_code && copy->end > task.start_code &&
               copy->inode != status.st_ino;
    if (!any || !procfs_program(search->asked.tid, path, sizeof path))
        return;
    AUTO_CLOSE int file = file_open_regular("/proc/self/fd/%d", link);
    struct source_file source = {file, .mapping = search->asked};
    source.mapping.text = path;
    source.mapping.identity = (struct module_identity){
        .kind = MODULE_FILE, .device = status.st_dev, .inode = status.st_ino};
    uint64_t lowest = UINT64_MAX;
    if (!read_segments(&source))
        return;
    for (size_t i = 0; i < source.segment_count; i++)
        lowest = is_code(&source.segments[i]) ? MIN(lowest, source.segments[i].p_vaddr) : lowest;
    try_bias(search, &source, task.start_code - lowest);
}

/* A library's data follow its code. So where they are not the start of their file, the copies just
 * before them may be its code. */
static void try_library(void *context, const struct meta *data)
{
    struct search *search = context;
    bool any = false;
    if (!data->identity.inode || module_kind_of_path(data->text, data->shared) != MODULE_FILE)
        return;
    for (; search->passed < search->copies.count; search->passed++) {
        const struct copy *copy = &search->copies.items[search->passed];
        if (copy->start > data->start)
            break;
        any |= !copy->is_settled && copy->inode != data->identity.inode && data->offset;
    }
    if (!any)
        return;
    struct error error;
    struct source_file source = {.mapping = search->asked};
    source.mapping.text = data->text;
    source.mapping.identity = data->identity;
    source.mapping.identity.kind = MODULE_FILE;
    const struct module module = {source.mapping.identity, .path = data->text};
    AUTO_CLOSE int file = source.file =
        locate_module(&(struct symbol_sources){0}, &module, search->asked.tid, &error);
    if (file < 0 || !read_segments(&source))
        return;
    uint64_t last = 0;
    for (size_t i = 0; i < source.segment_count; i++) {
        const Elf64_Phdr *segment = &source.segments[i];
        uint64_t bias = data->start - data->offset - (segment->p_vaddr - segment->p_offset);
        if (segment->p_type == PT_LOAD && bias != last)
            try_bias(search, &source, last = bias);
    }
}

static void list_copy(void *context, const struct meta *mapping)
{
    struct search *search = context;
    struct copy copy = {
        MAX(mapping->start, search->asked.start),
        MIN(mapping->start + mapping->size, search->asked.start + search->asked.size),
        mapping->identity.inode, false};
    if (copy.start < copy.end && may_hold_moved_code(mapping))
        ARRAY_PUSH(search->copies, copy);
}

enum outcome { SETTLED, UNFINISHED, GONE };

/* Where the memory may not be read, only the program's own addresses are evidence enough: no other
 * file is sure to be loaded still. */
static enum outcome look(const struct meta *asked, meta_visitor *visit, void *context)
{
    struct search search = {{META_MAP, asked->time, .pid = asked->pid, .tid = asked->tid,
                             .start = asked->start, .size = asked->size},
                            visit,
                            context,
                            .memory = -1};
    discover_code(asked->pid, asked->tid, 0, list_copy, &search);
    if (!search.copies.count)
        return GONE;
    AUTO_CLOSE int memory = search.memory = procfs_open(asked->tid, "mem", O_RDONLY);
    try_program(&search);
    if (memory >= 0)
        discover_data(asked->pid, asked->tid, 0, try_library, &search);
    ARRAY_FREE(search.copies);
    return search.is_unfinished ? UNFINISHED : SETTLED;
}

void moved_code_discover(int32_t pid, int32_t tid, uint64_t time, meta_visitor *visit,
                         void *context)
{
    look(&(struct meta){.time = time, .pid = pid, .tid = tid, .size = UINT64_MAX}, visit, context);
}

void moved_code_notice(struct moved_code *moved, const struct task_history *history,
                       const struct meta *mapping, meta_visitor *visit, void *context)
{
    const struct address_space *space =
        may_hold_moved_code(mapping) ? task_history_space_of(history, mapping->pid) : NULL;
    struct mapping covered =
        space ? address_space_file_in(space, mapping->start, mapping->start + mapping->size)
              : (struct mapping){0};
    bool was_program = covered.module && covered.module->serial == space->program_serial;
    visit(context, mapping);
    if (!covered.module || text_equal(covered.module->path, mapping->text))
        return;
    enum outcome outcome = look(mapping, visit, context);
    if (outcome == GONE && was_program)
        visit(context,
              &(struct meta){META_MAP, mapping->time, .pid = mapping->pid, .tid = mapping->tid,
                             .start = covered.start, .size = covered.end - covered.start,
                             .offset = covered.offset, .identity = covered.module->identity,
                             .text = covered.module->path});
    if (outcome == UNFINISHED && moved->awaited.count < MOST_AWAITED) {
        ARRAY_PUSH(moved->awaited, *mapping);
        ARRAY_LAST(moved->awaited).id = clock_now_ns() + PATIENCE_NS;
    }
}

void moved_code_look_again(struct moved_code *moved, meta_visitor *visit, void *context)
{
    uint64_t now = moved->awaited.count ? clock_now_ns() : 0;
    if (now <= moved->next_look_ns)
        return;
    moved->next_look_ns = now + LOOK_NS;
    for (size_t i = moved->awaited.count; i-- > 0;)
        if (look(&moved->awaited.items[i], visit, context) != UNFINISHED ||
            now > moved->awaited.items[i].id)
            ARRAY_REMOVE(moved->awaited, i, 1);
}

void moved_code_free(struct moved_code *moved)
{
    ARRAY_FREE(moved->awaited);
}
