// Spends its time in one call through an interface, which only a profile lets the compiler resolve.
package main

type mixer interface{ mix(uint64) uint64 }

type hot struct{}
type cold struct{}

func (hot) mix(x uint64) uint64 {
	for round := 0; round < 100; round++ {
		x = x*6364136223846793005 + x>>7
	}
	return x
}

func (cold) mix(x uint64) uint64 { return x + 1 }

//go:noinline
func drive(m mixer, calls int) (x uint64) {
	for call := 0; call < calls; call++ {
		x = m.mix(x + 1)
	}
	return x
}

func main() {
	println(drive(cold{}, 1), drive(hot{}, 2_000_000))
}
