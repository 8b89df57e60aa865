/* Reads Ruby's strings, arrays, symbols and classes for its walker. The garbage collector may be
 * moving any of them, so each one's type is checked. */
#pragma once

#include "bpf/runtimes/ruby_record.h"
#include "bpf/runtimes/script_walk.h"

enum { RUBY_CLASS = 2, RUBY_MODULE = 3, RUBY_STRING = 5, RUBY_ARRAY = 7, RUBY_TYPE_MASK = 31 };
enum { RUBY_MOST_CLASS_VARIABLES = 64, RUBY_KNOWN_PLACES = 512 };

/* Every object has room for as much. */
struct ruby_object {
    __u64 flags, words[4];
};

struct ruby_method {
    __u64 flags, defining_class, definition, called_name, owner;
};

struct ruby_definition {
    __u64 type, body[3], name, serial;
};

struct ruby_walk {
    struct script_walk script;
    struct ruby_layout layout;
    __u64 thread, stack, frame, last_frame;
    struct window frames, environments;
    __u64 found, text, text_length; /* the answers of the steps here */
    __u64 next_variable, variables, variables_end, variable_type;

    /* Of the frame that is being read. */
    struct ruby_environment {
        __u64 method, outer, flags;
    } environment;
    struct ruby_method method; /* with no definition outside of one */
    struct ruby_definition definition;
    __u64 method_address; /* of these two; or 0 */
    __u64 is_evaluated;   /* its code is not part of the method's, and can be freed before that */
    __u64 body[RUBY_BODY_WORDS];
    __u64 path, file, file_mark; /* the first may be an array that starts with the second */

    /* These outlast a walk. Other walkers overwrite them, so the check covers all three. */
    struct ruby_place {
        __u64 check, id, line;
    } places[RUBY_KNOWN_PLACES];
};

_Static_assert(sizeof(struct ruby_walk) <= WALK_BYTES, "it fits");

/* Sets `text` and its length. Returns false if this is no string. */
WALK_STEP int ruby_find_text(__u64 handle, __u64 string)
{
    enum { NOT_EMBEDDED = 1 << 13 };
    struct ruby_walk *own = walk_at(handle);
    struct ruby_object object;
    if (!own || !read_user(&own->script.walk, &object, sizeof object, string) ||
        (object.flags & RUBY_TYPE_MASK) != RUBY_STRING)
        return false;
    own->text = object.flags & NOT_EMBEDDED ? object.words[2] : string + 24;
    own->text_length = object.words[1];
    if (own->layout.version == 301 && !(object.flags & NOT_EMBEDDED)) {
        own->text = string + 16;
        own->text_length = object.flags >> 14 & 31;
    }
    return true;
}

WALK_STEP int ruby_copy_string(__u64 handle, __u64 which, __u64 string)
{
    const struct ruby_walk *own = walk_at(handle);
    return own && ruby_find_text(handle, string) &&
           script_copy_text(handle, which, own->text, own->text_length);
}

/* Sets `found`. Returns false if this is no array. */
WALK_STEP int ruby_find_element(__u64 handle, __u64 array, __u64 index)
{
    enum { EMBEDDED = 1 << 13 };
    struct ruby_walk *own = walk_at(handle);
    struct ruby_object object;
    if (!own || !read_user(&own->script.walk, &object, sizeof object, array) ||
        (object.flags & RUBY_TYPE_MASK) != RUBY_ARRAY)
        return false;
    own->found = word_at(&own->script.walk,
                         (object.flags & EMBEDDED ? array + 16 : object.words[3]) + 8 * index);
    return true;
}

/* The table is an array of arrays, which have a string and a symbol for each serial number. */
static __always_inline bool ruby_copy_symbol(struct ruby_walk *own, __u64 handle, __u64 id)
{
    enum { ARRAYS_AT = 16, SERIALS_AN_ARRAY = 512, KIND_BITS = 4 };
    struct walk *walk = &own->script.walk;
    __u64 serial = id > own->layout.last_operator ? id >> KIND_BITS : id;
    return ruby_find_element(handle,
                             word_at(walk, walk->program.bias + own->layout.symbols + ARRAYS_AT),
                             serial / SERIALS_AN_ARRAY) &&
           ruby_find_element(handle, own->found, serial % SERIALS_AN_ARRAY * 2) &&
           ruby_copy_string(handle, SCRIPT_NAME, own->found);
}

