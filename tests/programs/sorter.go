// Sorts in a few goroutines.
package main

import (
	"math/rand"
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
}
