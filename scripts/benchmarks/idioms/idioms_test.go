// What abstraction costs: each job is written with it (Plain), and with it removed by hand (Tuned).
package idioms

import (
	"cmp"
	"iter"
	"slices"
	"testing"
)

var (
	data = make([]int, 2000)
	kept int
)

func init() {
	state := uint32(1)
	for i := range data {
		state = state*1664525 + 1013904223
		data[i] = int(state >> 16)
	}
}

func compare(b *testing.B, plain, tuned func() int) {
	if plain() != tuned() {
		b.Fatal("the two forms disagree")
	}
	timed := func(job func() int) func(*testing.B) {
		return func(b *testing.B) {
			for range b.N {
				kept = job()
			}
		}
	}
	b.Run("Plain", timed(plain))
	b.Run("Tuned", timed(tuned))
}

func mapped[T, U any](seq iter.Seq[T], f func(T) U) iter.Seq[U] {
	return func(yield func(U) bool) {
		for v := range seq {
			if !yield(f(v)) {
				return
			}
		}
	}
}

func first[T any](seq iter.Seq[T], n int) iter.Seq[T] {
	return func(yield func(T) bool) {
		taken := 0
		seq(func(v T) bool {
			taken++
			return taken <= n && yield(v)
		})
	}
}

func BenchmarkAdapters(b *testing.B) {
	compare(b, func() (sum int) {
		for square := range first(mapped(slices.Values(data), func(v int) int { return v * v }), 1500) {
			sum += square
		}
		return
	}, func() (sum int) {
		for _, v := range data[:1500] {
			sum += v * v
		}
		return
	})
}

func BenchmarkChunks(b *testing.B) {
	compare(b, func() (sum int) {
		for chunk := range slices.Chunk(data, 4) {
			sum += slices.Max(chunk)
		}
		return
	}, func() (sum int) {
		for rest := data; len(rest) >= 4; rest = rest[4:] {
			sum += max(rest[0], rest[1], rest[2], rest[3])
		}
		return
	})
}

func BenchmarkComparator(b *testing.B) {
	sorted := slices.Sorted(slices.Values(data))
	compare(b, func() (sum int) {
		for _, v := range data[:100] {
			at, _ := slices.BinarySearchFunc(sorted, v, cmp.Compare[int])
			sum += at
		}
		return
	}, func() (sum int) {
		for _, v := range data[:100] {
			low, high := 0, len(sorted)
			for low < high {
				if middle := int(uint(low+high) / 2); sorted[middle] < v {
					low = middle + 1
				} else {
					high = middle
				}
			}
			sum += low
		}
		return
	})
}

type limits struct{ least, most, step int }

type option func(*limits)

func atLeast(n int) option { return func(l *limits) { l.least = n } }
func atMost(n int) option  { return func(l *limits) { l.most = n } }

func clamp(v int, options ...option) int {
	l := limits{most: 1 << 30, step: 1}
	for _, apply := range options {
		apply(&l)
	}
	return min(max(v, l.least), l.most) * l.step
}

func BenchmarkOptions(b *testing.B) {
	compare(b, func() (sum int) {
		for _, v := range data {
			sum += clamp(v, atLeast(100), atMost(50000))
		}
		return
	}, func() (sum int) {
		for _, v := range data {
			sum += min(max(v, 100), 50000)
		}
		return
	})
}

type digest interface {
	add(int)
	sum() int
}

type checksum struct{ a, b int }

func (c *checksum) add(v int) { c.a += v; c.b += c.a }
func (c *checksum) sum() int  { return c.a ^ c.b }

func newDigest() digest { return new(checksum) }

func feed(d digest, values []int) {
	for _, v := range values {
		d.add(v)
	}
}

func BenchmarkConstructor(b *testing.B) {
	compare(b, func() int {
		d := newDigest()
		feed(d, data)
		return d.sum()
	}, func() int {
		x, y := 0, 0
		for _, v := range data {
			x += v
			y += x
		}
		return x ^ y
	})
}

type matrix [2][2]int

func (m matrix) times(n matrix) (product matrix) {
	for i := range 2 {
		for j := range 2 {
			for k := range 2 {
				product[i][j] += m[i][k] * n[k][j]
			}
		}
	}
	return
}

func BenchmarkMatrix(b *testing.B) {
	compare(b, func() int {
		m := matrix{{1, 0}, {0, 1}}
		for _, v := range data {
			m = m.times(matrix{{v, 1}, {1, 0}})
		}
		return m[0][0] + m[1][0]
	}, func() int {
		p, q, r, s := 1, 0, 0, 1
		for _, v := range data {
			p, q, r, s = p*v+q, p, r*v+s, r
		}
		return p + r
	})
}

type stack[T any] struct{ items []T }

func (s *stack[T]) push(v T) { s.items = append(s.items, v) }

func (s *stack[T]) popIf(wanted func(T) bool) bool {
	if len(s.items) == 0 || !wanted(s.items[len(s.items)-1]) {
		return false
	}
	s.items = s.items[:len(s.items)-1]
	return true
}

func BenchmarkContainer(b *testing.B) {
	room := make([]int, 0, len(data))
	compare(b, func() (depths int) {
		s := stack[int]{room}
		for _, v := range data {
			for s.popIf(func(top int) bool { return top < v }) {
			}
			s.push(v)
			depths += len(s.items)
		}
		return
	}, func() (depths int) {
		s, n := room[:cap(room)], 0
		for _, v := range data {
			for n > 0 && s[n-1] < v {
				n--
			}
			s[n] = v
			n++
			depths += n
		}
		return
	})
}
