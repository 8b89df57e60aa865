#include "unit.h"

#include "base/array.h"
#include "event/tracing.h"

TEST(kernels_that_can_lock_up_are_known_however_a_distribution_names_them)
{
    static const struct {
        bool locks_up;
        const char *release, *version;
    } kernels[] = {
        {false, "5.10.0-32-cloud-amd64", "#1 SMP Debian 5.10.223-1 (2024-08-10)"},
        {false, "5.15.0-91-generic", "#101-Ubuntu SMP"},
        {true, "5.19.0-50-generic", "#50-Ubuntu SMP"},
        {true, "6.1.25-37.47.amzn2023.x86_64", "#1 SMP"},
        {false, "6.1.38-59.109.amzn2023.x86_64", "#1 SMP"},
        {true, "6.1.35", ""},
        {false, "6.1.36", ""},
        {true, "6.1.0-9-amd64", "#1 SMP Debian 6.1.27-1 (2023-05-08)"},
        {false, "6.1.0-10-amd64", "#1 SMP Debian 6.1.37-1 (2023-07-03)"},
        {true, "6.1.0-0.deb11.7-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.20-2~bpo11+1"},
        {true, "6.1.0-rpi1-rpi-v8", "#1 SMP PREEMPT Debian 1:6.1.21-1+rpt1"},
        {false, "6.1.0-rpi7-rpi-v8", "#1 SMP PREEMPT Debian 1:6.1.63-1+rpt1"},
        {true, "6.1.0-1036-oem", "#36-Ubuntu SMP"},
        {true, "6.2.9-custom", "#1 SMP Debian build"},
        {true, "6.2.16-3-pve", "#1 SMP PREEMPT_DYNAMIC PVE 6.2.16-3"},
        {false, "6.4", ""},
        {false, "6.12.43+deb13-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.12.43-1"},
    };
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        bool locks_up = tracing_reads_can_lock_up(kernels[i].release, kernels[i].version);
        assert_string_equal(locks_up == kernels[i].locks_up ? "" : kernels[i].release, "");
    }
}

RUN(CASE(kernels_that_can_lock_up_are_known_however_a_distribution_names_them))
