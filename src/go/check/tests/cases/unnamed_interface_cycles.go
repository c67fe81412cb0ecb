package p

type named interface{ next() named }

type unnamed interface { // ERROR through an interface without a name
	next() interface{ unnamed }
}

var _ = unnamed(nil).next().next()
