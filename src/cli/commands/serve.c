/* pmutop serve: offers stores of history over HTTP, as metrics and as profiles. */
#include <poll.h>

#include "base/file.h"
#include "cli/commands.h"
#include "cli/history_options.h"
#include "cli/option_groups.h"
#include "serve/server.h"

enum { SHORTEST_TOKEN = 16 };

struct serve_options {
    struct options common;
    const char *address, *token_path;
};

/* An editor may have added a mark at its start, and a line's end. */
static bool read_token(const char *path, char *token, size_t size, struct error *error)
{
    char text[LONGEST_TOKEN + 8];
    if (!file_read(text, sizeof text, "%s", path))
        return fail_system(error, "cannot read the token in %s", path);
    const char *own = text_trim(text + (text_starts_with(text, "\xef\xbb\xbf") ? 3 : 0));
    size_t length = 0;
    while (own[length] > ' ' && own[length] < 127)
        length++;
    text_copy(token, size, own);
    if (!own[length] && length >= SHORTEST_TOKEN && length <= LONGEST_TOKEN)
        return true;
    error_set(error, true, 0, "%s must hold one word of %d to %d ASCII characters", path,
              SHORTEST_TOKEN, LONGEST_TOKEN);
    return fail_fix(error, "`openssl rand -hex 16` prints one");
}

static bool serve(const struct serve_options *own, struct error *error)
{
    CLEANUP(store_paths_free) struct store_paths paths = history_store_paths(&own->common);
    struct server_setup setup = {paths.list.items, paths.list.count, .address = own->address};
    if (!own->address)
        return fail_usage(error, "serve listens only where it is told to") ||
               fail_fix(error, "give --listen PORT for loopback, or --listen ADDRESS:PORT");
    if (own->token_path && !read_token(own->token_path, setup.token, sizeof setup.token, error))
        return false;
    AUTO_CLOSE int signals = catch_signals(false);
    struct server *server = server_open(&setup, error);
    if (!server)
        return false;
    fprintf(stderr, "pmutop: listening on http://%s\n", server_address(server));
    while (poll(&(struct pollfd){signals, POLLIN, 0}, 1, 1000) <= 0 || !take_ending_signal(signals))
        server_end_slow_requests(server);
    server_close(server);
    return true;
}

static int run_serve(struct options *options)
{
    struct error error;
    memory_return_large_blocks();
    return serve((struct serve_options *)options, &error) ? STATUS_DONE : print_error(&error);
}

/* clang-format off */
static const struct option_group own_options = {"Options", (const struct option_row[]){
    {0, "listen", "ADDRESS:PORT", option_set_text, offsetof(struct serve_options, address),
        "where; a bare port means loopback"},
    {0, "token-file", "FILE", option_set_text, offsetof(struct serve_options, token_path),
        "the bearer token that requests need; beyond loopback there must be one"},
    {0}}};
/* clang-format on */

const struct cli_command serve_command = {
    .name = "serve",
    .usage = "serve --listen ADDRESS:PORT [--store FOLDER...]",
    .summary = "Offers the daemon's history to Prometheus, and as pprof over HTTP",
    .examples = "  pmutop serve --listen 9464\n"
                "  pmutop serve --listen 10.0.0.7:9464 --token-file /etc/pmutop/token\n"
                "  go tool pprof 'http://localhost:9464/debug/pprof/profile?seconds=600'\n",
    .groups =
        (const struct option_group *const[]){&own_options, &store_options, &help_options, NULL},
    .options_size = sizeof(struct serve_options),
    .run = run_serve,
};
