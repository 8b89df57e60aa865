#include "cli/perf_options.h"

#include "base/memory.h"
#include "base/text.h"

/* clang-format off */
#define SWITCH(letter, name) {letter, name, NULL, option_ignore, 0, NULL}
#define TAKES(letter, name, value) {letter, name, value, option_ignore, 0, NULL}
#define LACKS(letter, name, instead) {letter, name, "[=]", option_refuse, 0, instead}

#define TRACES "hardware traces are not read; -b takes branch records"
#define SAMPLES "only samples are printed; `pmutop report --stats` counts the other records"

const struct option_group perf_sampling_options = {NULL, (const struct option_row[]){
    SWITCH('v', "verbose"), TAKES('r', "realtime", "N"), SWITCH(0, "no-bpf-event"),
    TAKES(0, "proc-map-timeout", "MS"), TAKES(0, "num-thread-synthesize", "N"),
    SWITCH(0, "namespaces"), SWITCH(0, "all-cgroups"),
    LACKS(0, "overwrite", "the live view keeps the past: ^ goes to a spike, and P saves it"),
    LACKS(0, "stitch-lbr", "-g gives whole stacks"),
    {0}}};

const struct option_group perf_reading_options = {NULL, (const struct option_row[]){
    SWITCH('v', "verbose"), SWITCH('f', "force"), SWITCH(0, "demangle"),
    SWITCH(0, "demangle-kernel"), SWITCH(0, "no-demangle-kernel"), SWITCH(0, "ignore-vmlinux"),
    SWITCH(0, "modules"), TAKES(0, "objdump", "PATH"), TAKES(0, "addr2line", "PATH"),
    TAKES(0, "addr2line-style", "NAME"), TAKES(0, "unwind-style", "NAME"),
    TAKES(0, "stdio-color", "WHEN"), SWITCH(0, "source"), SWITCH(0, "no-asm-raw"),
    SWITCH(0, "skip-empty"), SWITCH(0, "no-skip-empty"),
    LACKS('k', "vmlinux",
        "the kernel's debug file is found by its build id; --kallsyms names its symbols"),
    LACKS('D', "dump-raw-trace",
        "`pmutop script` prints the samples, and `pmutop report --stats` counts the records"),
    LACKS('M', "disassembler-style", "instructions are printed in one way, which on x86 is AT&T's"),
    LACKS(0, "asm-raw", "instructions are printed in one way, which on x86 is AT&T's"),
    LACKS(0, "prefix", "--source-dir OLD=NEW replaces the start of the sources' paths"),
    LACKS(0, "prefix-strip", "--source-dir OLD=NEW replaces the start of the sources' paths"),
    LACKS(0, "percent-type", "annotate has shares of the function's period, or -n for samples"),
    LACKS(0, "itrace", TRACES),
    LACKS(0, "switch-on", "--time takes a part of a recording"),
    LACKS(0, "switch-off", "--time takes a part of a recording"),
    LACKS(0, "show-on-off-events", "--time takes a part of a recording"),
    LACKS(0, "ignore-callees", "Enter on a row shows its callers, with recursion counted once"),
    LACKS(0, "group-sort-idx",
        "the first event ranks a table, and in the view any number key does"),
    LACKS(0, "branch-history", "J shows the branches, and `pmutop report -b` prints them"),
    {0}}};

const struct option_group perf_top_options = {NULL, (const struct option_row[]){
    SWITCH(0, "tui"), TAKES('w', "column-widths", "N"), SWITCH(0, "raw-trace"),
    LACKS('D', "dump-symtab", "`pmutop --format json` lists the functions that have samples"),
    LACKS(0, "sym-annotate", "the a key annotates a row"),
    LACKS(0, "kallsyms", "a live run reads /proc/kallsyms; `pmutop report` takes a copy"),
    {0}}};

