package p

type cell[T any] struct{ value T }

func (c cell[T]) apply[U any](f func(T) U) cell[U] { return cell[U]{f(c.value)} }
func (c *cell[E]) into[S ~[]E](to S) S             { return append(to, c.value) }
func (cell[_]) both[A, B any](A, B)                {}
func (cell[T]) grow[U any]() cell[[]U]             { return cell[[]U]{} }

// In these receivers T and U mean the caller's arguments, not those being inferred.
func (c cell[T]) swap[U any](u U) (T, U) {
	var _ T = cell[U].second(cell[U]{u}, c.value)
	var _ func(cell[U], T) (U, T) = cell[U].swap
	u, t := cell[U].swap(cell[U]{u}, c.value)
	u, t = cell[U]{u}.swap(t)
	return t, u
}

func (cell[T]) second[U any](u U) U { return u }

func (cell[T]) again[T any]()    {} // ERROR T redeclared
func (c cell[T]) named[c any]()  {} // ERROR c redeclared
func (cell[T]) bound[U T]()      {} // ERROR cannot use a type parameter as a constraint
func (cell[T]) bodyless[U any]() // ERROR missing function body
func (missing) lost[U any](u U)  { _ = u } // ERROR undefined: missing

type plain struct{}

func (plain) run() {}

type hider struct{ plain }

func (hider) run[_ any]() {}

func wants[T any](interface{ second(T) T }) {}

func f(c cell[int], outer struct{ *cell[int] }) {
	var _ cell[string] = c.apply(func(int) string { return "" })
	var _ []int = outer.into([]int{})
	var _ func(int, bool) = c.both[int]
	var _ func(*cell[int], bool) bool = (*cell[int]).second
	var _ cell[[]bool] = c.grow[bool]()
	c.apply(c.second)

	_ = c.second                       // ERROR cannot use generic method c.second without instantiation
	_ = cell[int].second               // ERROR without instantiation
	_ = c.both[int]                    // ERROR cannot infer B
	c.grow()                           // ERROR cannot infer U
	c.second[int, int](1)              // ERROR too many type arguments for c.second: have 2, want 1
	c.into[[]string](nil)              // ERROR []string does not satisfy ~[]int
	cell[int]{}.into([]int{})          // ERROR cannot call pointer method
	_ = cell[int].into[[]int]          // ERROR needs a pointer receiver
	plain{}.run[int]()                 // ERROR cannot index
	var _ interface{ run() } = hider{} // ERROR method run is generic
	wants(c)                           // ERROR does not match
}
