package main

func main() {
	println("hello,", 6*7)
}
