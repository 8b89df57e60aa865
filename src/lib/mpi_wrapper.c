/* libpmutop-mpi.so, which `stat --mpi` preloads: it times MPI calls and adds up their bytes.
 *
 * It links no MPI, as it is loaded into shells and helpers too. Every argument is passed on as a
 * machine word, so calls go through unharmed to an MPI whose handles have other types. It defines
 * the PMPI names as well, since those are what most Fortran bindings call. */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <mpi.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "lib/mpi_calls.h"
#include "lib/mpi_requests.h"
#include "mpi/shared_totals.h"

typedef uintptr_t word;

#ifdef OPEN_MPI
#define BUILT_FOR "Open MPI"
#else
#define BUILT_FOR "MPICH"
#endif

#define CALL_ID(name, kind, arguments, bytes) CALL_##name,
#define CALL_ROW(name, kind, arguments, bytes) {"PMPI_" #name, kind},
enum { MEASURED_CALLS(CALL_ID) CALL_COUNT };
static const struct {
    const char *symbol, *kind;
} calls[] = {MEASURED_CALLS(CALL_ROW)};
_Static_assert((int)CALL_COUNT <= (int)MPI_TALLY_CALLS, "the tally has a row for each call");

static struct mpi_totals *tally;
static struct {
    void *library;
    uintptr_t start, end; /* around its code */
    bool measured;
    void *calls[CALL_COUNT];
    __typeof__(PMPI_Type_size_x) *type_size;
    __typeof__(PMPI_Get_elements_x) *get_elements;
    MPI_Datatype byte;
    __typeof__(PMPI_Comm_rank) *rank;
    __typeof__(PMPI_Comm_size) *size, *remote_size;
    __typeof__(PMPI_Comm_test_inter) *is_inter;
} real;
static atomic_bool resolved; /* its release pairs with the acquire in resolve() */
static _Thread_local __attribute__((tls_model("initial-exec"))) bool within_call;

__attribute__((constructor)) static void attach(void)
{
    const char *path = secure_getenv(MPI_TALLY_VARIABLE);
    struct stat status;
    int file = path && !tally ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (file < 0)
        return;
    struct mpi_totals *shared =
        fstat(file, &status) == 0 && status.st_size == sizeof *shared
            ? mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
            : MAP_FAILED;
    close(file);
    if (shared != MAP_FAILED && shared->layout == MPI_TALLY_LAYOUT) {
        tally = shared;
        tally->loaded++;
    }
}

/* Unlike RTLD_NEXT, this finds an MPI that an interpreter has loaded privately. */
static void find_library(void)
{
    struct link_map *object = NULL;
    dlinfo(dlopen(NULL, RTLD_LAZY), RTLD_DI_LINKMAP, &object);
    for (; object && !real.library; object = object->l_next) {
        void *handle = object->l_name[0] ? dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
        void *symbol = handle ? dlsym(handle, "PMPI_Get_library_version") : NULL;
        struct link_map *home;
        Dl_info found;
        if (symbol && dladdr1(symbol, &found, (void **)&home, RTLD_DL_LINKMAP)) {
            real.library = dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
            real.start = home->l_addr;
            real.end = (uintptr_t)home->l_ld;
        }
        if (handle)
            dlclose(handle);
    }
}

static void *find(const char *symbol)
{
    return dlsym(real.library ? real.library : RTLD_NEXT, symbol);
}

/* The MPIs that derive from MPICH share its handles, and all of them have its MPI_DUP_FN. */
static bool is_our_kind(void)
{
#ifdef OPEN_MPI
    return find("ompi_mpi_comm_world");
#else
    return find("MPIR_Dup_fn") && !find("ompi_mpi_comm_world");
#endif
}

static void report_other_kind(void)
{
    static char version[65536];
    int length;
    int (*describe)(char *, int *) = find("PMPI_Get_library_version");
    if (describe)
        describe(version, &length);
    snprintf(tally->found, sizeof tally->found, "%.*s", (int)strcspn(version, ",\n"), version);
    snprintf(tally->built_for, sizeof tally->built_for, "%s", BUILT_FOR);
}

static void resolve_once(void)
{
    attach(); /* another library's constructor may have come first */
    find_library();
    for (size_t i = 0; i < CALL_COUNT; i++)
        real.calls[i] = find(calls[i].symbol);
    real.type_size = find("PMPI_Type_size_x");
    real.get_elements = find("PMPI_Get_elements_x");
#ifdef OPEN_MPI
    real.byte = find("ompi_mpi_byte");
#else
    real.byte = MPI_BYTE;
#endif
    real.rank = find("PMPI_Comm_rank");
    real.size = find("PMPI_Comm_size");
    real.remote_size = find("PMPI_Comm_remote_size");
    real.is_inter = find("PMPI_Comm_test_inter");
    real.measured = tally && is_our_kind() && real.type_size;
    if (tally && !real.measured)
        report_other_kind();
    for (size_t i = 0; real.measured && i < CALL_COUNT; i++) {
        snprintf(tally->calls[i].name, sizeof tally->calls[i].name, "%s", calls[i].symbol + 1);
        snprintf(tally->calls[i].kind, sizeof tally->calls[i].kind, "%s", calls[i].kind);
    }
    atomic_store_explicit(&resolved, true, memory_order_release);
}

