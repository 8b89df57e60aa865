/* The walker of each runtime. */
#pragma once

#include "bpf/runtimes/hotspot_walker.h"
#include "bpf/runtimes/php_walker.h"
#include "bpf/runtimes/python_walker.h"
#include "bpf/runtimes/ruby_walker.h"
#include "bpf/runtimes/v8_walker.h"

/* Whether a walker can begin in native code at this address, as it can in JIT code. */
static __always_inline bool can_walk_from(const struct runtime_program *program, __u64 address)
{
    return program->walker == WALKER_V8 && v8_is_in_file(program, address);
}

/* After begin_walk(). */
static __always_inline enum progress walk_frames(struct walk *walk, __u64 handle)
{
    int progress = FAILED;
    switch (walk->program.walker) {
    case WALKER_PYTHON:
        progress = is_left_out(WALKER_PYTHON) ? FAILED : python_walk(handle);
        break;
    case WALKER_V8:
        progress = is_left_out(WALKER_V8) ? FAILED : v8_walk(handle);
        break;
    case WALKER_HOTSPOT:
        progress = is_left_out(WALKER_HOTSPOT) ? FAILED : hotspot_walk(handle);
        break;
    case WALKER_RUBY:
        progress = is_left_out(WALKER_RUBY) ? FAILED : ruby_walk(handle);
        break;
    case WALKER_PHP:
        progress = is_left_out(WALKER_PHP) ? FAILED : php_walk(handle);
        break;
    default:
        break;
    }
    walk->stack.is_whole = progress == DONE;
    return (enum progress)progress;
}

/* After begin_walk(), for a task without a thread. Only in user space. */
static __always_inline bool add_lone_frame(const struct walk *walk, __u64 handle, __u64 frame)
{
    return walk->program.walker == WALKER_PYTHON && python_add_lone_frame(handle, frame);
}
