#include "report/formats.h"

#include "base/text.h"
#include "report/comparison/comparison.h"
#include "report/counts/counts.h"
#include "report/plain_table.h"
#include "report/report.h"
#include "report/roofline/roofline.h"

/* clang-format off */
static const struct format formats[] = {
    {"text", ".txt",
        .profile = {write_text_report, .carries_notes = true},
        .counts = {write_counts_text, .carries_notes = true},
        .write_roofline = write_roofline_text,
        .write_table = write_table_text},
    {"json", ".json",
        .profile = {.write = write_json_report},
        .counts = {write_counts_json, .carries_notes = true},
        .write_roofline = write_roofline_json,
        .write_table = write_table_json},
    {"csv", ".csv",
        .profile = {.write = write_csv_report},
        .counts = {.write = write_counts_csv},
        .write_table = write_table_csv},
    {"folded", ".folded",
        .profile = {write_folded_report, .needs_stacks = true}},
    {"svg", ".svg",
        .profile = {write_svg_report, .needs_stacks = true},
        .write_roofline = write_roofline_svg,
        .write_comparison = write_comparison_svg},
    {"html", ".html",
        .profile = {write_html_report, .needs_stacks = true, .shows_time = true},
        .counts = {write_counts_html, .carries_notes = true, .is_page = true},
        .write_roofline = write_roofline_html,
        .write_comparison = write_comparison_html},
    {"pprof", ".pb.gz", ".pprof", .binary = true,
        .profile = {write_pprof_report, .needs_stacks = true, .needs_lines = true}},
    {"pmutop", ".pmutop", .binary = true,
        .profile = {write_saved_profile, .needs_stacks = true, .needs_lines = true,
                    .shows_time = true, .holds_all = true}},
    {"llvm", ".afdo",
        .write_for_compiler = write_llvm_profile},
};
/* clang-format on */

bool format_holds(const struct format *format, enum format_subject subject)
{
    const bool holds[] = {[SUBJECT_PROFILE] = format->profile.write,
                          [SUBJECT_COUNTS] = format->counts.write,
                          [SUBJECT_REPORT] = format->profile.write || format->write_for_compiler,
                          [SUBJECT_COMPARISON] = format->write_table || format->write_comparison,
                          [SUBJECT_ROOFLINE] = format->write_roofline,
                          [SUBJECT_TABLE] = format->write_table,
                          [SUBJECT_CALLS] = format->write_table};
    return holds[subject];
}

const struct format *format_for_path(const char *path)
{
    for (const struct format *format = formats; format < formats + COUNT_OF(formats); format++)
        if (text_ends_with(path, format->extension) ||
            (format->other_extension && text_ends_with(path, format->other_extension)))
            return format;
    return NULL;
}

const struct format *format_choose(enum format_subject subject, const char *name, const char *path,
                                   struct error *error)
{
    static const char *const purposes[] = {
        [SUBJECT_PROFILE] = " for the screen",  [SUBJECT_REPORT] = "",
        [SUBJECT_COUNTS] = " for counts",       [SUBJECT_COMPARISON] = " for a comparison",
        [SUBJECT_ROOFLINE] = " for a roofline", [SUBJECT_TABLE] = " for this table",
        [SUBJECT_CALLS] = " for calls"};
    char valid[256] = "";
    const struct format *implied = path ? format_for_path(path) : NULL;
    if (!name)
        return implied && format_holds(implied, subject) ? implied : formats;
    for (const struct format *format = formats; format < formats + COUNT_OF(formats); format++) {
        if (!format_holds(format, subject))
            continue;
        if (text_equal(name, format->name))
            return format;
        text_append(valid, sizeof valid, "%s%s", valid[0] ? ", " : "", format->name);
    }
    error_set(error, true, 0, "unknown format '%s'%s", name, purposes[subject]);
    error_set_fix(error, "the formats are %s", valid);
    return NULL;
}

const struct format *format_after(const struct format *format)
{
    while (format && ++format < formats + COUNT_OF(formats))
        if (format->profile.write)
            return format;
    return formats;
}