static inline void resolve(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!atomic_load_explicit(&resolved, memory_order_acquire))
        pthread_once(&once, resolve_once);
}

static uint64_t bytes_of(int64_t count, word type)
{
    MPI_Count size = 0;
    if (count > 0)
        real.type_size((MPI_Datatype)type, &size);
    return size > 0 ? (uint64_t)size * (uint64_t)count : 0;
}

/* In a wrapper, which knows how wide its counts are. */
#define size_of(count, type) bytes_of(has_large_counts ? (int64_t)(count) : (int)(count), type)
#define unless_null(peer, bytes) ((int)(peer) == MPI_PROC_NULL ? 0 : (bytes))

/* The root's side of a collective between two groups. */
static bool only_receives(word root)
{
    return (int)root == MPI_ROOT || (int)root == MPI_PROC_NULL;
}

static bool in_place(word buffer)
{
    return (void *)buffer == MPI_IN_PLACE;
}

static uint64_t received(word status)
{
    MPI_Count bytes = 0;
    real.get_elements((MPI_Status *)status, real.byte, &bytes);
    return (uint64_t)MAX(bytes, 0);
}

static uint64_t peers(word comm)
{
    int inter = 0;
    int size = 0;
    real.is_inter((MPI_Comm)comm, &inter);
    (inter ? real.remote_size : real.size)((MPI_Comm)comm, &size);
    return (uint64_t)size;
}

static uint64_t own_size(word counts, word type, word comm)
{
    int rank = 0;
    real.rank((MPI_Comm)comm, &rank);
    return bytes_of(((const int *)counts)[rank], type);
}

static uint64_t all_sizes(word counts, word type, word comm)
{
    uint64_t sum = 0;
    for (uint64_t i = peers(comm); i--;)
        sum += (uint64_t)((const int *)counts)[i];
    return bytes_of((int64_t)sum, type);
}

static uint64_t each_size(word counts, word types, uint64_t length)
{
    uint64_t sum = 0;
    for (uint64_t i = 0; i < length; i++)
        sum += bytes_of(((const int *)counts)[i], (word)((const MPI_Datatype *)types)[i]);
    return sum;
}

static uintptr_t handle_at(word requests, int index)
{
    return (uintptr_t)((const MPI_Request *)requests)[index];
}

/* These three return the bytes that are known now. */
static uint64_t note_receive(word request, uint32_t call)
{
    requests_put((struct request_note){handle_at(request, 0), .call = call, .receives = true});
    return 0;
}

static uint64_t note_persistent(word request, uint64_t bytes, bool receives)
{
    requests_put(
        (struct request_note){handle_at(request, 0), 0, bytes, CALL_Start, true, receives});
    return 0;
}

static uint64_t started(word count, word requests, uint32_t call)
{
    uint64_t sum = 0;
    for (int i = 0; i < (int)count; i++) {
        struct request_note note = requests_get(handle_at(requests, i));
        sum += note.bytes;
        if (note.receives && note.call != call) {
            note.call = call;
            requests_put(note);
        }
    }
    return sum;
}

enum { FEW_REQUESTS = 16 };

/* The requests of a wait, from before it, since MPI overwrites the handles of those that end. */
struct awaited {
    int count; /* 0 if none is a receive */
    struct request_note *notes;
    MPI_Status *statuses;
    void *memory; /* for more than a few */
    struct request_note few_notes[FEW_REQUESTS];
    MPI_Status few_statuses[FEW_REQUESTS];
};

static void await(struct awaited *awaited, int count, word requests, word *statuses)
{
    bool any = false;
    awaited->notes = awaited->few_notes;
    awaited->statuses = awaited->few_statuses;
    if (count > FEW_REQUESTS) {
        awaited->memory = calloc((size_t)count, sizeof *awaited->notes + sizeof(MPI_Status));
        if (!awaited->memory)
            return;
        awaited->notes = awaited->memory;
        awaited->statuses = (MPI_Status *)(awaited->notes + count);
    }
    for (int i = 0; i < count; i++) {
        awaited->notes[i] = requests_get(handle_at(requests, i));
        any |= awaited->notes[i].receives;
    }
    if (!any)
        return;
    awaited->count = count;
    if ((MPI_Status *)*statuses == MPI_STATUS_IGNORE)
        *statuses = (word)awaited->statuses;
    awaited->statuses = (MPI_Status *)*statuses;
}

static uint64_t completed(const struct awaited *awaited, int count, word indexes)
{
    for (int i = 0; i < MIN(count, awaited->count); i++) {
        const struct request_note *note = &awaited->notes[indexes ? ((const int *)indexes)[i] : i];
        if (note->receives)
            tally->calls[note->call].bytes += received((word)&awaited->statuses[i]);
        if (note->receives && !note->persistent)
            requests_remove(note);
    }
    return 0;
}

