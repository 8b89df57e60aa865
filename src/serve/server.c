#include "serve/server.h"

#include <dlfcn.h>
#include <errno.h>
#include <microhttpd.h>
#include <pthread.h>
#include <unistd.h>

#include "base/user/calendar.h"
#include "serve/listener.h"
#include "serve/metrics.h"
#include "serve/peer.h"
#include "serve/profiles.h"

#if MHD_VERSION < 0x00097002
#define MHD_RESULT int
#else
#define MHD_RESULT enum MHD_Result
#endif

#define HTTP_LIBRARY "libmicrohttpd.so.12"
#define LONGEST_REQUEST_NS (30 * NS_PER_S)
/* The daemon has written all that is older. */
#define SETTLED_NS (10 * NS_PER_S)

enum { MOST_CONNECTIONS = 32, REQUEST_BYTES = 16384, IDLE_SECONDS = 10, MOST_PROFILES = 4 };
enum { USUAL_SECONDS = 30 };

/* It is loaded only here, as it brings a library for TLS that would slow every start. */
struct http {
    __typeof__(MHD_start_daemon) *start_daemon;
    __typeof__(MHD_stop_daemon) *stop_daemon;
    __typeof__(MHD_get_connection_info) *get_connection_info;
    __typeof__(MHD_lookup_connection_value) *lookup_connection_value;
    __typeof__(MHD_create_response_from_buffer) *create_response_from_buffer;
    __typeof__(MHD_create_response_from_fd) *create_response_from_fd;
    __typeof__(MHD_add_response_header) *add_response_header;
    __typeof__(MHD_queue_response) *queue_response;
    __typeof__(MHD_destroy_response) *destroy_response;
};

struct open_connection {
    int socket;
    uint64_t began_ns; /* 0 for a free place */
};

struct server {
    struct server_setup setup;
    struct http http;
    struct MHD_Daemon *daemon;
    struct listener listener;
    pthread_mutex_t metrics_lock, lock; /* the second is for the last two */
    struct metrics metrics;
    struct open_connection connections[MOST_CONNECTIONS];
    int profiles; /* that are being made */
};

struct request {
    struct server *server;
    struct MHD_Connection *connection;
};

static bool load_library(struct http *http, struct error *error)
{
    void *library = dlopen(HTTP_LIBRARY, RTLD_NOW | RTLD_NODELETE);
#define FIND(name) (http->name = dlsym(library, "MHD_" #name))
    return (library && FIND(start_daemon) && FIND(stop_daemon) && FIND(get_connection_info) &&
            FIND(lookup_connection_value) && FIND(create_response_from_buffer) &&
            FIND(create_response_from_fd) && FIND(add_response_header) && FIND(queue_response) &&
            FIND(destroy_response)) ||
           fail(error, ENOENT, "serve needs " HTTP_LIBRARY) ||
           fail_fix(error, "install libmicrohttpd");
#undef FIND
}

static MHD_RESULT respond(struct request request, unsigned status, const char *type,
                          struct MHD_Response *response)
{
    const struct http *http = &request.server->http;
    if (!response)
        return MHD_NO;
    http->add_response_header(response, "Content-Type", type);
    http->add_response_header(response, "X-Content-Type-Options", "nosniff");
    http->add_response_header(response, "Connection", "close");
    http->add_response_header(response, "X-Go-Pprof",
                              "1"); /* so that pprof prints an error's text */
    if (status == MHD_HTTP_UNAUTHORIZED)
        http->add_response_header(response, "WWW-Authenticate", "Bearer");
    MHD_RESULT result = http->queue_response(request.connection, status, response);
    http->destroy_response(response);
    return result;
}

static MHD_RESULT respond_with_text(struct request request, unsigned status, const char *text)
{
    return respond(request, status, "text/plain; version=0.0.4; charset=utf-8",
                   request.server->http.create_response_from_buffer(strlen(text), (char *)text,
                                                                    MHD_RESPMEM_MUST_COPY));
}

static const char *value_of(struct request request, enum MHD_ValueKind kind, const char *name)
{
    return request.server->http.lookup_connection_value(request.connection, kind, name);
}

