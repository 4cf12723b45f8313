// Burns CPU in Go code, on the system stack, in C, or in Go that C calls.
// usage: gostacks KIND SECONDS
// It prints the CPU time of that work, as "work nanoseconds".
package main

/*
__attribute__((noinline)) static void c_leaf(void) {
  for (volatile long round = 0; round < 10000000; ++round) {}
}
extern void c_visit(int depth);
*/
import "C"

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"syscall"
)

var sink uint64

func inlined(value uint64) uint64 {
	for round := 0; round < 10000000; round++ {
		value = value*6364136223846793005 + 1
	}
	return value
}

//go:noinline
func inGo() { sink = inlined(sink) }

// The runtime writes a traceback on the system stack.
//
//go:noinline
func onSystemStack() {
	buffer := make([]byte, 4096)
	for round := 0; round < 2000; round++ {
		runtime.Stack(buffer, false)
	}
}

//go:noinline
func inC() { C.c_leaf() }

//go:noinline
func throughC() { C.c_visit(1) }

func cpuNanos(who int) int64 {
	var usage syscall.Rusage
	syscall.Getrusage(who, &usage)
	return usage.Utime.Nano() + usage.Stime.Nano()
}

// So that one thread's clock times the work, without the runtime's other threads.
func init() { runtime.LockOSThread() }

func main() {
	work := map[string]func(){"go": inGo, "system": onSystemStack, "c": inC, "callback": throughC}[os.Args[1]]
	seconds, _ := strconv.ParseFloat(os.Args[2], 64)
	// Each call is long, so that reading the clock and returning from C take next to nothing.
	start := cpuNanos(syscall.RUSAGE_THREAD)
	for cpuNanos(syscall.RUSAGE_SELF) < int64(seconds*1e9) {
		work()
	}
	fmt.Println("work", cpuNanos(syscall.RUSAGE_THREAD)-start)
}
