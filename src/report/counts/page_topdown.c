/* The top-down section of a page: the verdict, and a stacked bar for the whole and for each part.
 */
#include "base/text.h"
#include "report/counts/page.h"
#include "report/markup.h"
#include "report/plot.h"

const char *const topdown_colours[TOPDOWN_SHARES] = {"#2fa568", "#d6456b", "#3b7de0", "#e8992e",
                                                     "#8a8f99"};

static void write_segment(size_t share, const char *name, double percent, bool pale, FILE *out)
{
    if (percent > 0)
        fprintf(out, "<i style='flex:%.2f;background:%s%s' title='%s: %.1f%%'></i>", percent,
                topdown_colours[share], pale ? "88" : "", name, percent);
}

static void write_bar(const struct topdown *topdown, FILE *out)
{
    fputs("<td><div class='bar'>", out);
    for (size_t i = 0; i < TOPDOWN_SHARES; i++) {
        const struct topdown_kind *kind = &topdown_kinds[i];
        double detail = fmin(topdown->detail_pct[i], topdown->pct[i]);
        bool split = !isnan(topdown->detail_pct[i]);
        write_segment(i, split ? kind->detail : kind->title, detail, false, out);
        write_segment(i, kind->rest, topdown->pct[i] - detail, true, out);
    }
    fputs("</div></td>", out);
}

static void write_rows(const struct derived *whole, const char *label, const struct count *row,
                       size_t shares, FILE *out)
{
    for (int ecores = 0; ecores <= 1; ecores++) {
        struct topdown topdown;
        if (!derived_topdown(whole, row, ecores, &topdown))
            continue;
        fputs("\n<tr>", out);
        markup_element(out, "td class='name'", "%s%s", label, ecores ? ", E-cores" : "");
        write_bar(&topdown, out);
        for (size_t i = 0; i < shares; i++)
            markup_element(out, "td class='n'", isnan(topdown.pct[i]) ? "-" : "%.1f%%",
                           topdown.pct[i]);
    }
}

static void write_keys(const struct topdown *topdown, size_t shares, FILE *out)
{
    fputs("<p>", out);
    for (size_t i = 0; i < shares; i++) {
        const struct topdown_kind *kind = &topdown_kinds[i];
        double detail = topdown->detail_pct[i];
        char label[96];
        char pale[16];
        if (isnan(detail)) {
            plot_write_key(topdown_colours[i], kind->title, out);
            continue;
        }
        text_format(label, sizeof label, "%s %.1f%%", kind->detail, detail);
        plot_write_key(topdown_colours[i], label, out);
        text_format(label, sizeof label, "%s %.1f%%", kind->rest,
                    fmax(topdown->pct[i] - detail, 0));
        text_format(pale, sizeof pale, "%s88", topdown_colours[i]);
        plot_write_key(pale, label, out);
    }
    fputs("</p>\n", out);
}

void write_page_topdown(const struct derived *whole, FILE *out)
{
    const struct counts *counts = whole->counts;
    struct topdown cores[2];
    bool has[] = {derived_topdown(whole, counts->totals, false, &cores[0]),
                  derived_topdown(whole, counts->totals, true, &cores[1])};
    size_t shares = isnan(cores[0].pct[SMT_SIBLING]) ? SMT_SIBLING : TOPDOWN_SHARES;
    if (!has[0] && !has[1])
        return;
    fputs("<h2>Top-down</h2>", out);
    for (size_t i = 0; i < COUNT_OF(cores); i++)
        if (has[i])
            markup_element(out, "p class='verdict'", "%s", derived_verdict(whole, i).text);
    page_table_begin((const char *[]){"", "slots", NULL}, out);
    for (size_t i = 0; i < shares; i++)
        page_table_title(topdown_kinds[i].title, true, out);
    write_rows(whole, "all", counts->totals, shares, out);
    ARRAY_EACH(part, counts->parts)
        write_rows(whole, counts_part_label(counts->split, part).text, part->own, shares, out);
    page_table_end(out);
    write_keys(&cores[!has[0]], shares, out);
}
