package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime/pprof"
	"sync"
	"time"
)

const delay = 100 * time.Millisecond

//go:noinline
func answerSlowly(http.ResponseWriter, *http.Request) { time.Sleep(delay) }

func get(server *httptest.Server) {
	response, err := server.Client().Get(server.URL)
	must(err)
	io.Copy(io.Discard, response.Body)
	response.Body.Close()
}

//go:noinline
func callPlain(server *httptest.Server) { get(server) }

//go:noinline
func callSecure(server *httptest.Server) { get(server) }

//go:noinline
func callHttp2(server *httptest.Server) { get(server) }

//go:noinline
func queryDatabase(connection net.Conn) {
	word := make([]byte, 1)
	connection.Write(word)
	connection.Read(word)
}

//go:noinline
func serveDatabase(listener net.Listener) {
	for {
		connection, err := listener.Accept()
		must(err)
		go serveSession(connection)
	}
}

//go:noinline
func serveSession(connection net.Conn) {
	for word := make([]byte, 1); ; connection.Write(word) {
		connection.Read(word)
		time.Sleep(delay)
	}
}

//go:noinline
func rangingWorker(jobs chan chan int) {
	for reply := range jobs {
		time.Sleep(delay)
		reply <- 1
	}
}

//go:noinline
func selectingWorker(jobs, stop chan int) {
	for {
		select {
		case <-jobs:
		case <-stop:
			return
		}
	}
}

//go:noinline
func awaitResult(jobs chan chan int) {
	reply := make(chan int)
	jobs <- reply
	<-reply
}

//go:noinline
func leakGoroutine() { go func(never chan int) { <-never }(make(chan int)) }

func service() {
	backend := func(name string, start func(*httptest.Server), call func(*httptest.Server)) {
		server := httptest.NewUnstartedServer(http.HandlerFunc(answerSlowly))
		server.EnableHTTP2 = name == "callHttp2"
		start(server)
		call(server)
		fmt.Println(name, server.Listener.Addr())
		go repeat(name, delay/10, func() { call(server) })
	}
	backend("callPlain", (*httptest.Server).Start, callPlain)
	backend("callSecure", (*httptest.Server).StartTLS, callSecure)
	backend("callHttp2", (*httptest.Server).StartTLS, callHttp2)

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	go serveDatabase(listener)
	fmt.Println("queryDatabase", listener.Addr())
	connection, err := net.Dial("tcp", listener.Addr().String())
	must(err)
	go repeat("queryDatabase", delay/10, func() { queryDatabase(connection) })

	jobs := make(chan chan int)
	var workers sync.WaitGroup
	for i := 0; i < 3; i++ {
		workers.Add(1)
		go rangingWorker(jobs)
		go func() {
			defer workers.Done()
			selectingWorker(make(chan int), make(chan int))
		}()
	}
	go repeat("awaitResult", delay/10, func() {
		pprof.Do(context.Background(), pprof.Labels("endpoint", "/jobs"), func(context.Context) { awaitResult(jobs) })
	})
	go repeat("leakGoroutine", delay, leakGoroutine)
}