static MHD_RESULT answer_metrics(struct request request)
{
    struct server *server = request.server;
    struct error error;
    CLEANUP(memory_stream_free) struct memory_stream page;
    FILE *out = memory_stream_open(&page);
    pthread_mutex_lock(&server->metrics_lock);
    bool is_written = metrics_write(&server->metrics, out, &error);
    pthread_mutex_unlock(&server->metrics_lock);
    if (!is_written)
        fprintf(out, "%s\n", error.cause);
    return respond_with_text(request, is_written ? MHD_HTTP_OK : MHD_HTTP_INTERNAL_SERVER_ERROR,
                             memory_stream_text(&page));
}

/* Leaves the number as it is if the request has none. */
static bool read_seconds(struct request request, const char *name, uint64_t *ns)
{
    const char *text = value_of(request, MHD_GET_ARGUMENT_KIND, name);
    return !text || (!text[strspn(text, "0123456789.")] && calendar_read_length(text, ns));
}

/* The last seconds end a fixed time ago, so that requests at even intervals tile the history. */
static bool read_time(struct request request, struct time_range *time)
{
    uint64_t length_ns = USUAL_SECONDS * NS_PER_S;
    time->end_ns = time_range_around(clock_read_ns(CLOCK_REALTIME) - SETTLED_NS, NS_PER_S).begin_ns;
    if (!read_seconds(request, "seconds", &length_ns))
        return false;
    if (value_of(request, MHD_GET_ARGUMENT_KIND, "since"))
        time->end_ns += SETTLED_NS + NS_PER_S;
    if (!read_seconds(request, "until", &time->end_ns))
        return false;
    time->begin_ns = time->end_ns - MIN(time->end_ns, length_ns);
    return read_seconds(request, "since", &time->begin_ns) &&
           time_range_length_ns(*time) >= NS_PER_S;
}

static int add_to_profiles(struct server *server, int change)
{
    pthread_mutex_lock(&server->lock);
    int count = server->profiles += change;
    pthread_mutex_unlock(&server->lock);
    return count;
}

static int socket_of(const struct server *server, struct MHD_Connection *connection)
{
    return server->http.get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)
        ->connect_fd;
}

/* Loopback is open to every user of the machine, and what their programs do is not. */
static bool may_see_profiles(struct request request)
{
    const struct server_setup *setup = &request.server->setup;
    for (size_t i = 0; !setup->token[0] && i < setup->store_count; i++)
        if (!peer_may_read(socket_of(request.server, request.connection), setup->stores[i]))
            return false;
    return true;
}

static MHD_RESULT answer_profile(struct request request)
{
    struct server *server = request.server;
    struct time_range time;
    struct error error;
    if (!may_see_profiles(request))
        return respond_with_text(request, MHD_HTTP_FORBIDDEN,
                                 "profiles are for the users who may read the store: join its "
                                 "group, or serve with --token-file\n");
    if (!read_time(request, &time))
        return respond_with_text(request, MHD_HTTP_BAD_REQUEST,
                                 "give seconds=N, or since= and a later until= in Unix seconds\n");
    bool has_room = add_to_profiles(server, 1) <= MOST_PROFILES;
    int file = has_room ? profile_for_request(server->setup.stores, server->setup.store_count, time,
                                              &error)
                        : -1;
    add_to_profiles(server, -1);
    if (!has_room)
        return respond_with_text(request, MHD_HTTP_TOO_MANY_REQUESTS,
                                 "too many profiles are being made; ask again\n");
    if (file < 0)
        return respond_with_text(
            request, error.code == ENODATA ? MHD_HTTP_NOT_FOUND : MHD_HTTP_SERVICE_UNAVAILABLE,
            error.cause);
    return respond(request, MHD_HTTP_OK, "application/octet-stream",
                   server->http.create_response_from_fd((size_t)lseek(file, 0, SEEK_END), file));
}

/* How long it takes tells nothing of the token. */
static bool has_token(struct request request)
{
    const char *header = value_of(request, MHD_HEADER_KIND, "Authorization");
    char given[LONGEST_TOKEN + 2] = "";
    unsigned difference = 0;
    if (header && strncasecmp(header, "Bearer ", strlen("Bearer ")) == 0)
        text_copy(given, sizeof given, header + strlen("Bearer "));
    for (size_t i = 0; i < sizeof request.server->setup.token; i++)
        difference |= (unsigned char)(given[i] ^ request.server->setup.token[i]);
    return !difference;
}

