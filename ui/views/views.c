#include "ui/views/views.h"

const struct view_type *const main_views[] = {
    &hotspots_view, &processes_view, &cpus_view, &flame_view,    &lanes_view,
    &waits_view,    &calls_view,     &data_view, &branches_view, NULL};