/* In 3.1 a class's variables are the entries of a hash table. In 3.2 they are an array, and their
 * names lie along the path from the class's shape to the root. */
WALK_STEP int ruby_try_class_variable(__u64 handle)
{
    enum { KIND_MASK = 14, SHAPE_OF_VARIABLE = 1 };
    struct ruby_walk *own = walk_at(handle);
    __u64 name;
    if (!own)
        return FAILED;
    struct walk *walk = &own->script.walk;
    if (own->layout.version == 301) {
        struct {
            __u64 hash, name, value;
        } entry;
        if (own->next_variable >= own->variables_end ||
            !read_user(walk, &entry, sizeof entry, own->next_variable))
            return FAILED;
        own->next_variable += sizeof entry;
        name = entry.hash == ~0ULL ? 0 : entry.name;
        own->found = entry.value;
    } else {
        struct {
            __u64 edges, name;
            __u32 count, capacity, type, parent;
        } shape;
        if (!own->next_variable ||
            !read_user(walk, &shape, sizeof shape,
                       own->variables_end + own->next_variable * sizeof shape))
            return FAILED;
        own->next_variable = shape.parent;
        name = (__u8)shape.type == SHAPE_OF_VARIABLE ? shape.name : 0;
        own->found = word_at(walk, own->variables + 8 * (shape.count - 1ULL));
    }
    if (!name || name & KIND_MASK)
        return GO_ON;
    return own->variable_type >> (word_at(walk, own->found) & RUBY_TYPE_MASK) & 1 ? DONE : GO_ON;
}

/* Sets `found` to a hidden variable, which is one whose name has no @. `types` has a bit for each
 * that it may be of. */
WALK_STEP int ruby_find_hidden_variable(__u64 handle, __u64 class, __u64 types)
{
    enum { EXTENSION_AT = 24, TABLE_AT = 8, TABLE_END_AT = 40, ENTRIES_AT = 48, ENTRY_BYTES = 24 };
    enum { VARIABLES_AT = 32, MACHINE_AT = 32 };
    struct ruby_walk *own = walk_at(handle);
    if (!own)
        return false;
    struct walk *walk = &own->script.walk;
    own->variable_type = types;
    if (own->layout.version == 301) {
        __u64 table = word_at(walk, word_at(walk, class + EXTENSION_AT) + TABLE_AT);
        own->next_variable = word_at(walk, table + ENTRIES_AT);
        own->variables_end = own->next_variable + word_at(walk, table + TABLE_END_AT) * ENTRY_BYTES;
    } else {
        own->next_variable = word_at(walk, class) >> 32;
        own->variables = word_at(walk, class + VARIABLES_AT);
        own->variables_end =
            word_at(walk, word_at(walk, own->thread + MACHINE_AT) + own->layout.machine_shapes);
    }
    int progress = GO_ON;
    for (int i = 0; i < RUBY_MOST_CLASS_VARIABLES && progress == GO_ON; i++)
        progress = ruby_try_class_variable(handle);
    return progress == DONE;
}

static __always_inline __u64 ruby_class_field(struct ruby_walk *own, __u64 handle, __u64 class,
                                              __u64 offset, __u64 types)
{
    if (offset)
        return word_at(&own->script.walk, class + offset);
    return ruby_find_hidden_variable(handle, class, types) ? own->found : 0;
}

/* A class's own methods belong to a singleton class that is attached to it. */
static __always_inline bool ruby_copy_class_name(struct ruby_walk *own, __u64 handle, __u64 class)
{
    enum { CLASSES = 1 << RUBY_CLASS | 1 << RUBY_MODULE };
    __u64 flags = word_at(&own->script.walk, class);
    if ((flags & RUBY_TYPE_MASK) == RUBY_CLASS && flags & own->layout.singleton_flag) {
        own->script.code.is_of_class = true;
        class = ruby_class_field(own, handle, class, own->layout.class_attached, CLASSES);
        flags = word_at(&own->script.walk, class);
    }
    return (__u64)CLASSES >> (flags & RUBY_TYPE_MASK) & 1 &&
           ruby_copy_string(
               handle, SCRIPT_CLASS,
               ruby_class_field(own, handle, class, own->layout.class_name, 1 << RUBY_STRING));
}
