#include "symbolize/kernel_cache.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "base/user/cache.h"
#include "symbolize/kernel.h"

#define FILE_NAME "kernel-symbols"

/* The symbols follow it, and then their names. */
struct start {
    struct validity {
        char version[16], boot[40];
        uint64_t text_address; /* 0 if this user may not see it */
        uint64_t modules;
    } validity;
    uint64_t symbol_count, name_bytes;
};

static struct validity validity_now(void)
{
    struct validity now = {PMUTOP_VERSION, "", kernel_symbol_address("_stext"),
                           kernel_modules_stamp()};
    if (!file_read(now.boot, sizeof now.boot, "/proc/sys/kernel/random/boot_id"))
        now.text_address = 0;
    return now;
}

bool kernel_cache_has_place(void)
{
    char path[PATH_MAX];
    return cache_file_path(FILE_NAME, path);
}

bool kernel_cache_read(struct symtab *table)
{
    char path[PATH_MAX];
    struct start start;
    size_t size = 0;
    AUTO_CLOSE int file = cache_file_path(FILE_NAME, path) ? cache_file_open(path, &size) : -1;
    if (file < 0 || read(file, &start, sizeof start) != sizeof start)
        return false;
    struct validity now = validity_now();
    if (!now.text_address || memcmp(&now, &start.validity, sizeof now) != 0 ||
        start.symbol_count > size || !start.name_bytes || start.name_bytes > size ||
        size != sizeof start + start.symbol_count * sizeof(struct symbol) + start.name_bytes)
        return false;
    char *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    if (bytes == MAP_FAILED)
        return false;
    madvise(bytes, size, MADV_NOHUGEPAGE); /* few of its pages are ever read */
    if (bytes[size - 1]) {
        munmap(bytes, size);
        return false;
    }
    *table = (struct symtab){.symbols = {(void *)(bytes + sizeof start), start.symbol_count, 0},
                             .names = {bytes + size - start.name_bytes, start.name_bytes, 0},
                             .source_stamp = now.modules,
                             .mapping = bytes,
                             .mapped_bytes = size};
    return true;
}

static const char *module_of(const struct symtab *table, const struct symbol *symbol)
{
    return strchrnul(symtab_name(table, symbol), '\t');
}

static void keep(const struct symtab *table, struct validity validity, const char *path)
{
    uint64_t page = (uint64_t)getpagesize();
    ARRAY(struct symbol) lasting = {0};
    ARRAY_EACH(symbol, table->symbols) {
        const char *module = module_of(table, symbol);
        if (text_equal(module, "\t[bpf]") || text_starts_with(module, "\t[__builtin__"))
            continue;
        ARRAY_PUSH(lasting, *symbol);
        /* Later code can come to lie just after a module's. */
        if (*module && (symbol == &ARRAY_LAST(table->symbols) ||
                        symbol[1].start != symbol->start + symbol->size ||
                        !text_equal(module, module_of(table, symbol + 1))))
            ARRAY_LAST(lasting).size = (uint32_t)MIN(symbol->size, page - symbol->start % page);
    }
    struct start start = {validity, lasting.count, table->names.count};
    const struct iovec parts[] = {{&start, sizeof start},
                                  {lasting.items, lasting.count * sizeof *lasting.items},
                                  {table->names.items, table->names.count}};
    if (lasting.count)
        cache_file_write(path, parts, COUNT_OF(parts));
    ARRAY_FREE(lasting);
}

void kernel_cache_renew(struct symtab *table)
{
    char path[PATH_MAX];
    CLEANUP(symtab_free) struct symtab cached = {0};
    struct validity before = validity_now();
    int list = kernel_open_list();
    if (list < 0 && errno != EACCES && errno != EPERM)
        text_format(table->problem, sizeof table->problem, "cannot read /proc/kallsyms: %m");
    else
        kernel_read_symbols(list, NULL, 0, table);
    if (before.text_address && cache_file_path(FILE_NAME, path) && !kernel_cache_read(&cached))
        keep(table, before, path);
}
