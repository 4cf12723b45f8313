package main

import (
	"fmt"
	"sync"
	"time"
	"unsafe"
)

const held = 60 * time.Millisecond

var globalMutex sync.Mutex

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
	if name == "holdWhileRunning" {
		pause = 2 * held
	}
	go repeat("held", pause, hold)
	for i := 0; i < waiters; i++ {
		go repeat(name, held/10, func() { visit(lock) })
	}
}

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
