package p

//go:noescape
func withBody() {} // ERROR only use //go:noescape with external

func withoutBody() // ERROR missing function body
