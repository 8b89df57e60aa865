/* The BPF program that reads Python's frames. Nothing is pinned, so it ends with the process. The
 * main thread opens it, and the collector then uses it. */
#pragma once

#include <linux/types.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "bpf/python_record.h"

struct python_probe;

/* The cause of a failure is fit to follow "Python's own functions are not shown: ". */
struct python_probe *python_probe_open(size_t ring_bytes, struct error *error);
void python_probe_close(struct python_probe *probe);

/* The descriptor to attach to an event. */
int python_probe_program(const struct python_probe *probe, bool for_tracepoint);
void python_probe_set_tracepoint_stacks(const struct python_probe *probe, bool on);
/* Readable when its ring is filling up. */
int python_probe_descriptor(const struct python_probe *probe);

/* False if there is no room. */
bool python_probe_add(const struct python_probe *probe, const struct python_program_key *key,
                      const struct python_program *program);
void python_probe_remove(const struct python_probe *probe, const struct python_program_key *key);

/* The record starts with an enum python_record_kind, and lasts for the visit. */
typedef void python_record_visitor(void *context, const void *record, size_t size);
void python_probe_take(struct python_probe *probe, python_record_visitor *visit, void *context);
/* Has every code object described again, under a new id. */
void python_probe_forget_code(const struct python_probe *probe);
/* How many stacks have found no room. Any thread. */
uint64_t python_probe_lost(const struct python_probe *probe);
/* Whether a process has had more than PYTHON_MOST_THREADS. */
bool python_probe_gave_up(const struct python_probe *probe);
