#include "runtime/looks/task_programs.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "symbolize/dwarf/registers.h"

enum { MOST_BEING_READ = 64, MOST_KEPT = 512 };

void task_programs_open(struct task_programs *programs)
{
    *programs = (struct task_programs){0};
    worker_open(&programs->reader, "pmutop-runtimes", -1);
}

static void free_program(struct task_program *program)
{
    if (program->runtime && program->runtime->tasks->free_program)
        program->runtime->tasks->free_program(program->contents);
    runtime_file_close(&program->file);
    free(program);
}

static void leave_to_list(struct job *job)
{
    ((struct task_program *)job)->is_read = true;
}

void task_programs_close(struct task_programs *programs)
{
    worker_close(&programs->reader, leave_to_list);
    ARRAY_EACH(program, programs->list)
        free_program(*program);
    ARRAY_FREE(programs->list);
}

static void read_program(struct job *job)
{
    struct task_program *program = (struct task_program *)job;
    struct runtime_file *file = &program->file;
    GElf_Ehdr header;
    GElf_Phdr segment;
    elf_version(EV_CURRENT);
    file->elf = elf_begin(file->descriptor, ELF_C_READ_MMAP, NULL);
    file->is_native = gelf_getehdr(file->elf, &header) && architecture_native() &&
                      header.e_machine == architecture_native()->machine;
    program->code_start = UINT64_MAX;
    for (int i = 0; file->is_native && gelf_getphdr(file->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
            program->code_start = MIN(program->code_start, segment.p_vaddr);
    RUNTIME_EACH(row)
    {
        const struct task_support *tasks = (*row)->tasks;
        if (file->is_native && tasks && tasks->read_program &&
            (program->contents = tasks->read_program(file))) {
            program->runtime = *row;
            return;
        }
    }
    runtime_file_close(file);
    file->elf = NULL;
}

struct task_program *task_programs_use(struct task_programs *programs, pid_t pid)
{
    struct stat status;
    AUTO_CLOSE int descriptor = procfs_open(pid, "exe", O_RDONLY);
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        return NULL;
    struct program_identity identity = {status.st_dev, status.st_ino,
                                        (uint64_t)status.st_mtim.tv_sec * NS_PER_S +
                                            (uint64_t)status.st_mtim.tv_nsec};
    ARRAY_EACH(known, programs->list) {
        if (memcmp(&(*known)->identity, &identity, sizeof identity) == 0) {
            (*known)->users++;
            return *known;
        }
    }
    if (programs->reader.unfinished >= MOST_BEING_READ)
        return NULL;
    struct task_program *program = memory_zeroed(1, sizeof *program);
    *program = (struct task_program){.job.run = read_program,
                                     .identity = identity,
                                     .users = 1,
                                     .file.descriptor = take_descriptor(&descriptor)};
    ARRAY_PUSH(programs->list, program);
    worker_submit(&programs->reader, &program->job);
    return program;
}

void task_programs_release(struct task_program *program)
{
    if (program)
        program->users--;
}

void task_programs_update(struct task_programs *programs)
{
    for (struct job *job; (job = worker_take(&programs->reader));)
        leave_to_list(job);
    size_t kept = 0;
    ARRAY_EACH(program, programs->list) {
        /* One that has a runtime holds its file open. */
        if ((*program)->is_read && !(*program)->users &&
            ((*program)->runtime || programs->list.count > MOST_KEPT))
            free_program(*program);
        else
            programs->list.items[kept++] = *program;
    }
    programs->list.count = kept;
}
