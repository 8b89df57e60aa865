// A leaf with no frame, below a known caller: hash SECONDS
package main

import (
	"os"
	"time"
)

//go:noinline
func mix(value uint64) uint64 {
	for i := 0; i < 100000; i++ {
		value = value*value + 1
	}
	return value
}

//go:noinline
func work(length time.Duration) (value uint64) {
	for began := time.Now(); time.Since(began) < length; {
		value = mix(value)
	}
	return value
}

func main() {
	length, _ := time.ParseDuration(os.Args[1] + "s")
	work(length)
}
