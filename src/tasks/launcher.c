#include "tasks/launcher.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"

/* A launcher's own come before Slurm's, which may describe only the launcher's daemons. */
static const struct {
    const char *rank, *ranks;
    const char *proof; /* if the others are also set where nothing was launched, as by sbatch */
} variables[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", NULL},
    {"PMI_RANK", "PMI_SIZE", NULL},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", NULL},
    {"PALS_RANKID", "PMI_SIZE", NULL},
    {"PMIX_RANK", "SLURM_STEP_NUM_TASKS", NULL},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_NUM_TASKS"},
};

static int number_in(const char *variable, int fallback)
{
    const char *text = getenv(variable);
    uint64_t number;
    return text && text_to_unsigned(text, &number) && number <= INT32_MAX ? (int)number : fallback;
}

struct launch launcher_ask(void)
{
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        int rank = number_in(variables[i].rank, -1);
        if (rank >= 0 && (!variables[i].proof || getenv(variables[i].proof)))
            return (struct launch){rank, number_in(variables[i].ranks, 0)};
    }
    return (struct launch){-1, 0};
}

void launcher_expand(const char *pattern, char *path, size_t size)
{
    char host[72] = "";
    int rank = launcher_ask().rank;
    gethostname(host, sizeof host - 1);
    path[0] = '\0';
    for (const char *at = pattern; *at; at++) {
        bool known = at[0] == '%' && at[1] && strchr("rhp%", at[1]);
        at += known;
        if (!known || *at == '%')
            text_append(path, size, "%c", *at);
        else if (*at == 'h')
            text_append(path, size, "%s", host);
        else
            text_append(path, size, "%d", *at == 'p' ? getpid() : MAX(rank, 0));
    }
}

static bool has_field(const char *pattern, char letter)
{
    for (const char *at = pattern; (at = strchr(at, '%')) && at[1]; at += 2)
        if (at[1] == letter)
            return true;
    return false;
}

bool launcher_check_pattern(const char *pattern, struct error *error)
{
    struct launch launch = launcher_ask();
    if ((launch.ranks <= 1 && launch.rank <= 0) || text_equal(pattern, "-") ||
        text_starts_with(pattern, "/dev/std") || text_equal(pattern, "/dev/null") ||
        has_field(pattern, 'r') || (has_field(pattern, 'h') && has_field(pattern, 'p')))
        return true;
    error_set(error, true, 0, "the ranks of this job would overwrite each other in '%s'", pattern);
    return fail_fix(error, "put %%r, the rank, into the name of -o; or both %%h and %%p");
}
