package p

import _ "unsafe"

func elsewhere() // ERROR missing function body

//go:linkname now runtime.nanotime
func now() int64