const struct option_group perf_record_options = {NULL, (const struct option_row[]){
    SWITCH('T', "timestamp"), SWITCH('P', "period"), SWITCH('R', "raw-samples"),
    SWITCH('W', "weight"), SWITCH(0, "sample-cpu"), SWITCH(0, "sample-identifier"),
    SWITCH(0, "sample-mem-info"), SWITCH(0, "running-time"), TAKES(0, "aio", "[=N]"),
    TAKES(0, "threads", "[=SPEC]"), TAKES(0, "affinity", "WHERE"), TAKES(0, "mmap-flush", "N"),
    SWITCH(0, "no-buffering"), SWITCH(0, "strict-freq"), SWITCH(0, "buildid-mmap"),
    SWITCH(0, "no-buildid-mmap"), SWITCH(0, "timestamp-boundary"), SWITCH(0, "tail-synthesize"),
    SWITCH(0, "no-timestamp"), TAKES(0, "debuginfod", "[=URLS]"), TAKES(0, "vmlinux", "FILE"),
    TAKES(0, "synth", "WHAT"),
    LACKS(0, "per-thread", "-t samples some threads alone"),
    LACKS('n', "no-samples", "`pmutop stat` counts without samples"),
    LACKS('S', "snapshot", TRACES),
    LACKS(0, "aux-sample", TRACES),
    LACKS('I', "intr-regs",
        "`pmutop calls -f` measures a function, and -e uprobe: samples its entries"),
    LACKS(0, "user-regs",
        "`pmutop calls -f` measures a function, and -e uprobe: samples its entries"),
    LACKS(0, "phys-data", "-d records the addresses of data, and what they lie in"),
    LACKS(0, "data-page-size", "-d records the addresses of data, and what they lie in"),
    LACKS(0, "code-page-size", "-d records the addresses of data, and what they lie in"),
    LACKS(0, "data-mmap", "-d records the addresses of data, and what they lie in"),
    LACKS(0, "kernel-callchains", "--all-kernel and --all-user keep the samples of one side"),
    LACKS(0, "user-callchains", "--all-kernel and --all-user keep the samples of one side"),
    LACKS(0, "control", "-D waits before recording, and `pmutop report --time` takes a part"),
    LACKS(0, "switch-output-event", "--switch-output takes a signal, a size or a time"),
    LACKS(0, "exclude-perf", "-p or a command leaves other programs out"),
    LACKS(0, "buildid-all", "the files that have samples get their build ids"),
    LACKS(0, "kcore", "the kernel's code is read from /proc/kcore when it is annotated"),
    LACKS(0, "off-cpu-thresh", "--off-cpu sums every wait, however short"),
    LACKS(0, "transaction", "-e takes the CPU's own events for transactions"),
    {0}}};

const struct option_group perf_report_options = {NULL, (const struct option_row[]){
    SWITCH(0, "tui"), TAKES('w', "column-widths", "N"), SWITCH(0, "raw-trace"),
    SWITCH('m', "modules"), SWITCH('I', "show-info"), TAKES(0, "pretty", "STYLE"), SWITCH(0, "ns"),
    SWITCH(0, "disable-order"), SWITCH(0, "no-group"),
    LACKS('p', "parent", "-g graph shows what each function calls, and F the flame graph"),
    LACKS('x', "exclude-other", "-g graph shows what each function calls, and F the flame graph"),
    LACKS(0, "show-cpu-utilization",
        "--sort dso parts the kernel from the rest, and -K hides the kernel"),
    LACKS(0, "full-source-path", "--format json has the whole path of each line"),
    LACKS(0, "tasks", "--sort pid,tid lists the tasks that have samples"),
    LACKS(0, "mmaps", "`pmutop buildid-list` lists the files"),
    LACKS(0, "parallelism", "--sort parallelism splits the samples by it"),
    LACKS(0, "socket-filter", "-C keeps the samples of some CPUs"),
    LACKS(0, "total-cycles", "-b --sort srcline_from has the cycles of each branch"),
    LACKS(0, "samples", "`pmutop script` prints single samples"),
    LACKS(0, "show-ref-call-graph", "`pmutop script` prints single samples"),
    {0}}};

