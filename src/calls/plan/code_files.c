#include "calls/plan/code_files.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "maps/discover.h"
#include "tasks/command.h"
#include "tasks/procfs.h"

struct code_file *code_files_add(struct code_files *files, const struct module_identity *identity,
                                 const char *path, pid_t pid, struct error *error)
{
    const struct module *module = module_create_alone(identity, path);
    AUTO_CLOSE int descriptor = locate_module(&files->sources, module, pid, error);
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0) {
        module_free(module);
        return NULL;
    }
    ARRAY_EACH(known, files->list) {
        if ((*known)->device == status.st_dev && (*known)->inode == status.st_ino) {
            module_free(module);
            return *known;
        }
    }
    struct code_file *file = memory_zeroed(1, sizeof *file);
    *file = (struct code_file){module,        pid,           take_descriptor(&descriptor),
                               status.st_dev, status.st_ino, .sources = &files->sources};
    ARRAY_PUSH(files->list, file);
    return file;
}

struct code_file *code_files_add_path(struct code_files *files, const char *path,
                                      struct error *error)
{
    AUTO_FREE char *real = realpath(path, NULL);
    struct stat status;
    if (!real || stat(real, &status) != 0) {
        error_set_system(error, "cannot read %s", path);
        return NULL;
    }
    struct module_identity identity = {MODULE_FILE, .device = status.st_dev,
                                       .inode = status.st_ino};
    return code_files_add(files, &identity, real, 0, error);
}

static void add_mapping(void *files, const struct meta *meta)
{
    if (meta->kind == META_MAP && meta->identity.kind == MODULE_FILE)
        code_files_add(files, &meta->identity, meta->text, meta->pid, &(struct error){0});
}

/* The program is added by itself, as it may have moved all of its code out of its file. */
void code_files_add_process(struct code_files *files, pid_t pid)
{
    pid_t tid = procfs_running_thread(pid);
    char path[PATH_MAX];
    struct stat status;
    AUTO_CLOSE int program = procfs_open(tid, "exe", O_PATH);
    if (program >= 0 && fstat(program, &status) == 0 && procfs_program(tid, path, sizeof path)) {
        code_files_add(
            files,
            &(struct module_identity){MODULE_FILE, .device = status.st_dev, .inode = status.st_ino},
            path, tid, &(struct error){0});
    }
    discover_process(tid, tid, 0, add_mapping, files);
}

/* Empty for a static program, and for a script. */
static void read_loader(const struct code_file *file, char path[PATH_MAX])
{
    GElf_Phdr header;
    ssize_t size = 0;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file->descriptor, ELF_C_READ, NULL);
    for (int i = 0; gelf_getphdr(elf, i, &header); i++)
        if (header.p_type == PT_INTERP)
            size = pread(file->descriptor, path, MIN(header.p_filesz, PATH_MAX - 1),
                         (off_t)header.p_offset);
    path[MAX(size, 0)] = '\0';
    elf_end(elf);
}

void code_files_add_command(struct code_files *files, const char *name)
{
    struct error ignored;
    char path[PATH_MAX];
    int ends[2];
    char loader[PATH_MAX] = "";
    const struct code_file *program = command_find_file(name, path, sizeof path)
                                          ? code_files_add_path(files, path, &ignored)
                                          : NULL;
    if (program)
        read_loader(program, loader);
    if (!*loader || pipe2(ends, O_CLOEXEC) != 0)
        return;
    AUTO_FCLOSE FILE *answer = fdopen(ends[0], "r");
    AUTO_FREE char *line = NULL;
    struct command lister = {0};
    struct command_setup setup =
        command_default_setup((char *[]){loader, "--list", (char *)program->module->path, NULL});
    setup.streams[STDOUT_FILENO] = setup.streams[STDERR_FILENO] = ends[1];
    bool runs = command_fork(&lister, &setup, &ignored) && command_release(&lister, &ignored);
    close(ends[1]);
    /* "libc.so.6 => /lib/libc.so.6 (0x7f0e5c600000)" */
    for (size_t capacity = 0; runs && answer && getline(&line, &capacity, answer) > 0;) {
        char *start = strchr(line, '/');
        char *end = strstr(line, " (0x");
        if (start && end > start) {
            *end = '\0';
            code_files_add_path(
                files, strstr(line, " => ") ? strstr(line, " => ") + 4 : text_trim(line), &ignored);
        }
    }
    command_end(&lister, SIGKILL);
}

