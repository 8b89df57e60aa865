// Leaks beside a function that borrows. For each line of its input it writes its own heap profile.
package main

import (
	"bufio"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
)

const size = 4000

var kept [][]byte
var borrowed []byte

//go:noinline
func borrow() {
	borrowed = make([]byte, size)
}

//go:noinline
func leak() {
	kept = append(kept, make([]byte, size))
}

//go:noinline
func leakLess() {
	kept = append(kept, make([]byte, size/3))
}

func main() {
	fmt.Println("ready")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		for i := 0; i < 40000; i++ {
			borrow()
			leak()
			leakLess()
		}
		runtime.GC()
		file, _ := os.Create(lines.Text())
		pprof.WriteHeapProfile(file)
		file.Close()
		fmt.Println("done")
	}
}
