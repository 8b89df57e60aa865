/* Counts raw samples by (event, thread, mapping version, IP, callchain, labels), with no lock.
 *
 * One thread writes and one reads. A key is translated to modules and offsets once, when first
 * seen, and the writer never waits: with no spare batch it keeps adding. The table is a cache, as
 * the reader keeps the totals: when it is crowded it starts over after the next batch. If it fills
 * before then, new stacks keep only their leaf, and then new keys go to the overflow. */
#pragma once

#include "sample/batch.h"

struct histogram;

struct histogram *histogram_create(const struct task_history *history, size_t budget_bytes);
void histogram_destroy(struct histogram *histogram);
/* From then on, counts are apart for each CPU and each step of this length. */
void histogram_keep_time(struct histogram *histogram, uint64_t step_ns);
/* Stacks end after so many frames, with the sampled one; 0 for no limit. */
void histogram_limit_stacks(struct histogram *histogram, uint64_t most_frames);
/* 0 if time is not kept. */
uint64_t histogram_step_ns(const struct histogram *histogram);

/* The writer's side. A sample's chain must stay where it is, and the address spaces must not be
 * told of an exec or made to forget, until histogram_settle(). */
void histogram_add(struct histogram *histogram, const struct sample *sample,
                   const struct sample_origin *origin, struct labels labels);
/* For one that has values, or stands for any number of things. It is counted at once. */
void histogram_add_counted(struct histogram *histogram, const struct sample *sample,
                           const struct sample_origin *origin, struct labels labels, uint64_t count,
                           const struct values *values);
/* These three give a label's value, until the next batch. 0 if there is no room, or no text. */
uint32_t histogram_add_text(struct histogram *histogram, const char *text);
uint32_t histogram_add_chain(struct histogram *histogram, const struct sample_origin *origin,
                             const uint64_t *chain, size_t length);
/* One frame, of a module that `pid` has mapped. */
uint32_t histogram_add_frame(struct histogram *histogram, struct frame frame, int32_t pid);
void histogram_settle(struct histogram *histogram);
/* Valid until the next call for the writer. */
struct tally *histogram_tally(struct histogram *histogram, uint16_t event);
void histogram_lost_metadata(struct histogram *histogram, uint64_t count);
void histogram_unwatched(struct histogram *histogram, const char *program);
/* Where released modules go, to follow the last samples in them. */
struct module_list *histogram_released_modules(struct histogram *histogram);
bool histogram_is_crowded(const struct histogram *histogram);
/* Whether to publish ahead of time: the table is crowded, new stacks have piled up, or a module's
 * file should be opened while its process lives. */
bool histogram_is_urgent(const struct histogram *histogram);
/* False if the reader holds every other batch. */
bool histogram_publish(struct histogram *histogram, uint64_t now_ns);

/* The reader's side. It releases each batch that it takes. */
struct batch *histogram_take(struct histogram *histogram);
void histogram_release(struct histogram *histogram, struct batch *batch);
/* Asks the writer to describe every key again. */
void histogram_request_restart(struct histogram *histogram);
