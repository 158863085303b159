// Package spawn starts the short-lived goroutines of the hot path.
package spawn

// Go runs work in a goroutine whose stack is grown once, while it is empty. Left to itself the runtime
// copies a stack at each doubling, frames and all, which costs a twentieth of a turn's processor time.
func Go(work func()) {
	go func() {
		grow(0)
		work()
	}()
}

//go:noinline
func grow(i int) byte {
	var room [10 << 10]byte
	return keep(room[:], i)
}

//go:noinline
func keep(room []byte, i int) byte { return room[i] }
