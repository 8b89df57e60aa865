// server PORT: GET /NAME/N answers with what the function of that name makes of N.
package main

import (
	"fmt"
	"log"
	"net/http"
	"os"
	"runtime"
	"runtime/pprof"
	"strconv"
	"strings"
	"sync"
	"time"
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

var stock sync.Mutex

//go:noinline
func reserveStock(milliseconds int) int {
	stock.Lock()
	defer stock.Unlock()
	time.Sleep(time.Duration(milliseconds) * time.Millisecond)
	return milliseconds
}

// Go's own account of the milliseconds that goroutines have waited for that mutex.
func blocked(int) int {
	var text strings.Builder
	runtime.SetBlockProfileRate(1)
	pprof.Lookup("block").WriteTo(&text, 1)
	var perSecond, cycles, all float64
	for _, line := range strings.Split(text.String(), "\n") {
		fmt.Sscanf(line, "cycles/second=%f", &perSecond)
		fmt.Sscanf(line, "%f", &cycles)
		if strings.Contains(line, "main.reserveStock") {
			all += cycles
		}
	}
	return int(1000 * all / perSecond)
}

var routes = map[string]func(int) int{
	"primes": countPrimes, "stock": reserveStock, "blocked": blocked}

func answer(response http.ResponseWriter, request *http.Request) {
	parts := strings.Split(request.URL.Path, "/")
	number, _ := strconv.Atoi(parts[2])
	fmt.Fprint(response, routes[parts[1]](number))
}

func main() {
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], http.HandlerFunc(answer)))
}
