// Burns CPU in Go code, on the system stack, or in C. usage: gostacks KIND SECONDS
package main

/*
__attribute__((noinline)) static void c_leaf(void) {
  for (volatile long round = 0; round < 10000000; ++round) {}
}
*/
import "C"

import (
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

func cpuSeconds() float64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) * 1e-9
}

func main() {
	work := map[string]func(){"go": inGo, "system": onSystemStack, "c": inC}[os.Args[1]]
	seconds, _ := strconv.ParseFloat(os.Args[2], 64)
	// Each call is long, so that reading the clock and returning from C take next to nothing.
	for cpuSeconds() < seconds {
		work()
	}
}
