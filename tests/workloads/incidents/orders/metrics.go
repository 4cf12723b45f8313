package main

import (
	"os"
	"runtime/metrics"
	"strconv"
	"sync"
	"syscall"
	"unsafe"
)

const processClock, threadClock = 2, 3

var (
	counters      = map[string]float64{}
	countersMutex sync.Mutex
)

func count(name string, amount float64) {
	countersMutex.Lock()
	defer countersMutex.Unlock()
	counters[name] += amount
}

func cpuSeconds(clock uintptr) float64 {
	var now syscall.Timespec
	syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, clock, uintptr(unsafe.Pointer(&now)), 0)
	return float64(now.Nano()) / 1e9
}

func showMetrics(int) any {
	shown := map[string]float64{"cpu_seconds": cpuSeconds(processClock)}
	for name, source := range map[string]string{
		"goroutines": "/sched/goroutines:goroutines",
		"gc_seconds": "/cpu/classes/gc/total:cpu-seconds",
	} {
		sample := []metrics.Sample{{Name: source}}
		switch metrics.Read(sample); sample[0].Value.Kind() {
		case metrics.KindUint64:
			shown[name] = float64(sample[0].Value.Uint64())
		case metrics.KindFloat64:
			shown[name] = sample[0].Value.Float64()
		}
	}
	countersMutex.Lock()
	defer countersMutex.Unlock()
	for name, value := range counters {
		shown[name] = value
	}
	return shown
}

func setting(name string, fallback int) int {
	if value, err := strconv.Atoi(os.Getenv(name)); err == nil {
		return value
	}
	return fallback
}
