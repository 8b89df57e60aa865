#include "runtime/go/program.h"

#include "base/text.h"

enum { MOST_PLACES = 8192 };

/* By the starts of their names. The numbers by which Go itself tells why a goroutine waits change
 * with each version, and only DWARF has their meaning. */
static const struct {
    const char *name;
    enum go_role role;
} roles[] = {
    {"runtime.semacquire", GO_LOCKS},
    {"golang.org/x/sync/semaphore.(*Weighted).Acquire", GO_LOCKS},
    {"sync.(*WaitGroup).Wait", GO_AWAITS},
    {"time.Sleep", GO_SLEEPS},
    {"internal/poll.runtime_pollWait", GO_POLLS},
    {"internal/poll.(*FD).Accept", GO_ACCEPTS},
    {"net.(*netFD).Read", GO_READS_SOCKET},
    {"net.(*netFD).read", GO_READS_SOCKET},
    {"os.(*File).", GO_USES_FILE},
    {"runtime.asyncPreempt2", GO_PLAIN},
    {"runtime.asyncPreempt", GO_INTERRUPTS},
};

void *go_program_read(const struct runtime_file *file)
{
    struct golang_table table;
    GElf_Phdr segment;
    if (!golang_open(&table, file->elf) || !table.flags_at)
        return NULL;
    struct go_program *program = memory_zeroed(1, sizeof *program);
    program->table = table;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD &&
            segment.p_memsz > segment.p_filesz + program->variable_bytes) {
            program->variables = (segment.p_vaddr + segment.p_filesz) & ~7ULL;
            program->variable_bytes = segment.p_memsz - segment.p_filesz;
        }
    }
    return program;
}

void go_program_free(void *program)
{
    TABLE_FREE(((struct go_program *)program)->places);
    free(program);
}

static enum go_role role_of(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (text_starts_with(name, roles[i].name))
            return roles[i].role;
    return GO_PLAIN;
}

struct go_place go_program_place(struct go_program *program, uint64_t address)
{
    uint32_t id = TABLE_FIND(program->places, &address);
    if (id != NO_ID)
        return program->places.items[id];
    uint64_t frame_bytes = 0;
    uint64_t start = 0;
    const char *name = golang_function_at(&program->table, address, &start);
    struct go_place place = {.key = address,
                             .frame = golang_frame_at(&program->table, address, &frame_bytes),
                             .role = role_of(name),
                             .is_runtime = text_starts_with(name, "runtime.") ||
                                           text_starts_with(name, "unique.runtime_"),
                             .is_entry = address == start};
    place.frame_bytes = (uint32_t)frame_bytes;
    if (program->places.count == MOST_PLACES)
        TABLE_CLEAR(program->places);
    id = TABLE_ADD(program->places, &address);
    program->places.items[id] = place;
    return place;
}
