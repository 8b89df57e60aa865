/* Our own profile file: every event, with its names, stacks, labels and time. */
#include "base/text.h"
#include "chunk/from_profile.h"
#include "report/report.h"

void write_saved_profile(const struct report *report, FILE *out)
{
    const struct session *session = report->session;
    struct profile *profile = report->profile;
    CLEANUP(chunk_head_free)
    struct chunk_head head = {
        .origin = session->origin, .stacks = session->stacks, .details = session->details};
    AUTO_FREE bool *taken = memory_zeroed(profile->store.sites.count, sizeof *taken);
    bool takes_all = true;
    for (size_t id = 0; id < profile->store.sites.count; id++) {
        const struct site *site = &profile->store.sites.items[id];
        enum verdict verdict = selection_judge(&report->query.selection, profile, site);
        taken[id] = verdict == SITE_SHOWN || verdict == SITE_IDLE;
        takes_all &= taken[id] || amount_is_empty(site->total);
    }
    text_copy(head.target, sizeof head.target, session->target.label);
    notes_add_new(&head.notes, report->notes);
    notes_remove(&head.notes, "downloads");
    for (size_t i = 0; i < report->findings.count; i++) {
        const struct finding *finding = &report->findings.list[i];
        if (finding->kind != FINDING_CACHE) /* which the samples will show again */
            notes_set(&head.notes, finding_types[finding->kind].name, "%s: see %s", finding->text,
                      finding_types[finding->kind].options);
    }
    if (!takes_all)
        notes_set(&head.notes, "part",
                  "only the samples of a zoom or a filter were saved, and they are 100%% here");
    profile_write_chunks(profile, taken, &head, out);
}
