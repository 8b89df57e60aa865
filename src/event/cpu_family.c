#include "event/cpu_family.h"

#include "base/text.h"

/* clang-format off */
static const struct {
    enum cpu_family family;
    bool hybrid;
    unsigned char models[16];
} intel_models[] = {
    {CPU_SANDY_BRIDGE, false, {0x2a, 0x2d, 0x3a, 0x3e, 0x3c, 0x3f, 0x45, 0x46}},
    {CPU_SKYLAKE, false, {0x3d, 0x47, 0x4f, 0x56, 0x4e, 0x5e, 0x55, 0x8e, 0x9e, 0xa5, 0xa6}},
    {CPU_ICE_LAKE, false, {0x6a, 0x6c, 0x7d, 0x7e, 0x9d, 0xa7, 0x8c, 0x8d, 0x8f, 0xcf, 0xad, 0xae, 0xd7}},
    {CPU_GRACEMONT, false, {0xbe}},
    {CPU_CRESTMONT, false, {0xaf, 0xb6}},
    {CPU_GRACEMONT, true, {0x97, 0x9a, 0xb7, 0xba, 0xbf}},
    {CPU_CRESTMONT, true, {0xaa, 0xac, 0xb5}},
    {CPU_SKYMONT, true, {0xbd, 0xc5, 0xc6}},
};
/* clang-format on */

/* By model, since a hypervisor hides `slots`. That serves for the models to come. */
static unsigned intel_family(const struct machine_id *id, const struct pmus *pmus)
{
    enum { DIAMOND_RAPIDS_FAMILY = 19 };
    for (size_t i = 0; id->family == 6 && id->model && i < COUNT_OF(intel_models); i++) {
        if (!memchr(intel_models[i].models, (int)id->model, sizeof intel_models[i].models))
            continue;
        /* The E-cores are absent, or turned off in the firmware. */
        return intel_models[i].hybrid && pmus->core_count == 1 ? CPU_ICE_LAKE
                                                               : intel_models[i].family;
    }
    ARRAY_EACH(pmu, pmus->list) {
        if (pmu->core && pmus->core_count == 1 &&
            (id->family == DIAMOND_RAPIDS_FAMILY || pmu_has_event(pmu, "slots")))
            return CPU_ICE_LAKE;
    }
    return 0;
}

static unsigned amd_family(const struct machine_id *id)
{
    bool is_zen_3 = id->model < 0x10 || (id->model >= 0x20 && id->model < 0x60);
    if (id->family == 0x19)
        return is_zen_3 ? CPU_ZEN_2 : CPU_ZEN_4;
    return id->family == 0x1a ? CPU_ZEN_5 : id->family == 0x17 && id->model >= 0x30 ? CPU_ZEN_2 : 0;
}

static unsigned arm_family(const struct machine_id *id)
{
    if (id->model == 0xd49)
        return id->revision < 3 ? CPU_EARLY_N2 : CPU_N2;
    return id->model == 0xd40 ? CPU_V1 : id->model == 0xd4f ? CPU_V2 : 0;
}

unsigned cpu_family_of(const struct machine_id *id, const struct pmus *pmus)
{
    return id->maker == MAKER_INTEL ? intel_family(id, pmus)
           : id->maker == MAKER_AMD ? amd_family(id)
           : id->maker == MAKER_ARM ? arm_family(id)
                                    : 0;
}

const char *cpu_cache_of_misses(enum cpu_maker maker, const char *architecture)
{
    if (text_list_has("aarch64,arm64", architecture))
        return "L1 data";
    return maker == MAKER_AMD ? "L2" : maker == MAKER_INTEL ? "last level" : "";
}
