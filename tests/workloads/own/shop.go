// Works and waits only inside the standard library, for as many rounds as its argument says.
package main

import (
	"encoding/json"
	"os"
	"strconv"
	"syscall"
)

func encodeOrder() {
	for line := 0; line < 4000; line++ {
		json.Marshal(map[string]int{"line": line})
	}
}

func awaitReply() {
	syscall.Nanosleep(&syscall.Timespec{Nsec: 10e6}, nil)
}

func main() {
	rounds, _ := strconv.Atoi(os.Args[1])
	for round := 0; round < rounds; round++ {
		encodeOrder()
		awaitReply()
	}
}
