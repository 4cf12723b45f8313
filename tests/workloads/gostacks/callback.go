package main

// extern void c_visit(int depth);
import "C"

//export calledBack
func calledBack(depth C.int) {
	if depth > 0 {
		C.c_visit(depth - 1)
	} else {
		inGo()
	}
}
