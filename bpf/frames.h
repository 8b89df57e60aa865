/* Reads runtimes' frames: the maps that all triggers share, and the programs for events that the
 * kernel samples. Nothing is pinned, so they end with the process. The main thread opens and loads
 * it, and the collector then uses it. */
#pragma once

#include <linux/types.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "bpf/stack/keyed_record.h"

struct bpf_object;
struct frame_reader;

/* The causes of their failures are fit to follow "its functions are not shown: ". */
struct frame_reader *frame_reader_open(size_t ring_bytes, struct error *error);
/* The programs for sampled events, with a bit for each walker that they need. They take the place
 * of earlier ones, which last while attached. It may be called while the collector runs. */
bool frame_reader_load(struct frame_reader *reader, unsigned walkers, struct error *error);
void frame_reader_close(struct frame_reader *reader);

/* For an object that includes bpf/stack/frames_program.h, before it is loaded. With NULL it will
 * read no frames. Returns the value for its `frames_waking_bytes`. */
uint64_t frame_reader_share(const struct frame_reader *reader, struct bpf_object *object);

/* The descriptor to attach to an event, once loaded. */
int frame_reader_program(const struct frame_reader *reader, bool for_tracepoint);
void frame_reader_set_tracepoint_stacks(const struct frame_reader *reader, bool on);
/* Readable when its ring is filling up. */
int frame_reader_descriptor(const struct frame_reader *reader);

/* False if there is no room. */
bool frame_reader_add(const struct frame_reader *reader, const struct program_key *key,
                      const struct runtime_program *program);
void frame_reader_remove(const struct frame_reader *reader, const struct program_key *key);

/* The record starts with an enum frames_record_kind, and lasts for the visit. */
typedef void frames_visitor(void *context, const void *record, size_t size);
void frame_reader_take(struct frame_reader *reader, frames_visitor *visit, void *context);
/* For walks in user space to share. */
struct walkers_state *frame_reader_state(const struct frame_reader *reader);
/* How many stacks have found no room. Any thread. */
uint64_t frame_reader_lost(const struct frame_reader *reader);
/* Whether a process has had more threads than the walker looks through. */
bool frame_reader_gave_up(const struct frame_reader *reader, enum walker walker);
