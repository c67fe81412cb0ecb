package p

type left struct{ both, only int }
type right struct{ both int }

type whole struct {
	left
	*right
}

func (*left) change() {}
func (right) read()   {}

func valid(w whole) {
	w.only = w.right.both
	w.change()
	whole{}.read()
	var _ func(*whole) = (*whole).change
}

func wrong(w whole, p **whole) {
	_ = w.both       // ERROR ambiguous selector
	whole{}.change() // ERROR cannot call pointer method
	_ = whole.change // ERROR needs a pointer receiver
	_ = whole.only   // ERROR needs a value and not a type
	_ = p.only       // ERROR p.only undefined
}
