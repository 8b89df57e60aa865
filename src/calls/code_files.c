#include "calls/code_files.h"

#include <fcntl.h>
#include <signal.h>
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
    *file = (struct code_file){module, pid, take_descriptor(&descriptor), status.st_dev,
                               .inode = status.st_ino};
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

void code_files_add_process(struct code_files *files, pid_t pid)
{
    discover_process(pid, pid, 0, add_mapping, files);
}

void code_files_add_command(struct code_files *files, const char *name)
{
    struct error ignored;
    char path[PATH_MAX];
    int ends[2];
    if (!command_find_file(name, path, sizeof path) ||
        !code_files_add_path(files, path, &ignored) || pipe2(ends, O_CLOEXEC) != 0)
        return;
    AUTO_FCLOSE FILE *answer = fdopen(ends[0], "r");
    AUTO_FREE char *line = NULL;
    struct command ldd = {0};
    struct command_setup setup = command_default_setup((char *[]){"ldd", "--", path, NULL});
    setup.streams[STDOUT_FILENO] = setup.streams[STDERR_FILENO] = ends[1];
    bool runs = command_fork(&ldd, &setup, &ignored) && command_release(&ldd, &ignored);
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
    command_end(&ldd, SIGKILL);
}

bool code_file_read(const struct code_files *files, struct code_file *file)
{
    if (file->object)
        return true;
    file->object = object_open(fcntl(file->descriptor, F_DUPFD_CLOEXEC, 0), &files->sources,
                               file->module, file->pid, &(struct error){0});
    if (file->object)
        object_read_symbols(file->object, &file->table);
    return file->object != NULL;
}

struct inode_search {
    uint64_t inodes[2]; /* an overlay can show one number in /proc, and another to stat */
    bool found;
};

static void compare_inode(void *context, const struct procfs_mapping *mapping)
{
    struct inode_search *search = context;
    search->found |= mapping->inode == search->inodes[0] || mapping->inode == search->inodes[1];
}

bool code_file_is_mapped_by(const struct code_file *file, pid_t pid)
{
    struct inode_search search = {{file->inode, file->module->identity.inode}, false};
    procfs_each_mapping(pid, compare_inode, &search);
    return search.found;
}

void code_files_release(struct code_files *files)
{
    ARRAY_EACH(file, files->list) {
        object_close((*file)->object);
        symtab_free(&(*file)->table);
        (*file)->object = NULL;
        (*file)->table = (struct symtab){0};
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
