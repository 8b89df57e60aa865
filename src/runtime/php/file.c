#include "runtime/php/file.h"

#include "base/text.h"
#include "bpf/runtimes/php_record.h"
#include "runtime/thread_variable.h"
#include "symbolize/elf/object.h"

/* r15 or x28, by its place among the registers that the kernel saves. */
#ifdef __aarch64__
enum { INSTRUCTION_REGISTER = 28 };
#else
enum { INSTRUCTION_REGISTER = 0 };
#endif

static const struct php_layout layouts[PHP_NEWEST - PHP_OLDEST + 1] = {
    {{0}, 488, 68, 72, 144, INSTRUCTION_REGISTER},  /* 8.0 */
    {{0}, 488, 68, 72, 144, INSTRUCTION_REGISTER},  /* 8.1 */
    {{0}, 488, 80, 88, 152, INSTRUCTION_REGISTER},  /* 8.2 */
    {{0}, 488, 76, 80, 144, INSTRUCTION_REGISTER},  /* 8.3 */
    {{0}, 488, 96, 104, 168, INSTRUCTION_REGISTER}, /* 8.4 */
    {{0}, 512, 96, 104, 168, INSTRUCTION_REGISTER}, /* 8.5 */
};

bool php_is_own_file(const char *path)
{
    return text_starts_with_any(text_base_name(path),
                                (const char *const[]){"php", "libphp", "mod_php", "lsphp", NULL});
}

/* By the header that it adds to its answers. 0 if there is none. */
static unsigned find_version(Elf *elf)
{
    static const char tag[] = "X-Powered-By: PHP/";
    char version[8] = "";
    GElf_Shdr header;
    const Elf_Data *data = elf_section_named(elf, ".rodata", &header);
    const char *found = data && data->d_size > sizeof version
                            ? memmem(data->d_buf, data->d_size - sizeof version, tag, strlen(tag))
                            : NULL;
    if (found)
        memcpy(version, found + strlen(tag), sizeof version - 1);
    char *end;
    unsigned long major = strtoul(version, &end, 10);
    return *end == '.' ? (unsigned)(100 * major + strtoul(end + 1, NULL, 10)) : 0;
}

static void read_spans(const struct runtime_file *file, struct interpreter *interpreter)
{
    static const char *const prefixes[] = {"zend_", "php_", "ZEND_", "zif_", PHP_EVALUATOR, NULL};
    CLEANUP(symtab_free) struct symtab table = {0};
    runtime_file_functions(file, &table);
    interpreter_find_evaluator(interpreter, &table, PHP_EVALUATOR);
    interpreter_find_code(interpreter, &table,
                          php_is_own_file(file->module->path) ? NULL : prefixes);
}

bool php_read_file(struct runtime_file *file, struct interpreter *interpreter)
{
    /* A program that only links to the library may have a copy of the globals, but not this. */
    if (!runtime_file_symbol(file, PHP_EVALUATOR))
        return false;
    interpreter->version = find_version(file->elf);
    if (interpreter->version < PHP_OLDEST || interpreter->version > PHP_NEWEST || !file->is_native)
        return true;
    struct php_layout layout = layouts[interpreter->version - PHP_OLDEST];
    interpreter->root = runtime_file_symbol(file, "executor_globals");
    if (!interpreter->root && thread_variable_find(file, "_tsrm_ls_cache", &layout.resources))
        interpreter->root = runtime_file_symbol(file, "executor_globals_offset");
    interpreter->is_readable = interpreter->root != 0;
    memcpy(interpreter->layout, &layout, sizeof layout);
    if (interpreter->is_readable)
        read_spans(file, interpreter);
    return true;
}
