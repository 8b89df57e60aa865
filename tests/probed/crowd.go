// crowd SLOW QUICK: so many goroutines call `serve` and stay in it until as many others have each
// made a quick call. All of them live to the end, so that none has another's place.
package main

import (
	"os"
	"strconv"
	"sync"
)

var finished = make(chan bool)
var arrived, all sync.WaitGroup

//go:noinline
func serve(isSlow bool) {
	arrived.Done()
	if isSlow {
		<-finished
	}
}

func main() {
	for index, word := range os.Args[1:] {
		count, _ := strconv.Atoi(word)
		arrived.Add(count)
		all.Add(count)
		for i := 0; i < count; i++ {
			go func(isSlow bool) {
				serve(isSlow)
				<-finished
				all.Done()
			}(index == 0)
		}
		arrived.Wait()
	}
	close(finished)
	all.Wait()
}
