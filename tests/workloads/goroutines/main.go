// Waits, locks and allocations whose truth it measures by itself: goroutines MODE [PARKED].
// It prints lines of "name value", then "ready". Each line of input makes it print its totals so
// far, and an empty line; it exits when its input ends.
package main

import (
	"bufio"
	"fmt"
	"os"
	"strconv"
	"sync"
	"time"
)

var (
	totalsMutex sync.Mutex
	totals      = map[string]float64{}
	beforeTotal = func() {}
)

func count(name string, amount float64) {
	totalsMutex.Lock()
	totals[name] += amount
	totalsMutex.Unlock()
}

// Calls `work` again and again, and counts the nanoseconds that it takes.
func repeat(name string, pause time.Duration, work func()) {
	for {
		start := time.Now()
		work()
		count(name, float64(time.Since(start)))
		time.Sleep(pause)
	}
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

//go:noinline
func parkForever(never chan int) { <-never }

func main() {
	modes := map[string]func(){"service": service, "locks": locks, "deadlock": deadlock, "loop": loop,
		"heap": heap, "churn": churn, "streams": streams, "none": func() {}}
	modes[os.Args[1]]()
	if len(os.Args) > 2 {
		parked, err := strconv.Atoi(os.Args[2])
		must(err)
		never := make(chan int)
		for i := 0; i < parked; i++ {
			go parkForever(never)
		}
	}
	fmt.Println("ready")
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		beforeTotal()
		totalsMutex.Lock()
		for name, amount := range totals {
			fmt.Println(name, amount)
		}
		totalsMutex.Unlock()
		fmt.Println()
	}
}
