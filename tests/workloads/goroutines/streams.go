package main

import (
	"math/rand"
	"net/http"
	"time"
)

type handler http.HandlerFunc

//go:noinline
func (serve handler) ServeHTTP(out http.ResponseWriter, in *http.Request) { serve(out, in) }

//go:noinline
func awaitTick(period time.Duration) { <-time.After(period) }

//go:noinline
func streamEvents(http.ResponseWriter, *http.Request) {
	for period := time.Duration(rand.Intn(30000)) * time.Millisecond; ; period = 30 * time.Second {
		<-time.After(period)
	}
}

var slots = make(chan bool, 1)

//go:noinline
func borrowSlot(http.ResponseWriter, *http.Request) {
	slots <- true
	for start := time.Now(); time.Since(start) < 400*time.Microsecond; {
	}
	time.Sleep(30 * time.Millisecond)
	<-slots
}

// Many goroutines that wait all the time and delay nobody, and requests that queue for a pool.
func streams() {
	for i := 0; i < 600; i++ {
		go handler(streamEvents).ServeHTTP(nil, nil)
		go func(period time.Duration) {
			for {
				awaitTick(period)
			}
		}(time.Duration(2000+30*i) * time.Millisecond)
	}
	for i := 0; i < 30; i++ {
		go func() {
			for {
				handler(borrowSlot).ServeHTTP(nil, nil)
				time.Sleep(time.Duration(rand.Intn(600)) * time.Millisecond)
			}
		}()
	}
}
