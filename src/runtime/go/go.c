#include "runtime/go/go.h"

#include "runtime/go/goroutines.h"
#include "runtime/go/program.h"

static const struct task_support tasks = {
    .read_program = go_program_read, .free_program = go_program_free, .look = goroutines_look};

const struct runtime go_runtime = {
    .tasks = &tasks,
    .roots = "runtime.goexit,runtime.goexit.abi0,runtime.main,runtime.mstart0",
    .library_functions = (const char *const[]){"runtime.",  "runtime/",    "sync.",
                                               "syscall.",  "internal/",   "os.",
                                               "net.",      "time.",       "io.",
                                               "bufio.",    "net/",        "os/",
                                               "context.",  "crypto/",     "database/",
                                               "encoding/", "io/",         "log.",
                                               "fmt.",      "golang.org/", "google.golang.org/",
                                               NULL}};
