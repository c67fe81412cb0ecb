package p

type cell[T any] struct{} // ERROR instantiation cycle

func (cell[T]) swap[U any]() { cell[[]U]{}.swap[T]() }
