/* Stands in for libpfm4 in the program, and loads it at the first call. Loading relocates 2 MiB of
 * tables, and most runs name no native event. Without the library no such name is known. Any
 * thread. */
#include <dlfcn.h>
#include <perfmon/pfmlib.h>

static void *find(const char *name)
{
    void *library = dlopen("libpfm.so.4", RTLD_NOW | RTLD_NODELETE);
    return library ? dlsym(library, name) : NULL;
}

#define FORWARD(otherwise, function, ...)                                                          \
    __typeof__(function) *real = find(#function);                                                  \
    return real ? real(__VA_ARGS__) : (otherwise)

pfm_err_t pfm_initialize(void)
{
    FORWARD(PFM_ERR_NOINIT, pfm_initialize);
}

const char *pfm_strerror(int code)
{
    FORWARD("libpfm4 is not installed", pfm_strerror, code);
}

pfm_err_t pfm_get_pmu_info(pfm_pmu_t pmu, pfm_pmu_info_t *output)
{
    FORWARD(PFM_ERR_NOINIT, pfm_get_pmu_info, pmu, output);
}

int pfm_get_event_next(int idx)
{
    FORWARD(-1, pfm_get_event_next, idx);
}

pfm_err_t pfm_get_event_info(int idx, pfm_os_t os, pfm_event_info_t *output)
{
    FORWARD(PFM_ERR_NOINIT, pfm_get_event_info, idx, os, output);
}

pfm_err_t pfm_get_event_attr_info(int eidx, int aidx, pfm_os_t os, pfm_event_attr_info_t *output)
{
    FORWARD(PFM_ERR_NOINIT, pfm_get_event_attr_info, eidx, aidx, os, output);
}

pfm_err_t pfm_get_os_event_encoding(const char *str, int dfl_plm, pfm_os_t os, void *args)
{
    FORWARD(PFM_ERR_NOINIT, pfm_get_os_event_encoding, str, dfl_plm, os, args);
}