const struct option_group perf_script_options = {NULL, (const struct option_row[]){
    SWITCH('a', "all-cpus"), SWITCH('I', "show-info"), SWITCH(0, "merge-callchains"),
    SWITCH(0, "no-itrace"),
    LACKS('s', "script",
        "no scripts are run: read this command's text, or `pmutop report --format json`"),
    LACKS('g', "gen-script",
        "no scripts are run: read this command's text, or `pmutop report --format json`"),
    LACKS('l', "list",
        "no scripts are run: read this command's text, or `pmutop report --format json`"),
    LACKS(0, "dlfilter",
        "no scripts are run: read this command's text, or `pmutop report --format json`"),
    LACKS(0, "show-task-events", SAMPLES),
    LACKS(0, "show-mmap-events", SAMPLES),
    LACKS(0, "show-switch-events", SAMPLES),
    LACKS(0, "show-lost-events", SAMPLES),
    LACKS(0, "show-round-events", SAMPLES),
    LACKS(0, "show-bpf-events", SAMPLES),
    LACKS(0, "show-cgroup-events", SAMPLES),
    LACKS(0, "show-namespace-events", SAMPLES),
    LACKS(0, "deltatime", "--reltime gives the time since the first sample"),
    LACKS(0, "per-event-dump", "-F +event marks each line with its event"),
    LACKS('L', "Latency", "-F trace prints a tracepoint's own fields"),
    LACKS(0, "insn-trace", TRACES),
    LACKS(0, "call-trace", TRACES),
    LACKS(0, "call-ret-trace", TRACES),
    LACKS(0, "xed", TRACES),
    {0}}};

const struct option_group perf_annotate_options = {NULL, (const struct option_row[]){
    SWITCH(0, "stdio"), SWITCH(0, "stdio2"), SWITCH(0, "group"), SWITCH(0, "skip-missing"),
    SWITCH('P', "full-paths"), SWITCH('m', "modules"),
    LACKS(0, "tui", "`pmutop report` opens the view, where the a key annotates"),
    LACKS(0, "data-type", "`pmutop report --sort typeoff` ranks fields, and D shows their layout"),
    LACKS(0, "code-with-type",
        "`pmutop report --sort typeoff` ranks fields, and D shows their layout"),
    LACKS(0, "type-stat", "`pmutop report --sort typeoff` ranks fields, and D shows their layout"),
    {0}}};

const struct option_group perf_diff_options = {NULL, (const struct option_row[]){
    SWITCH('p', "period"), SWITCH('m', "modules"),
    LACKS('t', "field-separator", "--format csv has the same columns"),
    LACKS('F', "formula", "the table has both periods and both shares"),
    LACKS(0, "stream", "--sort srcline compares single lines"),
    LACKS(0, "cycles-hist", "--sort srcline compares single lines"),
    {0}}};

const struct option_group perf_contents_options = {NULL, (const struct option_row[]){
    SWITCH('f', "force"), SWITCH('v', "verbose"), SWITCH('H', "with-hits"),
    LACKS('g', "group", "`pmutop evlist -v` has each event's attributes"),
    LACKS(0, "trace-fields", "`pmutop evlist -v` has each event's attributes"),
    LACKS('k', "kernel", "a recording lists its kernel among its files"),
    LACKS('m', "kernel-maps", "a recording lists its kernel among its files"),
    {0}}};

