package p

type closer interface{ close() }
type number int

type (
	_ interface {
		closer
		close()
	}
	_ interface{ ~int | interface{ int | string } }

	_ interface{ _() }              // ERROR a name other than _
	_ interface{ a(); a() }         // ERROR duplicate method a
	_ interface{ closer; close(int) } // ERROR duplicate method close
	_ interface{ ~int | number }    // ERROR overlapping terms
	_ interface{ ~number }          // ERROR the underlying type of number is int
	_ interface{ ~closer }          // ERROR is an interface
	_ interface{ int | closer }     // ERROR has methods
	_ interface{ int | comparable } // ERROR comparable
)

func _[T any, U T]()                {} // ERROR type parameter as a constraint
func _[T any, U interface{ T | int }]() {} // ERROR cannot be a type parameter
