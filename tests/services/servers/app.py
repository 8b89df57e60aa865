"""For gunicorn: GET /NAME/N answers with what the function of that name makes of N."""


def count_primes(limit):
    found = 0
    for number in range(2, limit):
        divisor = 2
        while divisor * divisor <= number and number % divisor:
            divisor += 1
        found += divisor * divisor > number
    return found


ROUTES = {"primes": count_primes}


def application(request, start_response):
    _, name, number = request["PATH_INFO"].split("/")
    body = str(ROUTES[name](int(number))).encode()
    start_response("200 OK", [("Content-Length", str(len(body)))])
    return [body]
