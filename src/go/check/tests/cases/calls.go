package p

func pair() (int, int)         { return 0, 0 }
func sum(first int, rest ...int) {}
func none()                    {}

func valid(s []int) {
	sum(1)
	sum(1, 2, 3)
	sum(1, s...)
	sum(pair())
}

func wrong(s []int) {
	sum()          // ERROR not enough arguments
	none(1)        // ERROR too many arguments
	none(s...)     // ERROR not variadic
	sum(pair()...) // ERROR several values
	sum(1, pair()) // ERROR several values where one is needed
	sum(none())    // ERROR is used as a value
	s()            // ERROR it is not a function
	_ = int()      // ERROR missing argument in conversion
}

func early(a, b ...int) {} // ERROR only use ... with the final parameter
func result() (r ...int) { panic(0) } // ERROR invalid use of ...