/* What MPI calls for its own purposes is part of the program's call. */
static inline bool is_programs_call(const void *caller)
{
    return real.measured && !within_call && (uintptr_t)caller - real.start >= real.end - real.start;
}

static void add_call(size_t call, uint64_t began_ns, uint64_t ended_ns, uint64_t bytes)
{
    tally->calls[call].calls++;
    tally->calls[call].time_ns += ended_ns - began_ns;
    if (bytes)
        tally->calls[call].bytes += bytes;
    within_call = false;
}

/* The size of what was received is in the status, which is such a call's last argument. */
static inline __attribute__((always_inline)) void
prepare(size_t call, bool receives, const word *arguments, word *last, struct awaited *awaited)
{
    awaited->count = 0;
    awaited->memory = NULL;
    if (receives && (MPI_Status *)*last == MPI_STATUS_IGNORE) {
        awaited->few_statuses[0] = (MPI_Status){0};
        *last = (word)awaited->few_statuses;
    }
    if (call < CALL_Request_free || call > CALL_Testsome || !requests_are_noted())
        return;
    if (call == CALL_Request_free && arguments[0]) {
        struct request_note note = requests_get(handle_at(arguments[0], 0));
        requests_remove(&note);
    } else if (call == CALL_Wait || call == CALL_Test) {
        await(awaited, arguments[0] != 0, arguments[0], last);
    } else if (call != CALL_Request_free) {
        await(awaited, arguments[1] ? (int)arguments[0] : 0, arguments[1], last);
    }
}

/* clang-format off */
#define LIST_1(T) T a0
#define LIST_2(T) LIST_1(T), T a1
#define LIST_3(T) LIST_2(T), T a2
#define LIST_4(T) LIST_3(T), T a3
#define LIST_5(T) LIST_4(T), T a4
#define LIST_6(T) LIST_5(T), T a5
#define LIST_7(T) LIST_6(T), T a6
#define LIST_8(T) LIST_7(T), T a7
#define LIST_9(T) LIST_8(T), T a8
#define LIST_10(T) LIST_9(T), T a9
#define LIST_12(T) LIST_10(T), T a10, T a11
#define LAST_1 a0
#define LAST_2 a1
#define LAST_3 a2
#define LAST_4 a3
#define LAST_5 a4
#define LAST_6 a5
#define LAST_7 a6
#define LAST_8 a7
#define LAST_9 a8
#define LAST_10 a9
#define LAST_12 a11

#define EXPORTED __attribute__((visibility("default")))
#define ENTRY(name, ...) \
    EXPORTED int wrap_##name(__VA_ARGS__) __asm__("MPI_" #name); \
    EXPORTED int twin_##name(__VA_ARGS__) __asm__("PMPI_" #name) __attribute__((alias("MPI_" #name))); \
    int wrap_##name(__VA_ARGS__)

#define WRAPPER(name, kind, arguments, bytes) \
    ENTRY(name, LIST_##arguments(word)) \
    { \
        const uint32_t call_id = CALL_##name; \
        const bool has_large_counts __attribute__((unused)) = __builtin_strstr(#name "$", "_c$"); \
        struct awaited awaited; \
        resolve(); \
        int (*call)(LIST_##arguments(word)) = real.calls[call_id]; \
        if (!call || !is_programs_call(__builtin_return_address(0))) \
            return call ? call(LIST_##arguments()) : MPI_ERR_OTHER; \
        prepare(call_id, __builtin_strstr(#bytes, "received("), (const word[]){LIST_##arguments(), 0}, \
                &LAST_##arguments, &awaited); \
        within_call = true; \
        uint64_t began_ns = clock_now_ns(); \
        int result = call(LIST_##arguments()); \
        uint64_t ended_ns = clock_now_ns(); \
        add_call(call_id, began_ns, ended_ns, result == MPI_SUCCESS ? (bytes) : 0); \
        free(awaited.memory); \
        return result; \
    }
MEASURED_CALLS(WRAPPER) /* NOLINT(bugprone-branch-clone) */
/* clang-format on */

static int initialize(const char *symbol, LIST_4(word))
{
    resolve();
    int (*call)(LIST_4(word)) = find(symbol);
    bool outermost = !within_call;
    within_call = true;
    int result = call ? call(LIST_4()) : MPI_ERR_OTHER;
    within_call = !outermost;
    if (real.measured && outermost && result == MPI_SUCCESS) {
        tally->began_ns += clock_now_ns();
        tally->initialized++;
    }
    return result;
}

ENTRY(Init, LIST_2(word))
{
    return initialize("PMPI_Init", a0, a1, 0, 0);
}

ENTRY(Init_thread, LIST_4(word))
{
    return initialize("PMPI_Init_thread", a0, a1, a2, a3);
}

ENTRY(Finalize, void)
{
    resolve();
    int (*call)(void) = find("PMPI_Finalize");
    if (real.measured && !within_call) {
        tally->ended_ns += clock_now_ns();
        tally->finalized++;
    }
    within_call = true;
    int result = call ? call() : MPI_ERR_OTHER;
    within_call = false;
    return result;
}
