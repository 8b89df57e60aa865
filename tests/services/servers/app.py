"""For gunicorn: GET /NAME/N answers with what the function of that name makes of N."""

import os
import socket
import threading

CACHE_LOCK = threading.Lock()
VISITS = []


def count_primes(limit):
    found = 0
    for number in range(2, limit):
        divisor = 2
        while divisor * divisor <= number and number % divisor:
            divisor += 1
        found += divisor * divisor > number
    return found


def run_query(port):
    with socket.create_connection(("127.0.0.1", port), timeout=20) as database:
        return database.recv(16).decode()


def refresh_cache(port):
    with CACHE_LOCK:
        return run_query(port)


def save_order(size):
    with open("orders", "wb", buffering=0) as orders:
        orders.write(b"x" * size)
        os.fsync(orders.fileno())
    return size


def render_page(size):
    return len(b"p" * size)


def remember_visit(size):
    VISITS.append(b"v" * size)


def visit(size):
    length = render_page(size)
    remember_visit(size)
    return length


ROUTES = {"primes": count_primes, "cache": refresh_cache, "order": save_order, "visit": visit}


def application(request, start_response):
    _, name, number = request["PATH_INFO"].split("/")
    body = str(ROUTES[name](int(number))).encode()
    start_response("200 OK", [("Content-Length", str(len(body)))])
    return [body]
