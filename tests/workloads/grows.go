// Goroutines whose stacks grow and move while `dive` is under way: 8 times 200 calls.
package main

import (
	"fmt"
	"runtime"
	"sync"
)

//go:noinline
func dive(depth int) int {
	var room [128]int
	room[depth%128] = depth
	if depth%50 == 0 {
		runtime.GC()
	}
	if depth > 1 {
		return dive(depth-1) + room[depth%128]
	}
	return 1
}

func main() {
	var group sync.WaitGroup
	var sums [8]int
	for i := range sums {
		group.Add(1)
		go func(sum *int) {
			*sum = dive(200)
			group.Done()
		}(&sums[i])
	}
	group.Wait()
	fmt.Println(sums)
}
