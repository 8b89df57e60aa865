#include "mpi/watch.h"

#include <errno.h>
#include <limits.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "mpi/shared_totals.h"

#define WRAPPER_NAME "libpmutop-mpi.so"
#define REBUILD "build it with the program's MPI (make MPICC=...); PMUTOP_MPI_LIBRARY names a copy"

static bool find_wrapper(char *path, struct error *error)
{
    static const char *const folders[] = {"", "/../lib/pmutop", "/../lib64/pmutop"};
    const char *given = getenv("PMUTOP_MPI_LIBRARY");
    char folder[PATH_MAX];
    char candidate[PATH_MAX];
    if (given && *given)
        return realpath(given, path) || fail_system(error, "cannot use the wrapper %s", given);
    char *slash = realpath("/proc/self/exe", folder) ? strrchr(folder, '/') : NULL;
    for (size_t i = 0; slash && i < COUNT_OF(folders); i++) {
        *slash = '\0';
        text_format(candidate, sizeof candidate, "%s%s/" WRAPPER_NAME, folder, folders[i]);
        if (realpath(candidate, path))
            return true;
    }
    error_set(error, false, ENOENT, "--mpi needs " WRAPPER_NAME ", which was not found");
    return fail_fix(error, REBUILD);
}

bool mpi_watch_open(struct mpi_watch *watch, struct error *error)
{
    char wrapper[PATH_MAX];
    char text[4 * PATH_MAX];
    if (!find_wrapper(wrapper, error))
        return false;
    if (strpbrk(wrapper, " :"))
        return fail(error, 0, "%s cannot be preloaded: its path has a space or a colon", wrapper);
    AUTO_CLOSE int file = memfd_create("pmutop-mpi", MFD_CLOEXEC);
    struct mpi_totals *tally =
        file >= 0 && ftruncate(file, sizeof *tally) == 0
            ? mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
            : MAP_FAILED;
    if (tally == MAP_FAILED)
        return fail_system(error, "cannot share memory with the MPI wrapper");
    tally->layout = MPI_TALLY_LAYOUT;
    *watch = (struct mpi_watch){tally, take_descriptor(&file)};
    /* By a path, since a script between us and the program may close descriptors. */
    text_format(text, sizeof text, "/proc/%d/fd/%d", getpid(), watch->file);
    setenv(MPI_TALLY_VARIABLE, text, true);
    const char *others = getenv("LD_PRELOAD");
    text_format(text, sizeof text, "%s%s%s", others ? others : "", others ? ":" : "", wrapper);
    setenv("LD_PRELOAD", text, true);
    return true;
}

static void take_calls(const struct mpi_totals *tally, struct counts_mpi *mpi)
{
    uint64_t running = tally->initialized - MIN(tally->finalized, tally->initialized);
    uint64_t span_ns = tally->ended_ns + running * clock_now_ns() - tally->began_ns;
    mpi->mpi_s = 0;
    for (const struct mpi_call_totals *from = tally->calls; from < tally->calls + MPI_TALLY_CALLS;
         from++) {
        struct mpi_call call = {.calls = (double)from->calls,
                                .time_s = seconds_from_ns(from->time_ns),
                                .bytes = (double)from->bytes};
        text_copy_span(call.name, sizeof call.name, from->name, sizeof from->name);
        text_copy_span(call.kind, sizeof call.kind, from->kind, sizeof from->kind);
        if (from->calls)
            ARRAY_PUSH(mpi->calls, call);
        mpi->mpi_s += call.time_s;
    }
    mpi->application_s = fmax(seconds_from_ns(span_ns) - mpi->mpi_s, 0);
}

bool mpi_watch_take(const struct mpi_watch *watch, struct counts *counts, struct error *error)
{
    const struct mpi_totals *tally = watch->tally;
    char *reason = counts->mpi.reason;
    if (tally->built_for[0]) {
        text_format(reason, REASON_SIZE,
                    "the wrapper was built for %.31s, and the program uses %.95s", tally->built_for,
                    tally->found[0] ? tally->found : "another MPI");
        error_set(error, false, 0, "MPI calls were not measured: %s", reason);
        return fail_fix(error, REBUILD);
    }
    if (tally->initialized)
        take_calls(tally, &counts->mpi);
    else
        text_copy(
            reason, REASON_SIZE,
            tally->loaded
                ? "MPI_Init never came through the wrapper: the program uses no MPI or only its "
                  "sessions, has it linked statically, or has a binding that bypasses it"
                : "the wrapper was not loaded: the program is static or "
                  "set-user-ID, or runs in a container");
    if (tally->initialized && !counts->mpi.calls.count)
        notes_set(
            &counts->notes, "calls",
            "after MPI_Init no measured call came through the wrapper: there was none, or the "
            "binding bypasses it");
    if (tally->initialized > 1)
        notes_set(&counts->notes, "mpi",
                  "the MPI figures are sums over %u processes; for a file a rank, put pmutop after "
                  "the launcher",
                  (unsigned)tally->initialized);
    return true;
}

void mpi_watch_close(struct mpi_watch *watch)
{
    if (watch->tally) {
        munmap(watch->tally, sizeof *watch->tally);
        close(watch->file);
    }
    watch->tally = NULL;
}
