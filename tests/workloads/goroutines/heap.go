package main

import (
	"runtime"
	"time"
)

var (
	small *[96]byte
	large []byte
	kept  [][]byte
)

func inlinedAllocation() *[96]byte { return new([96]byte) }

//go:noinline
func churnSmall() {
	for i := 0; i < 20000; i++ {
		small = inlinedAllocation()
	}
	count("churnSmall", 20000*96)
}

//go:noinline
func churnLarge(depth int) {
	if depth > 0 {
		churnLarge(depth - 1)
		return
	}
	large = make([]byte, 2<<20)
	count("churnLarge", 2<<20)
}

//go:noinline
func keep() {
	for i := 0; i < 1500; i++ {
		kept = append(kept, make([]byte, 64<<10))
	}
}

// What the runtime's own profile has sampled of `keep`.
func countOwnProfile() {
	records := make([]runtime.MemProfileRecord, 1000)
	size, _ := runtime.MemProfile(records, false)
	samples := 0.0
	for _, record := range records[:size] {
		for _, address := range record.Stack() {
			isKeep := runtime.FuncForPC(address).Name() == "main.keep"
			if isKeep && record.InUseBytes() == record.InUseObjects()<<16 {
				samples += float64(record.InUseObjects())
			}
		}
	}
	totalsMutex.Lock()
	totals["keptSamples"] = samples
	totalsMutex.Unlock()
}

func heap() {
	keep()
	runtime.GC()
	beforeTotal = countOwnProfile
	go repeat("churn", 20*time.Millisecond, func() { churnSmall(); churnLarge(2) })
}

// Allocates as fast as it can.
func churn() { go repeat("churn", 0, churnSmall) }
