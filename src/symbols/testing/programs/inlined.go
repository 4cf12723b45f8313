// The tests know these functions' line numbers.
package main

// It imports nothing, so that only the runtime is compiled.

var sink int

func inner(value int) { sink = value * 7 }

func middle(value int) { inner(value + sink) }

//go:noinline
func outer(value int) { middle(value) }

func main() { outer(sink) }
