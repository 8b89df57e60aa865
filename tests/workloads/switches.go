// Work on other stacks than a goroutine's own: in C, and on the system stack.
package main

/*
#cgo CFLAGS: -O1 -fno-omit-frame-pointer
static volatile unsigned long sink;
__attribute__((noinline)) void c_loop(void) { for (int i = 0; i < 50000; i++) sink = sink * 31 + i; }
*/
import "C"

import (
	"sync"
	"time"
)

var batch sync.WaitGroup

func finish() { batch.Done() }

//go:noinline
func crossOver() { C.c_loop() }

//go:noinline
func launch() {
	batch.Add(1000)
	for i := 0; i < 1000; i++ {
		go finish()
	}
	batch.Wait()
}

func main() {
	for end := time.Now().Add(600 * time.Millisecond); time.Now().Before(end); {
		crossOver()
		launch()
	}
}
