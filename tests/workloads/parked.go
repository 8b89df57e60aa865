// Goroutines that wait in known places: parked [places | ledger | restless | crowd COUNT]
package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"strconv"
	"sync"
	"time"
	"unsafe"
)

var (
	mutex   sync.Mutex
	table   sync.RWMutex
	group   sync.WaitGroup
	never   = make(chan int)
	started sync.WaitGroup
)

func start(count int, task func()) {
	for i := 0; i < count; i++ {
		started.Add(1)
		go func() { started.Done(); task() }()
	}
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func listen() net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	return listener
}

//go:noinline
func onMutex() { mutex.Lock() }

//go:noinline
func onTable() { table.RLock() }

//go:noinline
func onChannel() { <-never }

//go:noinline
func onSelect() {
	select {
	case <-never:
	case <-time.After(time.Hour):
	}
}

//go:noinline
func onGroup() { group.Wait() }

//go:noinline
func onCondition() {
	condition := sync.NewCond(&sync.Mutex{})
	condition.L.Lock()
	condition.Wait()
}

//go:noinline
func onTimer() { time.Sleep(time.Hour) }

//go:noinline
func onListener() { listen().Accept() }

//go:noinline
func onServer(connection net.Conn) { connection.Read(make([]byte, 1)) }

//go:noinline
func onClient(connection net.Conn) { connection.Read(make([]byte, 1)) }

func places() {
	mutex.Lock()
	table.Lock()
	group.Add(1)
	listener := listen()
	toServer, err := net.Dial("tcp", listener.Addr().String())
	must(err)
	fromClient, err := listener.Accept()
	must(err)
	start(5, onMutex)
	start(3, onChannel)
	for _, task := range []func(){onTable, onSelect, onGroup, onCondition, onTimer, onListener} {
		start(1, task)
	}
	start(1, func() { onServer(toServer) })
	start(1, func() { onClient(fromClient) })
	unanswered, err := net.Dial("tcp", listener.Addr().String())
	must(err)
	start(1, func() { onServer(unanswered); listener.Close() })
}

//go:noinline
func updateLedger() {
	mutex.Lock()
	time.Sleep(3 * time.Millisecond)
	mutex.Unlock()
}

//go:noinline
func updateAudit() {
	table.Lock()
	time.Sleep(3 * time.Millisecond)
	table.Unlock()
}

// Seven clients share one lock, and three another.
func ledger() {
	runtime.SetBlockProfileRate(1)
	listener := listen()
	http.HandleFunc("/ledger", func(http.ResponseWriter, *http.Request) { updateLedger() })
	http.HandleFunc("/audit", func(http.ResponseWriter, *http.Request) { updateAudit() })
	go http.Serve(listener, nil)
	for path, count := range map[string]int{"/ledger": 7, "/audit": 3} {
		address := "http://" + listener.Addr().String() + path
		start(count, func() {
			for client := (http.Client{Transport: &http.Transport{}}); ; {
				answer, err := client.Get(address)
				must(err)
				io.Copy(io.Discard, answer.Body)
				answer.Body.Close()
			}
		})
	}
}

//go:noinline
func left(depth int) {
	if depth > 0 {
		left(depth - 1)
	} else {
		time.Sleep(50 * time.Microsecond)
	}
}

//go:noinline
func right(depth int) {
	if depth > 0 {
		right(depth - 1)
	} else {
		time.Sleep(50 * time.Microsecond)
	}
}

// Stacks grow, shrink and are used again, and none ever has both left and right.
func restless() {
	start(32, func() {
		for round, done := 0, make(chan int); ; round++ {
			go func() { left(round % 150); right(round % 150); left(1); done <- 0 }()
			<-done
		}
	})
	start(1, func() {
		for ; ; time.Sleep(5 * time.Millisecond) {
			runtime.GC()
		}
	})
}

// Overwrites the frames of its callers, and never returns to them.
//
//go:noinline
func scribble(word uintptr, callers *[1]uintptr) {
	for i := uintptr(0); i < 4; i++ {
		*(*uintptr)(unsafe.Add(unsafe.Pointer(callers), 8*i)) = word
	}
	<-never
}

func corrupt() {
	debug.SetGCPercent(-1)
	own, _, _, _ := runtime.Caller(0)
	for _, word := range []uintptr{0, 1, ^uintptr(0), own} {
		word := word
		start(1, func() { scribble(word, &[1]uintptr{}) })
	}
}

func main() {
	switch os.Args[1] {
	case "places":
		places()
		corrupt()
	case "ledger":
		ledger()
	case "restless":
		restless()
	case "crowd":
		count, _ := strconv.Atoi(os.Args[2])
		mutex.Lock()
		start(count/4, onMutex)
		start(count-count/4, onChannel)
	}
	started.Wait()
	fmt.Println("ready")
	bufio.NewReader(os.Stdin).ReadString('\n')
	pprof.Lookup("block").WriteTo(os.Stdout, 1)
}
