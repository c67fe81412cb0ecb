package p

func grow[T any]() { // ERROR instantiation cycle
	grow[*T]()
}
