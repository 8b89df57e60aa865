#include "ui/meters.h"

#include <math.h>
#include <sys/sysinfo.h>

#include "ui/app.h"

enum { NARROWEST_BAR = 6, WIDEST_BAR = 30 };

struct meter {
    const char *title;
    double own, kernel; /* the bar has both, one after the other */
    int cpus;           /* that fill it; 0 if there is no bar */
    char figure[48];
};

void meters_close(struct meters *meters)
{
    series_free(&meters->load);
    energy_gauge_close(&meters->energy);
    frequency_gauge_close(&meters->frequency);
}

void meters_measure(struct app *app)
{
    const struct target *target = &app->session->target;
    struct sysinfo machine;
    struct cpus online;
    if (!session_can(app->session, CAN_SHOW_PRESENT) || sysinfo(&machine) != 0)
        return;
    app->meters.load_average = (double)machine.loads[0] / (1 << SI_LOAD_SHIFT);
    if (app->meters.machine_cpus &&
        !notes_has(&app->session->notes, "cpus")) /* which tells of a change */
        return;
    cpus_online(&online);
    app->meters.machine_cpus = (int)cpus_count(&online);
    app->meters.target_cpus =
        target->has_cpus ? (int)cpus_count(&target->cpus) : app->meters.machine_cpus;
}

static bool read_target(struct app *app, struct meter *meter)
{
    struct profile *profile = &app->session->profile;
    uint32_t event = profile_busy_event(profile);
    if (event == NO_ID || !timeline_is_kept(&profile->timeline) || app_seconds(app, event) <= 0)
        return false;
    struct series_request request = {
        .event = (uint16_t)event, .selection = {app->query.selection.range, {.hide_idle = true}}};
    struct series_value rate = {0};
    series_update(&app->meters.load, profile, &request);
    ARRAY_EACH(point, app->meters.load.points) {
        rate.whole += point->period.whole / app_seconds(app, event);
        rate.kernel += point->period.kernel / app_seconds(app, event);
    }
    struct rate_unit unit = app_rate_unit(app, (uint16_t)event);
    *meter =
        (struct meter){"busy", (rate.whole - rate.kernel) * unit.scale, rate.kernel * unit.scale,
                       unit.kind == RATE_OF_CPUS ? app->meters.target_cpus : 0, ""};
    if (meter->cpus)
        text_format(meter->figure, sizeof meter->figure, "%s%s of %d CPU%s",
                    unit.is_estimate ? "~" : "", rate_number(unit, rate.whole).text, meter->cpus,
                    meter->cpus == 1 ? "" : "s");
    else
        text_format(meter->figure, sizeof meter->figure, "%s%s", rate_number(unit, rate.whole).text,
                    unit.kind == RATE_OF_CPUS ? " CPUs" : " cycles/s");
    return true;
}

static bool read_machine(const struct app *app, struct meter *meter)
{
    *meter =
        (struct meter){"machine load", app->meters.load_average, 0, app->meters.machine_cpus, ""};
    text_format(meter->figure, sizeof meter->figure, "%.2f", app->meters.load_average);
    return session_can(app->session, CAN_SAMPLE) && app->time.window != WINDOW_RANGE;
}

static int width_without_bar(const struct meter *meter)
{
    return (int)(strlen(meter->title) + strlen(meter->figure)) + 3 + (meter->cpus > 0);
}

static void draw_bar(const struct meter *meter, int width, struct pen *pen)
{
    int cells = (int)fmin(ceil((meter->own + meter->kernel) / meter->cpus * width - 0.1), width);
    int own = cells ? (int)lround(cells * meter->own / (meter->own + meter->kernel)) : 0;
    pen_glyph(pen, STYLE_COOL, "|", own);
    pen_glyph(pen, STYLE_KERNEL, "|", cells - own);
    pen_glyph(pen, STYLE_GHOST, pen->theme->glyphs->track, width - cells);
    pen->x++;
}

void meters_draw(struct app *app, struct pen pen)
{
    struct meter meters[2];
    bool has_target = read_target(app, &meters[0]);
    size_t count = has_target;
    count += read_machine(app, &meters[count]);
    int spare = 0;
    if (has_target && width_without_bar(meters) > pen.end - pen.x) {
        pen.x = MAX(pen.end - 1 - (int)strlen(meters[0].figure), pen.x);
        if (pen.x + (int)strlen(meters[0].figure) <= pen.end)
            pen_text(&pen, STYLE_STRONG, meters[0].figure);
        return;
    }
    int bars = 0;
    size_t shown = 0;
    for (int room = pen.end - pen.x; shown < count; shown++) {
        room -= width_without_bar(&meters[shown]);
        if (room < (shown ? 2 * (bars + 1) * NARROWEST_BAR : 0))
            break;
        bars += meters[shown].cpus > 0;
        spare = room;
    }
    int width = bars && spare >= NARROWEST_BAR ? MIN((spare - 1) / bars, WIDEST_BAR) : 0;
    pen.x += spare - width * bars + !width * bars + 1;
    for (size_t i = 0; i < shown; i++) {
        pen_format(&pen, STYLE_FAINT, "%s ", meters[i].title);
        if (meters[i].cpus && width)
            draw_bar(&meters[i], width, &pen);
        pen_text(&pen, STYLE_STRONG, meters[i].figure);
        pen.x += 2;
    }
}
