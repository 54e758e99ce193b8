// Sorts in a few goroutines, and then collects garbage.
package main

import (
	"math/rand"
	"runtime"
	"sort"
)

//go:noinline
func arrange(done chan bool) {
	numbers := rand.New(rand.NewSource(1)).Perm(400000)
	sort.Ints(numbers)
	done <- true
}

func main() {
	done := make(chan bool)
	for i := 0; i < 3; i++ {
		go arrange(done)
	}
	for i := 0; i < 3; i++ {
		<-done
	}
	// The collector works on the system stack, which for this thread holds what start-up left there.
	runtime.LockOSThread()
	for i := 0; i < 300; i++ {
		runtime.GC()
	}
}
