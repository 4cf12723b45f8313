// Profiles itself with Pyroscope's Go SDK, for the server at the given URL, until it is killed.
package main

import (
	"context"
	"log"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/grafana/pyroscope-go"
)

var kept [][]byte

var sum int

//go:noinline
func hotFunction() {
	for start := time.Now(); time.Since(start) < 30*time.Millisecond; {
		// Reads the clock seldom: Go's profiler loses the callers of some samples in there.
		for i := 0; i < 1_000_000; i++ {
			sum += i
		}
	}
}

//go:noinline
func allocate() {
	kept = append(kept, make([]byte, 1<<20))
}

//go:noinline
func contend() {
	var mutex sync.Mutex
	mutex.Lock()
	go func() {
		time.Sleep(50 * time.Millisecond)
		mutex.Unlock()
	}()
	mutex.Lock()
}

func main() {
	runtime.SetMutexProfileFraction(1)
	runtime.SetBlockProfileRate(1)
	_, err := pyroscope.Start(pyroscope.Config{
		ApplicationName:   "my.service",
		ServerAddress:     os.Args[1],
		BasicAuthUser:     "anyone",
		BasicAuthPassword: os.Getenv("PILOTLIGHT_TOKEN"),
		Tags:              map[string]string{"env": "test"},
		UploadRate:        2 * time.Second,
		ProfileTypes: append(pyroscope.DefaultProfileTypes, pyroscope.ProfileGoroutines,
			pyroscope.ProfileMutexCount, pyroscope.ProfileMutexDuration,
			pyroscope.ProfileBlockCount, pyroscope.ProfileBlockDuration),
	})
	if err != nil {
		log.Fatal(err)
	}
	for {
		span := pyroscope.Labels("span_id", "00000000000000aa")
		pyroscope.TagWrapper(context.Background(), span, func(context.Context) { hotFunction() })
		allocate()
		contend()
	}
}
