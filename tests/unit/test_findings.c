#include "unit.h"

#include <arpa/inet.h>
#include <unistd.h>

#include "base/text.h"
#include "session/diagnosis/findings.h"

/* What a target does in each second. */
struct second {
    double running, queued, busiest, fullest; /* in CPUs */
    unsigned clients, throttled_periods, threads;
    double disk_mb, growth_mb;
    bool is_no_server;
};

static uint64_t ns_of(double cpus)
{
    return (uint64_t)(cpus * (double)NS_PER_S);
}

static void live(struct readings *readings, int seconds, struct second each)
{
    if (!readings->count)
        readings->last[readings->count++] = readings->first =
            (struct target_reading){.time_ns = NS_PER_S, .private_bytes = 500000000, .cpus = 8};
    while (seconds--) {
        struct target_reading now = readings->last[readings->count - 1];
        now.time_ns += NS_PER_S;
        now.number++;
        now.running_ns += ns_of(each.running);
        now.queued_ns += ns_of(each.queued);
        now.busiest_ns += ns_of(each.busiest);
        now.fullest_ns += ns_of(MAX(each.fullest, each.busiest));
        now.periods += 10;
        now.throttled_periods += each.throttled_periods;
        now.waiting_clients += each.clients;
        now.backlogs += each.clients > 1;
        now.disk_bytes += (uint64_t)(each.disk_mb * 1e6);
        now.private_bytes = (uint64_t)((double)now.private_bytes + each.growth_mb * 1e6);
        now.threads = each.threads;
        now.may_serve = !each.is_no_server;
        assert_true(readings->count < READINGS_KEPT);
        readings->last[readings->count++] = now;
    }
}

static const struct time_range whole = {0};
static const struct time_range recent = {1, UINT64_MAX};

/* `expected` is empty for none. */
static void assert_finds(const struct readings *readings, struct time_range range,
                         const char *expected)
{
    struct findings found = findings_of(readings, &(struct profile){.end_ns = 100}, range);
    assert_string_equal(found.count ? found.list->text : "", expected);
    assert_in_range(found.count, 0, 1);
}

