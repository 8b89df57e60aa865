/* Names the frames of HotSpot's walker, from the JVM's memory. struct frame_support tells what each
 * function does. The pipeline's thread. */
#pragma once

#include "runtime/runtime.h"

void *hotspot_methods_open(void);
void hotspot_methods_close(void *codes);
enum naming_result hotspot_name_frame(struct naming *naming, const struct runtime_frame *frame);
size_t hotspot_methods_bytes(const void *codes);
