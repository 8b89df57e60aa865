#include "report/counts/cells.h"

#include "base/text.h"
#include "metric/inputs.h"

const char *counts_split_name(enum split split)
{
    static const char *const names[] = {"total", "cpu",    "core",    "die",   "socket",
                                        "node",  "thread", "process", "region"};
    return names[split];
}

struct part_label counts_part_label(enum split split, const struct counts_part *part)
{
    struct part_label label;
    if (split == SPLIT_CPU)
        text_format(label.text, sizeof label.text, "CPU%d", part->cpu);
    else if (split == SPLIT_CORE)
        text_format(label.text, sizeof label.text, "S%d-D%d-C%d", part->socket, part->die,
                    part->core);
    else if (split == SPLIT_DIE)
        text_format(label.text, sizeof label.text, "S%d-D%d", part->socket, part->die);
    else if (split == SPLIT_NODE)
        text_format(label.text, sizeof label.text, "N%d", part->node);
    else if (split == SPLIT_SOCKET)
        text_format(label.text, sizeof label.text, "S%d", part->socket);
    else if (split == SPLIT_REGION)
        text_format(label.text, sizeof label.text, part->tid ? "%s-%d" : "%s", part->region,
                    part->tid);
    else
        text_format(label.text, sizeof label.text, "%s-%d", part->comm,
                    split == SPLIT_THREAD ? part->tid : part->pid);
    return label;
}

double counts_shown_value(const struct counts_event *event, double value, const char **unit)
{
    bool clock = (text_equal(event->unit, "ns") && !text_list_has(TIME_EVENTS, event->name)) ||
                 (!event->unit[0] && metric_event_is(event->name, "task-clock"));
    *unit = clock ? "msec" : event->unit;
    return clock ? value / 1e6 : value;
}

bool counts_unit_has_decimals(const char *unit)
{
    return *unit && !text_equal(unit, "ns");
}

const char *counts_missing_word(const struct counts_event *event)
{
    return event->reason[0] ? "<not supported>" : "<not counted>";
}

struct cell_text counts_value_text(const struct counts_event *event, double value,
                                   const char **unit)
{
    struct cell_text cell;
    double shown = counts_shown_value(event, value, unit);
    bool has_decimals = counts_unit_has_decimals(*unit);
    double rounded = has_decimals ? round(shown * 100) / 100 : round(shown);
    if (!(rounded < 1e19))
        text_format(cell.text, sizeof cell.text, isnan(rounded) ? "-" : "%.6g", rounded);
    else if (has_decimals)
        text_format(cell.text, sizeof cell.text, "%s.%02.0f", text_grouped((uint64_t)rounded).text,
                    fmod(rounded, 1) * 100);
    else
        text_copy(cell.text, sizeof cell.text, text_grouped((uint64_t)rounded).text);
    return cell;
}

bool count_is_multiplexed(const struct count *count)
{
    return count->running_pct < 99.995 && !isnan(count->value);
}

struct cell_text counts_cell_text(const struct counts_event *event, const struct count *count)
{
    const char *unit;
    struct cell_text cell = counts_value_text(event, count->value, &unit);
    if (!isnan(count->value) && !isnan(count->spread_pct))
        text_append(cell.text, sizeof cell.text, " +-%.1f%%", count->spread_pct);
    if (count_is_multiplexed(count))
        text_append(cell.text, sizeof cell.text, " (%.0f%%)", count->running_pct);
    return cell;
}

bool counts_part_has_children(const struct counts *counts, const struct counts_part *part)
{
    return part->subtree && part != &ARRAY_LAST(counts->parts) && part[1].depth > part->depth;
}
