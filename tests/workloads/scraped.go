// Serves net/http/pprof at the given address, which it prints. Each request to /allocate allocates
// 8 MiB in one function, and is answered once the heap profile shows it.
package main

import (
	"fmt"
	"log"
	"net"
	"net/http"
	_ "net/http/pprof"
	"os"
	"runtime"
	"time"
)

var kept [][]byte

//go:noinline
func allocate() []byte { return make([]byte, 8<<20) }

//go:noinline
func spin() {
	for start := time.Now(); time.Since(start) < 20*time.Millisecond; {
	}
}

func main() {
	listener, err := net.Listen("tcp", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	http.HandleFunc("/allocate", func(http.ResponseWriter, *http.Request) {
		kept = append(kept, allocate())
		runtime.GC()
		runtime.GC()
	})
	go http.Serve(listener, nil)
	fmt.Println(listener.Addr())
	for {
		spin()
		time.Sleep(100 * time.Millisecond)
	}
}
