/* Interns fixed-size records under dense ids, in order of arrival.
 *
 * A record's first member is `key`, which has no padding. Interning moves the records, so keep
 * ids, not pointers. A zeroed table is empty. One thread at a time. */
#pragma once

#include "base/array.h"
#include "base/index.h"

#define TABLE(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
        struct index index;                                                                        \
    }

/* The id of the record with `*wanted` as its key, or NO_ID. */
#define TABLE_FIND(table, wanted)                                                                  \
    __extension__({                                                                                \
        uint32_t id_ = table_find(&(table).index, (table).items, sizeof(*(table).items),           \
                                  1 ? (wanted) : &(table).items->key, sizeof((table).items->key)); \
        (table).items ? id_ : NO_ID; /* for the static analyzer */                                 \
    })

/* Adds a record that is zero but for its key, which must be new. Yields its id. */
#define TABLE_ADD(table, wanted)                                                                   \
    ((void)ARRAY_RESERVE(table, 1),                                                                \
     table_add(&(table).index, (table).items, sizeof(*(table).items), (table).count++, wanted,     \
               sizeof((table).items->key)))

#define TABLE_INTERN(table, wanted)                                                                \
    __extension__({                                                                                \
        uint32_t found_ = TABLE_FIND(table, wanted);                                               \
        found_ != NO_ID ? found_ : TABLE_ADD(table, wanted);                                       \
    })

/* Drops the records for which `is_kept`, an expression of `item`, is false. The others get new ids,
 * and no more memory than they need. */
#define TABLE_KEEP(table, item, is_kept)                                                           \
    do {                                                                                           \
        __typeof__(table) all_ = (table);                                                          \
        memset(&(table), 0, sizeof(table));                                                        \
        ARRAY_EACH(item, all_) {                                                                   \
            if (is_kept) {                                                                         \
                uint32_t id_ = TABLE_ADD(table, &(item)->key);                                     \
                (table).items[id_] = *(item);                                                      \
            }                                                                                      \
        }                                                                                          \
        TABLE_FREE(all_);                                                                          \
    } while (0)

/* A table whose records can go, while the others keep their ids. */
#define SWEPT_TABLE(type)                                                                          \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
        struct index index;                                                                        \
        ARRAY(uint32_t) free_ids;                                                                  \
    }

#define SWEPT_TABLE_INTERN(table, wanted)                                                          \
    __extension__({                                                                                \
        uint32_t found_ = TABLE_FIND(table, wanted);                                               \
        found_ != NO_ID ? found_                                                                   \
        : !(table).free_ids.count                                                                  \
            ? TABLE_ADD(table, wanted)                                                             \
            : table_add(&(table).index, (table).items, sizeof(*(table).items),                     \
                        (table).free_ids.items[--(table).free_ids.count], wanted,                  \
                        sizeof((table).items->key));                                               \
    })

/* Zeroes the records that are not `kept`, and gives their ids to later ones. */
#define SWEPT_TABLE_SWEEP(table, kept)                                                             \
    do {                                                                                           \
        index_free(&(table).index);                                                                \
        (table).free_ids.count = 0;                                                                \
        for (uint32_t id_ = (uint32_t)(table).count; id_-- > 0;) {                                 \
            __typeof__((table).items) item_ = &(table).items[id_];                                 \
            if ((kept)[id_]) {                                                                     \
                index_insert(&(table).index, hash_bytes(item_, sizeof item_->key, 0), id_);        \
            } else {                                                                               \
                memset(item_, 0, sizeof *item_);                                                   \
                ARRAY_PUSH((table).free_ids, id_);                                                 \
            }                                                                                      \
        }                                                                                          \
    } while (0)

#define SWEPT_TABLE_BYTES(table)                                                                   \
    (TABLE_BYTES(table) - (table).free_ids.count * sizeof(*(table).items))
#define SWEPT_TABLE_FREE(table) (ARRAY_FREE((table).free_ids), TABLE_FREE(table))

/* `to` is empty. */
#define TABLE_COPY(to, from)                                                                       \
    (ARRAY_APPEND(to, (from).items, (from).count), index_copy(&(to).index, &(from).index))

/* Keeps its memory. */
#define TABLE_CLEAR(table) (index_clear(&(table).index), (void)((table).count = 0))
#define TABLE_BYTES(table) (ARRAY_BYTES(table) + index_bytes(&(table).index))
#define TABLE_FREE(table) (index_free(&(table).index), ARRAY_FREE(table))

static inline __attribute__((always_inline)) uint32_t table_find(const struct index *index,
                                                                 const void *items,
                                                                 size_t item_size, const void *key,
                                                                 size_t key_size)
{
    uint32_t hash = hash_bytes(key, key_size, 0);
    uint32_t cursor = hash;
    uint32_t id = items ? index_next(index, hash, &cursor) : NO_ID;
    while (id != NO_ID && memcmp((const char *)items + id * item_size, key, key_size) != 0)
        id = index_next(index, hash, &cursor);
    return id;
}

static inline uint32_t table_add(struct index *index, void *items, size_t item_size, size_t id,
                                 const void *key, size_t key_size)
{
    char *item = (char *)items + id * item_size;
    memset(item, 0, item_size);
    memcpy(item, key, key_size);
    index_insert(index, hash_bytes(key, key_size, 0), (uint32_t)id);
    return (uint32_t)id;
}
