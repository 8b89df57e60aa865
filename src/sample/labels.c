#include "sample/labels.h"

#include "base/array.h"
#include "bpf/wait_kind.h"
#include "perf/sample.h"
#include "sample/heap/known_by.h"
#include "sample/kinds/prediction.h"

const struct label_type label_types[LABEL_KEY_COUNT] = {
    [LABEL_TIME] = {"time", LABEL_IS_NUMBER, false, 0},
    [LABEL_CPU_PLUS_ONE] = {"cpu_plus_one", LABEL_IS_NUMBER, true, 0},
    [LABEL_RUNNING] = {"running", LABEL_IS_NUMBER, false, 0},
    [LABEL_PART] = {"part", LABEL_IS_NUMBER, false, PART_STACK},
    [LABEL_OWN_PLACE] = {"own_place", LABEL_IS_STACK, false, 0},
    [LABEL_OWN_CALLERS] = {"own_callers", LABEL_IS_STACK, false, 0},
    [LABEL_WAIT_KIND] = {"wait_kind", LABEL_IS_NUMBER, false, WAIT_KIND_COUNT - 1},
    [LABEL_WAIT_ENDING] = {"wait_ending", LABEL_IS_NUMBER, false, WAIT_ENDING_COUNT - 1},
    [LABEL_WAKER_TID] = {"waker_tid", LABEL_IS_NUMBER, true, 0},
    [LABEL_WAKER_NAME] = {"waker_name", LABEL_IS_TEXT, false, 0},
    [LABEL_WAKER_STACK] = {"waker_stack", LABEL_IS_STACK, false, 0},
    [LABEL_DATA_ADDRESS] = {"data_address", LABEL_IS_NUMBER, true, 0},
    [LABEL_DATA_PLACE] = {"data_place", LABEL_IS_STACK, false, 0},
    [LABEL_DATA_SOURCE] = {"data_source", LABEL_IS_NUMBER, false, 0},
    [LABEL_BRANCH_FROM] = {"branch_from", LABEL_IS_NUMBER, true, 0},
    [LABEL_BRANCH_TO] = {"branch_to", LABEL_IS_NUMBER, true, 0},
    [LABEL_BRANCH_TARGET] = {"branch_target", LABEL_IS_STACK, false, 0},
    [LABEL_PREDICTION] = {"prediction", LABEL_IS_NUMBER, false, PREDICTION_DOUBTED},
    [LABEL_KNOWN_BY] = {"known_by", LABEL_IS_NUMBER, false, KNOWN_BY_KERNEL},
    [LABEL_HOLDING] = {"holding", LABEL_IS_NUMBER, false, 0},
    [LABEL_GIVES_BACK] = {"gives_back", LABEL_IS_NUMBER, false, 0},
    [LABEL_HOST] = {"host", LABEL_IS_TEXT, false, 0},
    [LABEL_CGROUP] = {"cgroup", LABEL_IS_TEXT, false, 0},
    [LABEL_SERVICE] = {"service", LABEL_IS_TEXT, false, 0},
    [LABEL_CONTAINER] = {"container", LABEL_IS_TEXT, false, 0},
    [LABEL_POD] = {"pod", LABEL_IS_TEXT, false, 0},
};

void label_list_set(struct label_list *list, enum label_key key, uint64_t value)
{
    size_t at = list->count;
    while (at && list->items[at - 1].key >= key)
        at--;
    size_t rest = at + (at < list->count && list->items[at].key == key);
    size_t rest_count = list->count - rest;
    array_copy(list->items + at + !!value, list->items + rest, rest_count * sizeof *list->items);
    if (value)
        list->items[at] = (struct label){key, value};
    list->count = at + !!value + rest_count;
}

void label_list_copy(struct label_list *list, struct labels labels)
{
    list->count = labels.count;
    array_copy(list->items, labels.items, labels.count * sizeof *labels.items);
}
