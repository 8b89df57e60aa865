/* PAPI's description of the process: its program, its libraries and its memory. */
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/papi/shared.h"

static PAPI_exe_info_t executable;

static void take_segments(const struct dl_phdr_info *object, PAPI_address_map_t *map)
{
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        char *start = (char *)(object->dlpi_addr + segment->p_vaddr);
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X) {
            map->text_start = map->text_start ? map->text_start : start;
            map->text_end = start + segment->p_memsz;
        } else if (segment->p_type == PT_LOAD && segment->p_flags & PF_W) {
            map->data_start = map->data_start ? map->data_start : start;
            map->data_end = map->bss_start = start + segment->p_filesz;
            map->bss_end = start + segment->p_memsz;
        }
    }
}

/* The program is the first object. */
static int take_program(struct dl_phdr_info *object, size_t size, void *map)
{
    (void)size;
    take_segments(object, map);
    return 1;
}

static void describe_executable(void)
{
    if (readlink("/proc/self/exe", executable.fullname, PAPI_HUGE_STR_LEN - 1) < 0)
        PAPI_COPY(executable.fullname, program_invocation_name);
    PAPI_COPY(executable.address_info.name, basename(executable.fullname));
    dl_iterate_phdr(take_program, &executable.address_info);
}

const PAPI_exe_info_t *PAPI_get_executable_info(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, describe_executable);
    return &executable;
}

/* The program and the vDSO have no path. */
static int take_library(struct dl_phdr_info *object, size_t size, void *context)
{
    PAPI_shlib_info_t *list = context;
    (void)size;
    if (!strchr(object->dlpi_name, '/'))
        return 0;
    PAPI_address_map_t *more = realloc(list->map, (size_t)(list->count + 1) * sizeof *more);
    if (!more)
        return PAPI_ENOMEM;
    list->map = more;
    PAPI_address_map_t *map = memset(&more[list->count++], 0, sizeof *more);
    PAPI_COPY(map->name, object->dlpi_name);
    take_segments(object, map);
    return 0;
}

static bool same_libraries(const PAPI_shlib_info_t *one, const PAPI_shlib_info_t *other)
{
    return one->count == other->count &&
           (!one->count ||
            memcmp(one->map, other->map, (size_t)one->count * sizeof *one->map) == 0);
}

/* A list that has not changed stays in place, as another thread may be reading it. */
const PAPI_shlib_info_t *PAPI_get_shared_lib_info(void)
{
    static PAPI_shlib_info_t libraries;
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    PAPI_shlib_info_t now = {0};
    int result = dl_iterate_phdr(take_library, &now);
    PAPI_address_map_t *unused = now.map;
    pthread_mutex_lock(&lock);
    if (!result && !same_libraries(&libraries, &now)) {
        unused = libraries.map;
        libraries = now;
    }
    pthread_mutex_unlock(&lock);
    free(unused);
    return papi_answer(result) ? NULL : &libraries;
}

static void take_status_line(const char *line, PAPI_dmem_info_t *memory)
{
    const struct {
        const char *label;
        long long *field;
    } fields[] = {
        {"VmPeak:", &memory->peak},    {"VmSize:", &memory->size},
        {"VmRSS:", &memory->resident}, {"VmHWM:", &memory->high_water_mark},
        {"RssFile:", &memory->shared}, {"RssShmem:", &memory->shared},
        {"VmExe:", &memory->text},     {"VmLib:", &memory->library},
        {"VmData:", &memory->heap},    {"VmLck:", &memory->locked},
        {"VmStk:", &memory->stack},    {"VmPTE:", &memory->pte},
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        size_t length = strlen(fields[i].label);
        if (strncmp(line, fields[i].label, length) == 0)
            *fields[i].field += strtoll(line + length, NULL, 10);
    }
}

int PAPI_get_dmem_info(PAPI_dmem_info_t *memory)
{
    char line[256];
    FILE *status = memory ? fopen("/proc/self/status", "re") : NULL;
    if (!status)
        return papi_result(memory ? PAPI_ESYS : PAPI_EINVAL);
    *memory = (PAPI_dmem_info_t){.pagesize = getpagesize()};
    while (fgets(line, sizeof line, status))
        take_status_line(line, memory);
    fclose(status);
    return PAPI_OK;
}
