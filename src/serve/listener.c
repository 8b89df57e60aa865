#include "serve/listener.h"

#include <netdb.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

static bool is_loopback(const struct sockaddr_storage *address)
{
    if (address->ss_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

static void give_name(struct listener *listener)
{
    char host[INET6_ADDRSTRLEN + 32] = "";
    char port[8] = "";
    getnameinfo((const struct sockaddr *)&listener->address, listener->size, host, sizeof host,
                port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
    text_format(listener->name, sizeof listener->name, strchr(host, ':') ? "[%s]:%s" : "%s:%s",
                host, port);
}

bool listener_resolve(struct listener *listener, const char *text, struct error *error)
{
    const char *colon = strrchr(text, ':');
    const char *port = colon ? colon + 1 : text;
    bool has_brackets = colon && *text == '[' && colon > text + 1 && colon[-1] == ']';
    char host[256] = "127.0.0.1";
    uint64_t number;
    if (colon)
        text_copy_span(host, sizeof host, text + has_brackets,
                       (size_t)(colon - text) - (has_brackets ? 2 : 0));
    if (port[strspn(port, "0123456789")] || !text_to_unsigned(port, &number) ||
        number > UINT16_MAX || (!has_brackets && strchr(host, ':')))
        return fail_usage(error, "--listen takes PORT, ADDRESS:PORT or [IPV6]:PORT, not '%s'",
                          text);
    struct addrinfo *found;
    struct addrinfo hints = {.ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM};
    int status = getaddrinfo(*host ? host : NULL, port, &hints, &found);
    if (status)
        return fail_usage(error, "cannot find the address '%s': %s", host, gai_strerror(status));
    listener->size = found->ai_addrlen;
    memcpy(&listener->address, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    listener->is_loopback = is_loopback(&listener->address);
    give_name(listener);
    return true;
}

int listener_open(struct listener *listener, struct error *error)
{
    struct sockaddr *address = (struct sockaddr *)&listener->address;
    AUTO_CLOSE int own = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (own < 0 || setsockopt(own, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(own, address, listener->size) != 0 || listen(own, SOMAXCONN) != 0 ||
        getsockname(own, address, &listener->size) != 0) {
        error_set_system(error, "cannot listen on %s", listener->name);
        return -1;
    }
    give_name(listener);
    return take_descriptor(&own);
}
