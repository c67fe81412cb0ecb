// Prints what its own DWARF says about subject.
package main

import (
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"os"
	"slices"
)

var counter int16

func twice(n int) int {
	if n > 3 {
		counter++
	}
	return 2 * n
}

//go:noinline
func subject(limit int, name string) (total int) {
	for i := range limit {
		square := i * i
		total += twice(square)
	}
	last := name[len(name)-1]
	return total + int(last)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func lastLine(data *dwarf.Data, unit, entry *dwarf.Entry) int {
	ranges, reader := must(data.Ranges(entry)), must(data.LineReader(unit))
	var lines []int
	for row := (dwarf.LineEntry{}); reader.Next(&row) == nil; {
		covers := func(span [2]uint64) bool { return span[0] <= row.Address && row.Address < span[1] }
		if !row.EndSequence && slices.ContainsFunc(ranges, covers) {
			lines = append(lines, row.Line)
		}
	}
	return slices.Max(lines)
}

func describe(data *dwarf.Data, unit, entry *dwarf.Entry) {
	switch entry.Tag {
	case dwarf.TagVariable, dwarf.TagFormalParameter:
		ty := must(data.Type(entry.Val(dwarf.AttrType).(dwarf.Offset)))
		fmt.Println(entry.Tag, entry.Val(dwarf.AttrName), ty)
	case dwarf.TagInlinedSubroutine:
		origins := data.Reader()
		origins.Seek(entry.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset))
		fmt.Println(must(origins.Next()).Val(dwarf.AttrName), "called at", entry.Val(dwarf.AttrCallLine))
	default:
		fmt.Println(entry.Tag, "to line", lastLine(data, unit, entry))
	}
}

func main() {
	subject(3, "x")
	data := must(must(elf.Open(must(os.Executable()))).DWARF())
	var unit *dwarf.Entry
	depth := 0
	for reader := data.Reader(); ; {
		entry := must(reader.Next())
		switch {
		case entry == nil:
			return
		case entry.Tag == dwarf.TagCompileUnit:
			unit = entry
		case entry.Tag == 0:
			depth = max(depth-1, 0)
		case depth > 0 || entry.Val(dwarf.AttrName) == "main.subject" || entry.Val(dwarf.AttrName) == "main.counter":
			describe(data, unit, entry)
			if entry.Children {
				depth++
			}
		}
	}
}