/* A web page can point a name of its own at loopback, and would then be let to read the answer. */
static bool names_loopback(struct request request)
{
    const char *host = value_of(request, MHD_HEADER_KIND, "Host");
    size_t length = host ? strcspn(host, ":") : 0;
    return !host || *host == '[' || strspn(host, "0123456789.") == length ||
           (length == strlen("localhost") && strncasecmp(host, "localhost", length) == 0);
}

// NOLINTBEGIN(readability-non-const-parameter): the library's type
static MHD_RESULT answer(void *server, struct MHD_Connection *connection, const char *path,
                         const char *method, const char *version, const char *body,
                         size_t *body_size, void **state)
// NOLINTEND(readability-non-const-parameter)
{
    (void)version, (void)body, (void)body_size, (void)state;
    struct request request = {server, connection};
    if (request.server->setup.token[0] && !has_token(request))
        return respond_with_text(request, MHD_HTTP_UNAUTHORIZED, "this needs the bearer token\n");
    if (!request.server->setup.token[0] && !names_loopback(request))
        return respond_with_text(request, MHD_HTTP_FORBIDDEN,
                                 "without a token, ask for localhost or an address\n");
    if (!text_list_has("GET,HEAD", method))
        return respond_with_text(request, MHD_HTTP_METHOD_NOT_ALLOWED, "only GET is taken\n");
    if (text_equal(path, "/metrics"))
        return answer_metrics(request);
    if (text_equal(path, "/debug/pprof/profile"))
        return answer_profile(request);
    return respond_with_text(request, text_equal(path, "/") ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND,
                             "pmutop serves /metrics, and /debug/pprof/profile with ?seconds=N or "
                             "?since=&until=\n");
}

static void note_connection(void *context, struct MHD_Connection *connection, void **place,
                            enum MHD_ConnectionNotificationCode code)
{
    struct server *server = context;
    struct open_connection *own = *place;
    pthread_mutex_lock(&server->lock);
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        for (size_t i = 0; i < MOST_CONNECTIONS; i++)
            own = server->connections[i].began_ns ? own : &server->connections[i];
        *place = own;
    }
    if (own && code == MHD_CONNECTION_NOTIFY_STARTED)
        *own = (struct open_connection){socket_of(server, connection), clock_now_ns()};
    else if (own)
        own->began_ns = 0;
    pthread_mutex_unlock(&server->lock);
}

/* The library's own limit is only on silence, and a byte now and then would get past it. */
void server_end_slow_requests(struct server *server)
{
    pthread_mutex_lock(&server->lock);
    for (size_t i = 0; i < MOST_CONNECTIONS; i++) {
        const struct open_connection *own = &server->connections[i];
        if (own->began_ns && clock_now_ns() - own->began_ns > LONGEST_REQUEST_NS)
            shutdown(own->socket, SHUT_RDWR);
    }
    pthread_mutex_unlock(&server->lock);
}

static bool start(struct server *server, struct error *error)
{
    const struct server_setup *setup = &server->setup;
    if (!listener_resolve(&server->listener, setup->address, error))
        return false;
    if (!server->listener.is_loopback && !setup->token[0])
        return fail_usage(error, "%s is not loopback, so requests need a token", setup->address) ||
               fail_fix(error, "give --token-file FILE");
    if (!load_library(&server->http, error) ||
        !metrics_open(&server->metrics, setup->stores, setup->store_count, error))
        return false;
    int socket = listener_open(&server->listener, error);
    if (socket < 0)
        return false;
    server->daemon = server->http.start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL,
        answer, server, MHD_OPTION_LISTEN_SOCKET, socket, MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)MOST_CONNECTIONS, MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)REQUEST_BYTES,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_NOTIFY_CONNECTION,
        note_connection, server, MHD_OPTION_END);
    return server->daemon || fail_system(error, "cannot serve on %s", setup->address);
}

struct server *server_open(const struct server_setup *setup, struct error *error)
{
    struct server *server = memory_zeroed(1, sizeof *server);
    server->setup = *setup;
    pthread_mutex_init(&server->lock, NULL);
    pthread_mutex_init(&server->metrics_lock, NULL);
    if (start(server, error))
        return server;
    server_close(server);
    return NULL;
}

const char *server_address(const struct server *server)
{
    return server->listener.name;
}

void server_close(struct server *server)
{
    if (server->daemon)
        server->http.stop_daemon(server->daemon);
    metrics_close(&server->metrics);
    free(server);
}
