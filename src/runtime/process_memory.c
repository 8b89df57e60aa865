#include "runtime/process_memory.h"

#include <errno.h>
#include <sys/uio.h>

#include "base/array.h"
#include "base/index.h"
#include "base/user/lent.h"

enum { LINE_BYTES = 512, LINE_COUNT = 1024, LONGEST_KEPT_READ = 4 * LINE_BYTES };

struct memory_line {
    uint64_t address, generation;
    pid_t pid;
    bool is_readable;
    uint8_t bytes[LINE_BYTES];
};

void process_memory_free(struct process_memory *memory)
{
    free(memory->lines);
    memory->lines = NULL;
}

void process_memory_refresh(struct process_memory *memory)
{
    memory->generation++;
}

/* Returns 0, or why not. */
static int read_from(pid_t pid, uint64_t address, void *to, size_t size)
{
    INSPECTING_OTHERS;
    ssize_t got = process_vm_readv(pid, &(struct iovec){to, size}, 1,
                                   &(struct iovec){(void *)(uintptr_t)address, size}, 1, 0);
    return got < 0 ? errno : got == (ssize_t)size ? 0 : EFAULT;
}

bool process_read_now(const struct process_memory *memory, uint64_t address, void *to, size_t size)
{
    int code = read_from(memory->pid, address, to, size);
    return (code == ESRCH ? read_from(memory->tid, address, to, size) : code) == 0;
}

static const struct memory_line *line_at(struct process_memory *memory, uint64_t address)
{
    if (!memory->lines)
        memory->lines = memory_zeroed(LINE_COUNT, sizeof *memory->lines);
    struct memory_line *line = &memory->lines[hash_mix(address, 0) % LINE_COUNT];
    if (line->address != address || line->generation != memory->generation ||
        line->pid != memory->pid) {
        line->address = address;
        line->generation = memory->generation;
        line->pid = memory->pid;
        line->is_readable = process_read_now(memory, address, line->bytes, LINE_BYTES);
    }
    return line;
}

static bool read_lines(struct process_memory *memory, uint64_t address, char *to, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        size_t skipped = (address + done) % LINE_BYTES;
        const struct memory_line *line = line_at(memory, address + done - skipped);
        if (!line->is_readable)
            return false;
        part = MIN(size - done, LINE_BYTES - skipped);
        memcpy(to + done, line->bytes + skipped, part);
    }
    return true;
}

bool process_read(struct process_memory *memory, uint64_t address, void *to, size_t size)
{
    bool is_read = size > LONGEST_KEPT_READ ? process_read_now(memory, address, to, size)
                                            : read_lines(memory, address, to, size);
    if (!is_read)
        memset(to, 0, size);
    return is_read;
}

uint64_t process_number(struct process_memory *memory, uint64_t address, size_t size)
{
    uint64_t number = 0;
    process_read(memory, address, &number, MIN(size, sizeof number));
    return number;
}

bool process_string(struct process_memory *memory, uint64_t address, char *text, size_t room)
{
    text[room - 1] = '\0';
    for (size_t done = 0, part; done < room - 1; done += part) {
        part = MIN(room - 1 - done, LINE_BYTES - (address + done) % LINE_BYTES);
        if (!process_read(memory, address + done, text + done, part))
            return false;
        if (memchr(text + done, '\0', part))
            break;
    }
    return true;
}

bool process_memory_is_denied(pid_t pid, uint64_t address)
{
    return read_from(pid, address, &(char){0}, 1) == EPERM;
}
