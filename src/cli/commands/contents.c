/* pmutop evlist and buildid-list: the events and the files of a recording. */
#include "cli/commands/listing.h"
#include "cli/inputs.h"
#include "cli/option_groups.h"
#include "cli/perf_options.h"
#include "report/recording/facts.h"

struct contents_options {
    struct input_options input;
    bool shows_rates, shows_attributes;
};

static int list_contents(const struct contents_options *own, bool of_events)
{
    CLEANUP(inputs_close) struct inputs inputs = {0};
    CLEANUP(inventory_free) struct inventory inventory = {0};
    struct error error;
    if (!inputs_open_one(&inputs, &own->input, &error) ||
        !inventory_take(&inventory, inputs.files.items, &error))
        return print_error(&error);
    if (of_events)
        write_recording_events(&inventory,
                               own->shows_attributes ? EVENT_ATTRIBUTES
                               : own->shows_rates    ? EVENT_RATE
                                                     : EVENT_NAME_ALONE,
                               stdout);
    else
        write_recording_build_ids(&inventory, stdout);
    return listing_finish();
}

static int run_evlist(struct options *options)
{
    return list_contents((const struct contents_options *)options, true);
}

static int run_buildid_list(struct options *options)
{
    return list_contents((const struct contents_options *)options, false);
}

/* clang-format off */
static const struct option_group detail_options = {NULL, (const struct option_row[]){
    {'F', "freq", NULL, option_set_flag, offsetof(struct contents_options, shows_rates),
        "with their rates"},
    {'v', "verbose", NULL, option_set_flag, offsetof(struct contents_options, shows_attributes),
        "with their attributes"},
    {0}}};
/* clang-format on */

const struct cli_command evlist_command = {
    .name = "evlist",
    .usage = "evlist [OPTIONS] [-i FILE]",
    .summary = "Lists the events of a recording",
    .examples = "  pmutop evlist -F -i old.data\n",
    .groups = (const struct option_group *const[]){&input_options, &detail_options,
                                                   &perf_contents_options, &help_options, NULL},
    .options_size = sizeof(struct contents_options),
    .run = run_evlist,
};

const struct cli_command buildid_list_command = {
    .name = "buildid-list",
    .usage = "buildid-list [-i FILE]",
    .summary = "Lists the files of a recording, with their build ids",
    .examples = "  pmutop buildid-list -i old.data\n",
    .groups = (const struct option_group *const[]){&input_options, &perf_contents_options,
                                                   &help_options, NULL},
    .options_size = sizeof(struct contents_options),
    .run = run_buildid_list,
};
