// node server.js PORT: GET /NAME/N answers with what the function of that name makes of N.
const http = require("http");

function countPrimes(limit) {
    let found = 0;
    for (let number = 2; number < limit; number++) {
        let divisor = 2;
        while (divisor * divisor <= number && number % divisor) divisor++;
        if (divisor * divisor > number) found++;
    }
    return found;
}

const routes = { primes: countPrimes };

http.createServer((request, response) => {
    const [, name, number] = request.url.split("/");
    response.end(String(routes[name](Number(number))));
}).listen(Number(process.argv[2]), "127.0.0.1");
