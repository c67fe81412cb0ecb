// A goroutine's traceback names the function that started it, however small that is.
package main

import "runtime"

func report(done chan bool) {
	buffer := make([]byte, 1000)
	text, wanted := string(buffer[:runtime.Stack(buffer, false)]), "created by main.start "
	found := false
	for i := range len(text) - len(wanted) {
		found = found || text[i:][:len(wanted)] == wanted
	}
	done <- found
}

func start(done chan bool) { go report(done) }

func main() {
	done := make(chan bool)
	start(done)
	println(<-done)
}
