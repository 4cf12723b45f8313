package main

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"
)

const held = 60 * time.Millisecond

var globalMutex, loopMutex sync.Mutex

type account struct {
	other   sync.Mutex // At the struct's own address, and not the one that is contended.
	balance int
	mutex   sync.Mutex
	table   sync.RWMutex
}

type bank struct{ account *account }

//go:noinline
func holdGlobal() {
	globalMutex.Lock()
	time.Sleep(held)
	globalMutex.Unlock()
}

//go:noinline
func (a *account) holdDeferred() {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	time.Sleep(held)
}

//go:noinline
func (b *bank) holdThroughPointer() {
	b.account.mutex.Lock()
	time.Sleep(held)
	b.account.mutex.Unlock()
}

//go:noinline
func (a *account) holdForWriting() {
	a.table.Lock()
	defer a.table.Unlock()
	time.Sleep(held)
}

//go:noinline
func (a *account) holdForReading() {
	a.table.RLock()
	time.Sleep(held)
	a.table.RUnlock()
}

//go:noinline
func spin(length time.Duration) {
	for start := time.Now(); time.Since(start) < length; {
	}
}

//go:noinline
func (a *account) holdWhileRunning() {
	a.mutex.Lock()
	spin(held)
	a.mutex.Unlock()
}

var stop, sink uint32

// No call shows where it is.
//
//go:noinline
func holdInLoop() {
	time.AfterFunc(held/6, func() { atomic.StoreUint32(&stop, 1) })
	loopLocked()
	stop = 0
}

//go:noinline
func loopLocked() {
	loopMutex.Lock()
	for atomic.LoadUint32(&stop) == 0 {
		sink++
	}
	loopMutex.Unlock()
}

// Another goroutine unlocks it, so no stack shows a holder.
//
//go:noinline
func (a *account) holdByProxy() {
	a.mutex.Lock()
	done := make(chan int)
	time.AfterFunc(held, func() { a.mutex.Unlock(); close(done) })
	<-done
}

// These three look much like holders, and are not.

//go:noinline
func (a *account) decoyHoldsOther() {
	a.other.Lock()
	time.Sleep(held)
	a.other.Unlock()
}

//go:noinline
func (a *account) decoySleepsAround() {
	time.Sleep(held)
	a.mutex.Lock()
	a.balance++
	a.mutex.Unlock()
	time.Sleep(held)
}

//go:noinline
func (a *account) decoyAwaitsCondition() {
	condition := sync.NewCond(&a.mutex)
	a.mutex.Lock()
	condition.Wait()
	a.mutex.Unlock()
}

//go:noinline
func visit(lock sync.Locker) {
	lock.Lock()
	lock.Unlock()
}

func contend(name string, address unsafe.Pointer, waiters int, lock sync.Locker, hold func()) {
	fmt.Printf("%s %p\n", name, address)
	pause := held / 20
	if name == "holdWhileRunning" || name == "holdInLoop" {
		pause = held
	}
	go repeat("held", pause, hold)
	for i := 0; i < waiters; i++ {
		go repeat(name, held/10, func() { visit(lock) })
	}
}

//go:noinline
func transfer(from, to *account) {
	from.mutex.Lock()
	defer from.mutex.Unlock()
	time.Sleep(held)
	to.mutex.Lock()
	defer to.mutex.Unlock()
}

//go:noinline
func refund(from, to *account) {
	to.mutex.Lock()
	time.Sleep(held)
	from.mutex.Lock()
	from.mutex.Unlock()
	to.mutex.Unlock()
}

// With many more queued behind it than are watched.
func deadlock() {
	first, second := new(account), new(account)
	go transfer(first, second)
	go refund(first, second)
	time.Sleep(4 * held)
	for i := 0; i < 300; i++ {
		go visit(&first.mutex)
	}
}

func loop() { contend("holdInLoop", unsafe.Pointer(&loopMutex), 3, &loopMutex, holdInLoop) }

func locks() {
	contend("holdGlobal", unsafe.Pointer(&globalMutex), 8, &globalMutex, holdGlobal)
	onMutex := func(name string, waiters int, hold func(*account)) *account {
		a := new(account)
		contend(name, unsafe.Pointer(&a.mutex), waiters, &a.mutex, func() { hold(a) })
		return a
	}
	onMutex("holdThroughPointer", 1, func(a *account) { (&bank{a}).holdThroughPointer() })
	onMutex("holdWhileRunning", 3, (*account).holdWhileRunning)
	for _, a := range []*account{
		onMutex("holdDeferred", 3, (*account).holdDeferred),
		onMutex("holdByProxy", 1, (*account).holdByProxy),
	} {
		go repeat("decoy", 0, a.decoyHoldsOther)
		go repeat("decoy", 0, a.decoySleepsAround)
		go a.decoyAwaitsCondition()
	}
	written, read := new(account), new(account)
	contend("holdForWriting", unsafe.Pointer(&written.table), 8, written.table.RLocker(), written.holdForWriting)
	contend("holdForReading", unsafe.Pointer(&read.table), 3, &read.table, read.holdForReading)
}
