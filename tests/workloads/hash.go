// A leaf with no frame, below a known caller: hash SECONDS
package main

import (
	"os"
	"time"
)

func square(value uint64) uint64 { return value*value + 1 } // hot

//go:noinline
func mix(value uint64) uint64 {
	for i := 0; i < 100000; i++ {
		value = square(square(square(square(square(square(value))))))
	}
	return value
}

func inner(value uint64) uint64 { return mix(value) }
func outer(value uint64) uint64 { return inner(value) }

//go:noinline
func work(length time.Duration) (value uint64) {
	// A busy machine must not leave it with only a few samples.
	for began, rounds := time.Now(), 0; rounds < 400 || time.Since(began) < length; rounds++ {
		value = outer(value)
	}
	return value
}

func main() {
	length, _ := time.ParseDuration(os.Args[1] + "s")
	work(length)
}
