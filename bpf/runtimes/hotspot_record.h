/* What HotSpot's walker shares with src/runtime/hotspot. */
#pragma once

#include "bpf/stack/frames_record.h"

enum { HOTSPOT_MOST_THREADS = 8192, HOTSPOT_BLOB_BYTES = 512 };

/* In the low bits of a frame's `code`. */
enum hotspot_frame_kind {
    HOTSPOT_RUNNING,     /* an nmethod, with the offset of its instruction and its compile id */
    HOTSPOT_CALLING,     /* the same, with the offset to which its call returns */
    HOTSPOT_IN_STUB,     /* likewise, but the call may have no point that describes it */
    HOTSPOT_INTERPRETED, /* a Method, with the index of its bytecode and its mark */
    HOTSPOT_STUB,        /* any other CodeBlob, whose caller was not found */
    HOTSPOT_KIND_MASK = 7
};

/* Where one build keeps what is walked, in bytes from the start of each structure. */
struct hotspot_layout {
    __s32 interpreter_code, call_stub_return, threads; /* variables, from CodeCache::_heaps */
    __u16 array_length, array_items;
    __u16 heap_low, heap_high, heap_segments, heap_shift, block_bytes;
    __u16 queue_start, queue_limit;
    __u16 blob_name, blob_size, blob_header, blob_frame_complete, blob_frame_words, blob_code;
    __u16 nmethod_bytes, nmethod_id, nmethod_stubs, nmethod_original_pc;
    __u16 method_constant, constant_pool, constant_code_size, constant_name, constant_bytes;
    __u16 pool_holder, pool_bytes, class_name, symbol_hash;
    __u16 list_length, list_threads, thread_next; /* the last only where threads are linked */
    __u16 thread_anchor, thread_state, thread_stack_base, thread_stack_size, wrapper_anchor;
    __u8 code_is_offset; /* and not an address */
    __u8 is_arm, bytecode_register, sender_register;
};

_Static_assert(sizeof(struct hotspot_layout) <= RUNTIME_LAYOUT_WORDS * sizeof(__u64), "it fits");

struct hotspot_method {
    __u64 constant, pool, holder; /* its ConstMethod, ConstantPool and InstanceKlass */
    __u64 class_name, name;       /* Symbols */
    __u32 code_size, mark;
};

/* 0 if it cannot be read. */
typedef __u64 hotspot_reader(void *context, __u64 address, __u32 size);

/* Once a class is unloaded, one of the same shape can take all of its addresses. The mark tells
 * them apart by the random hash of the class's name. False if this is no Method. */
static inline __attribute__((always_inline)) bool
hotspot_read_method(hotspot_reader *read, void *context, const struct hotspot_layout *layout,
                    __u64 address, struct hotspot_method *method)
{
    method->constant = read(context, address + layout->method_constant, 8);
    method->pool = read(context, method->constant + layout->constant_pool, 8);
    method->holder = read(context, method->pool + layout->pool_holder, 8);
    method->class_name = read(context, method->holder + layout->class_name, 8);
    if (!method->class_name || (address | method->constant | method->pool | method->holder) % 8)
        return false;
    method->code_size = (__u32)read(context, method->constant + layout->constant_code_size, 2);
    __u64 index = read(context, method->constant + layout->constant_name, 2);
    method->name = read(context, method->pool + layout->pool_bytes + 8 * index, 8);
    __u64 hash = read(context, method->class_name + layout->symbol_hash, 2);
    __u64 sum = (method->class_name ^ hash << 48) * 0x9e3779b97f4a7c15 + method->name;
    method->mark = (__u32)((sum + method->code_size) * 0x9e3779b97f4a7c15 >> 33);
    return method->name != 0;
}
