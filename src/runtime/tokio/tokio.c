#include "runtime/tokio/tokio.h"

#include "symbolize/elf/object.h"

static void *find_text(Elf *elf, const char *section, const char *text)
{
    GElf_Shdr header;
    const Elf_Data *data = elf_section_named(elf, section, &header);
    return data && data->d_buf ? memmem(data->d_buf, data->d_size, text, strlen(text)) : NULL;
}

/* Even a stripped program names its compiler, and the files in which it may panic. */
static void *read_program(const struct runtime_file *file)
{
    return find_text(file->elf, ".comment", "rustc") ? find_text(file->elf, ".rodata", "/tokio-1.")
                                                     : NULL;
}

static const struct task_support tasks = {.unseen = "async Rust's tasks",
                                          .read_program = read_program};

const struct runtime tokio_runtime = {.tasks = &tasks};
