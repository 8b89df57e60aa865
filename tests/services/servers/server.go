// server PORT: GET /NAME/N answers with what the function of that name makes of N.
package main

import (
	"fmt"
	"log"
	"net/http"
	"os"
	"strconv"
	"strings"
)

//go:noinline
func countPrimes(limit int) int {
	found := 0
	for number := 2; number < limit; number++ {
		divisor := 2
		for divisor*divisor <= number && number%divisor != 0 {
			divisor++
		}
		if divisor*divisor > number {
			found++
		}
	}
	return found
}

var routes = map[string]func(int) int{"primes": countPrimes}

func answer(response http.ResponseWriter, request *http.Request) {
	parts := strings.Split(request.URL.Path, "/")
	number, _ := strconv.Atoi(parts[2])
	fmt.Fprint(response, routes[parts[1]](number))
}

func main() {
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], http.HandlerFunc(answer)))
}