bool code_file_read(const struct code_files *files, struct code_file *file)
{
    if (file->object)
        return true;
    file->object = object_open(fcntl(file->descriptor, F_DUPFD_CLOEXEC, 0), &files->sources,
                               file->module, file->pid, &(struct error){0});
    if (!file->object)
        return false;
    object_read_symbols(file->object, &file->table);
    file->is_go = golang_open(&file->go, file->object->elf);
    return true;
}

/* Go and Rust link these libraries with a prefix to each name. */
static bool names_boring_self_test(const struct symtab *table)
{
    ARRAY_EACH(symbol, table->symbols) {
        const char *name = strstr(symtab_name(table, symbol), "BORINGSSL_");
        if (name && (text_equal(name, "BORINGSSL_integrity_test") ||
                     text_starts_with(name, "BORINGSSL_bcm_")))
            return true;
    }
    return false;
}

bool code_file_open_text(const struct code_files *files, struct code_file *file,
                         struct error *error)
{
    const struct architecture *native = architecture_native();
    GElf_Ehdr header;
    struct stat status;
    if (file->bytes)
        return true;
    if (!code_file_read(files, file) || !gelf_getehdr(file->object->elf, &header))
        return fail(error, ENOEXEC, "%s is not a valid ELF program or library", file->module->path);
    if (!native || header.e_machine != native->machine || header.e_ident[EI_CLASS] != ELFCLASS64)
        return fail(error, ENOTSUP, "%s cannot be probed: only native x86-64 and arm64 code can",
                    file->module->name);
    if (!file->decoder && !(file->decoder = decoder_open(header.e_machine, error)))
        return false;
    /* The kernel puts no breakpoints into a shared mapping, so these stay the file's bytes. */
    void *bytes =
        fstat(file->descriptor, &status) != 0
            ? MAP_FAILED
            : mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_SHARED, file->descriptor, 0);
    if (bytes == MAP_FAILED)
        return fail_system(error, "cannot read %s", file->module->path);
    file->bytes = bytes;
    file->size = (size_t)status.st_size;
    file->machine = header.e_machine;
    file->is_fixed = header.e_type == ET_EXEC;
    file->has_boring_self_test = names_boring_self_test(&file->table);
    file->frames = frame_table_open(&files->sources, file->module, file->pid, native);
    return true;
}

bool code_file_has_go_at(const struct code_file *file, uint64_t address)
{
    return golang_frame_at(&file->go, address, &(uint64_t){0}) != GOLANG_NONE;
}

struct mapping_search {
    uint64_t inodes[2]; /* an overlay can show one number in /proc, and another to stat */
    uint64_t offset;
    bool has_file, has_offset;
};

static void compare_mapping(void *context, const struct procfs_mapping *mapping)
{
    struct mapping_search *search = context;
    bool is_file = mapping->inode == search->inodes[0] || mapping->inode == search->inodes[1];
    search->has_file |= is_file && !mapping->shared;
    search->has_offset |= is_file && mapping->executable &&
                          search->offset - mapping->offset < mapping->end - mapping->start;
}

enum code_presence code_file_presence(const struct code_file *file, uint64_t offset, pid_t pid)
{
    struct mapping_search search = {{file->inode, file->module->identity.inode}, .offset = offset};
    pid_t tid = procfs_running_thread(pid);
    procfs_each_mapping(tid, compare_mapping, &search);
    if (!search.has_offset)
        procfs_each_data_mapping(tid, compare_mapping, &search);
    return search.has_offset ? CODE_MAPPED : search.has_file ? CODE_MOVED : CODE_ABSENT;
}

void code_files_release(struct code_files *files)
{
    ARRAY_EACH(each, files->list) {
        struct code_file *file = *each;
        if (file->bytes)
            munmap((void *)file->bytes, file->size);
        frame_table_close(file->frames);
        decoder_close(file->decoder);
        object_close(file->object);
        symtab_free(&file->table);
        *file =
            (struct code_file){file->module, file->pid,     file->descriptor,        file->device,
                               file->inode,  file->sources, .copying = file->copying};
    }
}

void code_files_free(struct code_files *files)
{
    code_files_release(files);
    ARRAY_EACH(file, files->list) {
        close((*file)->descriptor);
        module_free((*file)->module);
        free(*file);
    }
    ARRAY_FREE(files->list);
}
