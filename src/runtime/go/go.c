#include "runtime/go/go.h"

#include "runtime/go/buckets.h"
#include "runtime/go/goroutines.h"
#include "runtime/go/program.h"

static const struct task_support tasks = {
    .read_program = go_program_read, .free_program = go_program_free, .look = goroutines_look};

const struct runtime go_runtime = {
    .heap_limits =
        "Go's rows are from its own heap profile, which has a sample for every 512 KiB and nothing "
        "of C's. It keeps that only if it imports net/http/pprof or writes a profile; "
        "otherwise rows say who first touched a page",
    .tasks = &tasks,
    .look_at_heap = go_buckets_look,
    .roots = "runtime.goexit,runtime.goexit.abi0,runtime.main,runtime.mstart0",
    .library_functions = (const char *const[]){"runtime.",  "runtime/",    "sync.",
                                               "syscall.",  "internal/",   "os.",
                                               "net.",      "time.",       "io.",
                                               "bufio.",    "net/",        "os/",
                                               "context.",  "crypto/",     "database/",
                                               "encoding/", "io/",         "log.",
                                               "fmt.",      "golang.org/", "google.golang.org/",
                                               NULL}};
