package main

var sink uint64

type till struct{}

//go:noinline
func (*till) count() {
	for i := uint64(0); i < 100000000; i++ { sink += i * i } // HOT LINE
}

func main() {
	new(till).count()
}