TEST(each_rule_speaks_only_where_its_figures_support_it)
{
    static const struct {
        struct second each;
        const char *finding;
    } cases[] = {
        {{.running = 0}, ""},
        {{.running = 0.3, .clients = 1}, ""},
        {{.running = 0.18, .is_no_server = true}, "waits 82% of the time"},
        {{.running = 0.95, .busiest = 0.95, .threads = 1, .is_no_server = true}, ""},
        {{.running = 0.5, .queued = 1, .throttled_periods = 4},
         "throttled by its CPU quota in 40% of the periods"},
        {{.running = 0.5, .throttled_periods = 1}, ""},
        {{.running = 0.03, .clients = 6}, "keeps 6 clients waiting, and uses only 0.03 CPUs"},
        {{.running = 4, .busiest = 0.7, .clients = 6}, ""},
        {{.running = 2, .fullest = 1, .clients = 50}, ""},
        {{.running = 7, .clients = 50}, ""},
        {{.running = 0.4, .disk_mb = 150}, "moves 150 MB a second to or from a disk"},
        {{.running = 1, .busiest = 1, .disk_mb = 150}, ""},
        {{.running = 0.4, .queued = 0.6, .is_no_server = true},
         "finds no free CPU 60% of the time that it wants one"},
        {{.running = 0.01, .queued = 0.05}, ""},
        {{.running = 6, .queued = 1}, ""},
        {{.running = 1.02, .busiest = 1, .threads = 16}, "one thread of 16 does the work"},
        {{.running = 3, .busiest = 1, .threads = 16}, ""},
        {{.running = 0.4, .busiest = 0.4, .threads = 16}, ""},
        {{.running = 0.3, .growth_mb = 2}, "grows by 2.0 MB a second"},
        {{.running = 0.3, .growth_mb = 0.2}, ""},
        {{.running = 0.3, .growth_mb = -2}, ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct readings readings = {0};
        live(&readings, 12, cases[i].each);
        assert_finds(&readings, whole, cases[i].finding);
        assert_finds(&readings, recent, cases[i].finding);
        assert_finds(&readings, (struct time_range){1, 50}, "");
    }
}

TEST(a_finding_is_of_its_own_time_and_takes_more_than_a_moment)
{
    struct readings readings = {0};
    assert_finds(&readings, whole, "");
    live(&readings, 9, (struct second){.running = 0.1});
    live(&readings, 2, (struct second){.running = 0.1, .clients = 6});
    assert_finds(&readings, recent, "");
    live(&readings, 1, (struct second){.running = 0.1, .clients = 6});
    assert_finds(&readings, recent, "keeps 6 clients waiting, and uses only 0.10 CPUs");
    assert_finds(&readings, whole, "");
    live(&readings, 1, (struct second){.running = 0.1});
    assert_finds(&readings, recent, "");
}

TEST(one_large_allocation_is_no_growth_and_neither_is_a_short_one)
{
    struct readings once = {0};
    struct readings young = {0};
    live(&once, 6, (struct second){.growth_mb = 0.1});
    live(&once, 1, (struct second){.growth_mb = 300});
    live(&once, 6, (struct second){.growth_mb = 0.1});
    assert_finds(&once, recent, "");
    live(&young, 9, (struct second){.growth_mb = 50});
    assert_finds(&young, recent, "");
    live(&young, 1, (struct second){.growth_mb = 50});
    assert_finds(&young, recent, "grows by 50 MB a second");
}

static struct findings findings_of_counts(uint64_t samples, uint64_t instructions, uint64_t misses)
{
    struct profile_event events[] = {{"cycles", .role = ROLE_CYCLES},
                                     {"cache-misses", .counts_cache = true},
                                     {"instructions", .role = ROLE_INSTRUCTIONS}};
    struct site sites[] = {{{.event = 0}, {samples, 3000000000}},
                           {{.event = 1}, {samples, misses}},
                           {{.event = 2}, {samples, instructions}}};
    struct profile profile = {.store.sites = {sites, 3}, .events = {events, 3}, .end_ns = NS_PER_S};
    return findings_of(&(struct readings){0}, &profile, whole);
}

TEST(a_low_ipc_points_to_the_cache_misses_if_there_are_many)
{
    struct findings found = findings_of_counts(1000, 900000000, 27900000);
    assert_int_equal(found.count, 1);
    assert_string_equal(found.list->text, "IPC 0.3 and 31 cache misses in 1,000 instructions");
    assert_int_equal(found.list->event, 1);
    assert_int_equal(findings_of_counts(20, 900000000, 27900000).count, 0);
    assert_int_equal(findings_of_counts(1000, 900000000, 900000).count, 0);
    assert_int_equal(findings_of_counts(1000, 6000000000, 186000000).count, 0);
}

/* "ask 80", "answer 200" and "ack" happen on a connection, "wait 30" lets time pass, and "look" is
 * a reading. Gives what the last of those finds. */
static bool waits_after(const char *script, uint32_t unread_bytes)
{
    struct tcp_info connection = {.tcpi_segs_in = 2, .tcpi_last_data_sent = 5000};
    struct talk talk = {0};
    bool is_known = false;
    char step[8];
    for (int used; sscanf(script, " %7[a-z]%n", step, &used) == 1;) {
        uint32_t number = (uint32_t)strtoul(script + used, (char **)&script, 10);
        bool asks = text_equal(step, "ask");
        if (asks || text_equal(step, "ack")) {
            connection.tcpi_segs_in++;
            connection.tcpi_data_segs_in += asks;
            connection.tcpi_bytes_received += number;
            connection.tcpi_last_data_recv *= !asks;
            connection.tcpi_last_ack_recv = connection.tcpi_unacked = 0;
        } else if (text_equal(step, "answer")) {
            connection.tcpi_data_segs_out++;
            connection.tcpi_unacked++;
            connection.tcpi_bytes_acked += number;
            connection.tcpi_last_data_sent = 0;
        } else if (text_equal(step, "wait")) {
            connection.tcpi_last_data_recv += number;
            connection.tcpi_last_data_sent += number;
            connection.tcpi_last_ack_recv += number;
        } else {
            talk = talk_judge(&connection, unread_bytes, is_known ? &talk : NULL);
            is_known = true;
        }
    }
    return talk.waits;
}

#define GREETED "ask 200 answer 200 ack wait 900 "
#define SLOW_TURN "answer 9 ask 9 wait 30 "

TEST(a_client_waits_if_its_last_word_is_a_request)
{
    assert_true(waits_after("ask 80 wait 5000 look", 0));
    assert_true(waits_after(GREETED "look ask 80 wait 300 look", 0));
    assert_true(waits_after(GREETED "look ask 150 ask 20 wait 300 look", 0));
    assert_true(waits_after("ask 80 wait 900 look wait 900 answer 9 ask 80 wait 50 look", 0));
    assert_true(waits_after("ask 9 wait 30 look " SLOW_TURN SLOW_TURN "look", 0));
    assert_true(waits_after("ask 9 wait 30 look " SLOW_TURN "look wait 5000 look", 0));
    assert_true(waits_after("ask 80 wait 60000 look", 80));
}

TEST(a_last_word_that_expects_no_answer_is_no_wait)
{
    assert_false(waits_after("ask 80 wait 900 look wait 60000 look", 0));
    /* Answered within the tick. */
    assert_false(waits_after(GREETED "look ask 80 answer 9 ack wait 300 look", 0));
    /* Lines of a log. */
    assert_false(waits_after("ask 80 ask 80 ask 80 wait 30 look", 0));
    assert_false(waits_after("ask 80 look wait 8000 ask 80 wait 30 look", 0));
    /* HTTP/2 acknowledges the settings, or each answer. */
    assert_false(waits_after("ask 90 ask 90 answer 9 wait 4 ask 31 wait 500 look look", 0));
    assert_false(waits_after(GREETED "look ask 90 answer 9 answer 9 wait 4 ask 35 look", 0));
    assert_false(waits_after("ask 9 look answer 90000 wait 4 ask 35 wait 30 look", 0));
    /* Pongs, prompt or late. */
    assert_false(waits_after(GREETED "ask 6 wait 4000 look answer 2 wait 4 ask 6 look", 0));
    assert_false(waits_after(GREETED "look answer 2 wait 60 ask 6 wait 900 look", 0));
}

static void say(int from, int to)
{
    char request[80] = "";
    assert_int_equal(write(from, request, sizeof request), sizeof request);
    assert_int_equal(read(to, request, sizeof request), sizeof request);
}

TEST(the_kernel_tells_of_our_own_listener_and_its_clients)
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    CLEANUP(listeners_close) struct listeners listeners = {0};
    CLEANUP(id_list_free) struct id_list self = {0};
    AUTO_CLOSE int server = socket(AF_INET, SOCK_STREAM, 0);
    AUTO_CLOSE int client = socket(AF_INET, SOCK_STREAM, 0);
    ARRAY_PUSH(self.ids, getpid());
    assert_int_equal(bind(server, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(getsockname(server, (struct sockaddr *)&address, &(socklen_t){sizeof address}),
                     0);
    listeners_find(&listeners, &self);
    assert_int_equal(listeners.count, 0);
    assert_int_equal(listen(server, 1), 0);
    listeners_find(&listeners, &self);
    assert_int_equal(listeners.count, 1);

    assert_int_equal(connect(client, (struct sockaddr *)&address, sizeof address), 0);
    AUTO_CLOSE int accepted = accept(server, NULL, NULL);
    assert_int_equal(listeners_count_waiting(&listeners).count, 0);
    say(client, accepted);
    assert_int_equal(listeners_count_waiting(&listeners).count, 1);
    say(accepted, client);
    assert_int_equal(listeners_count_waiting(&listeners).count, 0);
}

RUN(CASE(each_rule_speaks_only_where_its_figures_support_it),
    CASE(a_finding_is_of_its_own_time_and_takes_more_than_a_moment),
    CASE(one_large_allocation_is_no_growth_and_neither_is_a_short_one),
    CASE(a_low_ipc_points_to_the_cache_misses_if_there_are_many),
    CASE(a_client_waits_if_its_last_word_is_a_request),
    CASE(a_last_word_that_expects_no_answer_is_no_wait),
    CASE(the_kernel_tells_of_our_own_listener_and_its_clients))
