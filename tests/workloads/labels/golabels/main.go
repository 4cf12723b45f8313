// Works under pprof labels. usage: golabels KIND SECONDS
package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

var (
	sink    uint64
	seconds float64
	kinds   = map[string]func(){}
)

func cpuSeconds() float64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) * 1e-9
}

func spin() {
	value := uint64(1)
	for round := 0; round < 200000; round++ {
		value = value*6364136223846793005 + 1
	}
	sink = value
}

//go:noinline
func search() { spin() }

//go:noinline
func checkout() { spin() }

//go:noinline
func unlabelled() { spin() }

// The runtime writes a traceback on the system stack.
func onSystemStack() { runtime.Stack(make([]byte, 4096), false) }

func repeat(work func()) {
	for cpuSeconds() < seconds {
		work()
		runtime.Gosched()
	}
}

func under(work func(), labels ...string) {
	pprof.Do(context.Background(), pprof.Labels(labels...), func(context.Context) { work() })
}

// Goroutines inherit their creator's labels, and take turns on the threads.
func mixed() {
	var group sync.WaitGroup
	start := func(work func()) {
		group.Add(1)
		go func() { repeat(work); group.Done() }()
	}
	under(func() { start(search) }, "endpoint", "/search", "tenant", "007")
	under(func() { start(checkout) }, "endpoint", "/checkout")
	start(unlabelled)
	group.Wait()
}

// More than one bucket of a map holds.
func many() {
	labels := []string{"long", "x" + strings.Repeat("é", 200), "host", "forged"}
	for number := 0; number < 12; number++ {
		labels = append(labels, fmt.Sprint("key", number), fmt.Sprint("value", number))
	}
	for cpuSeconds() < seconds {
		under(search, labels...)
	}
}

func blocked() {
	under(func() {
		fmt.Println("ready")
		pause := syscall.NsecToTimespec(int64(seconds * float64(time.Second)))
		for syscall.Nanosleep(&pause, &pause) != nil {
		}
	}, "endpoint", "/sleep")
}

func main() {
	kinds["mixed"], kinds["many"], kinds["blocked"] = mixed, many, blocked
	kinds["system"] = func() { under(func() { repeat(onSystemStack) }, "endpoint", "/system") }
	seconds, _ = strconv.ParseFloat(os.Args[2], 64)
	kinds[os.Args[1]]()
}