const struct option_group perf_stat_options = {NULL, (const struct option_row[]){
    SWITCH('v', "verbose"), SWITCH('B', "big-num"), SWITCH(0, "scale"), SWITCH(0, "hybrid-merge"),
    SWITCH(0, "affinity"), SWITCH(0, "no-affinity"), SWITCH(0, "metric-no-group"),
    SWITCH(0, "metric-no-merge"), SWITCH(0, "metric-no-threshold"), TAKES(0, "td-level", "N"),
    SWITCH(0, "bpf-counters"),
    LACKS(0, "no-scale", "--format json has running_pct, by which each count was scaled"),
    LACKS(0, "metric-only", "--format csv has a row for each metric of -M"),
    LACKS(0, "interval-clear", "`pmutop` shows counts live: p by process, and c by CPU"),
    LACKS(0, "for-each-cgroup",
        "-G counts cgroups together, and the p key of the live view each alone"),
    LACKS(0, "per-cache", "-A, --per-core, --per-die, --per-socket and --per-node split by place"),
    LACKS(0, "per-cluster",
        "-A, --per-core, --per-die, --per-socket and --per-node split by place"),
    LACKS(0, "percore-show-thread",
        "-A, --per-core, --per-die, --per-socket and --per-node split by place"),
    LACKS(0, "no-merge", "an event such as cpu_core/cycles/ counts on one kind of core"),
    LACKS(0, "cputype", "an event such as cpu_core/cycles/ counts on one kind of core"),
    LACKS(0, "pmu-filter", "an event such as cpu_core/cycles/ counts on one kind of core"),
    LACKS(0, "control", "-D waits before counting, and libpmutop counts regions of a program"),
    LACKS(0, "hide-zero-events", "--format json is easy to filter"),
    LACKS('T', "transaction", "-e takes the CPU's own events, which `pmutop list` names"),
    LACKS(0, "smi-cost", "-e takes the CPU's own events, which `pmutop list` names"),
    LACKS(0, "iostat", "-e takes the CPU's own events, which `pmutop list` names"),
    {0}}};

const struct option_group perf_list_options = {NULL, (const struct option_row[]){
    SWITCH('d', "desc"), SWITCH('v', "long-desc"), SWITCH(0, "details"), SWITCH(0, "deprecated"),
    SWITCH(0, "debug"),
    LACKS(0, "unit", "`pmutop list PMU/` lists one PMU's events"),
    LACKS('o', "output", "redirect standard output"),
    {0}}};

static const char *const substitutes[][2] = {
    {"sched", "W in `pmutop` shows waits for a CPU, and L what ran when; `pmutop -s wait,site` prints them"},
    {"timechart", "L in `pmutop` shows what each thread and CPU did when"},
    {"lock", "W in `pmutop` shows waits for locks and who held them; `pmutop -s site,waker` prints them"},
    {"trace", "`pmutop calls --syscalls` counts and times system calls, as S does in the view"},
    {"ftrace", "`pmutop calls -f NAME` times a program's function; -e takes the kernel's tracepoints"},
    {"probe", "`pmutop calls -f NAME` times a function, and -e uprobe:FILE:NAME samples it"},
    {"mem", "`pmutop --mem-mode` ranks loads by latency, and D in the view shows their data"},
    {"c2c", "D and then X in `pmutop -e mem` show the cache lines that threads share"},
    {"kmem", "`pmutop -g -e kmem:kmalloc` shows who allocates in the kernel"},
    {"kwork", "`pmutop -g -e 'irq:*_entry'` shows the kernel's interrupts"},
    {"inject", "`pmutop report` reads jitdump files itself"},
    {"archive", "`pmutop buildid-list` names the files to take along, and --symfs finds them"},
    {"buildid-cache", "`pmutop record` keeps the sampled files in ~/.debug itself"},
    {"data", "`pmutop report --format json` and `pmutop script` convert a recording"},
    {"test", "`pmutop info --check` tests this machine's counters"},
    {"bench", "`pmutop roofline` measures this machine's memory and arithmetic"},
};
/* clang-format on */

const char *perf_command_substitute(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(substitutes); i++)
        if (text_equal(name, substitutes[i][0]))
            return substitutes[i][1];
    return NULL;
}
