// Holds 32 MiB. Nothing in it reads the heap profile, so the linker turns that off.
// It answers its input as workloads/goroutines does.
package main

import (
	"bufio"
	"os"
	"runtime"
)

var kept = make([]byte, 32<<20)

func main() {
	runtime.GC()
	os.Stdout.WriteString("ready\n")
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		os.Stdout.WriteString("\n")
	}
	runtime.KeepAlive(kept)
}
