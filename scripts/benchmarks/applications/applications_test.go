// Package applications times real programs, each on a whole job. Their inputs are generated, or are files of Go's.
package applications

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/build"
	"go/format"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"text/template"

	"github.com/BurntSushi/toml"
	"github.com/alecthomas/chroma/v2/quick"
	"github.com/expr-lang/expr"
	"github.com/google/btree"
	"github.com/itchyny/gojq"
	"github.com/russross/blackfriday/v2"
	"github.com/tidwall/gjson"
)

type Order struct {
	ID       int
	Customer string
	Tags     []string
	Price    float64
	Count    int
}

func orders(count int) []Order {
	random, all := rand.New(rand.NewPCG(1, 2)), make([]Order, count)
	for i := range all {
		all[i] = Order{i, fmt.Sprint("customer-", random.IntN(97)), nil, float64(random.IntN(9000)) / 4, random.IntN(9)}
		for range 1 + random.IntN(4) {
			all[i].Tags = append(all[i].Tags, fmt.Sprint("tag", random.IntN(30)))
		}
	}
	return all
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func goFile(name string) []byte {
	return must(os.ReadFile(filepath.Join(build.Default.GOROOT, "src", name)))
}

// repeat times a job, which gives the size of its result.
func repeat(b *testing.B, job func() int) {
	first := job()
	for b.Loop() {
		if size := job(); size == 0 || size != first {
			b.Fatalf("the result has size %d, and first had %d", size, first)
		}
	}
}

func BenchmarkGofmt(b *testing.B) {
	source := goFile("net/http/server.go")
	repeat(b, func() int { return len(must(format.Source(source))) })
}

func BenchmarkChroma(b *testing.B) {
	source := string(goFile("container/list/list.go"))
	repeat(b, func() int {
		var page bytes.Buffer
		return must(page.Len, quick.Highlight(&page, source, "go", "html", "github"))()
	})
}

func BenchmarkBlackfriday(b *testing.B) {
	var source bytes.Buffer
	for _, o := range orders(1200) {
		fmt.Fprintf(&source, "## Order %d\n\n*%s* bought **%d** at `%v`, see [the page](/orders/%[1]d).\n\n- %[5]s\n\n",
			o.ID, o.Customer, o.Count, o.Price, strings.Join(o.Tags, "\n- "))
	}
	repeat(b, func() int { return len(blackfriday.Run(source.Bytes())) })
}

func BenchmarkTOML(b *testing.B) {
	source := must(toml.Marshal(struct{ Orders []Order }{orders(600)}))
	repeat(b, func() int {
		var read struct{ Orders []Order }
		must(0, toml.Unmarshal(source, &read))
		return len(must(toml.Marshal(read)))
	})
}

func BenchmarkGojq(b *testing.B) {
	var input any
	must(0, json.Unmarshal(must(json.Marshal(orders(1500))), &input))
	query := `group_by(.Customer) | map({who: .[0].Customer, paid: map(.Price * .Count) | add, tags: [.[].Tags[]] | unique})`
	code := must(gojq.Compile(must(gojq.Parse(query))))
	repeat(b, func() int {
		result, _ := code.Run(input).Next()
		return len(result.([]any))
	})
}

func BenchmarkGjson(b *testing.B) {
	source := string(must(json.Marshal(orders(6000))))
	repeat(b, func() (found int) {
		for _, result := range gjson.GetMany(source, `#(Count>6)#.Customer`, `#.Tags.0`, `#(Customer%"*-9?")#.Price`) {
			found += len(result.Array())
		}
		return found
	})
}

func BenchmarkExpr(b *testing.B) {
	all := orders(12000)
	rule := must(expr.Compile(`Price * Count > 2000 && (Customer endsWith "7" || any(Tags, # in ["tag1", "tag2"]))`, expr.Env(&all[0])))
	repeat(b, func() (matches int) {
		for i := range all {
			if must(expr.Run(rule, &all[i])).(bool) {
				matches++
			}
		}
		return matches
	})
}

func BenchmarkTemplate(b *testing.B) {
	all := orders(3000)
	page := template.Must(template.New("").Parse(
		`{{range .}}{{if gt .Count 2}}{{.Customer}}: {{printf "%.2f" .Price}}{{range .Tags}} #{{.}}{{end}}{{end}}{{end}}`))
	repeat(b, func() int { return must(len(all), page.Execute(io.Discard, all)) })
}

func BenchmarkBTree(b *testing.B) {
	all := orders(15000)
	repeat(b, func() int {
		tree := btree.NewG(16, func(x, y *Order) bool { return x.Price < y.Price || x.Price == y.Price && x.ID < y.ID })
		for i := range all {
			tree.ReplaceOrInsert(&all[i])
			if i%3 == 2 {
				tree.Delete(&all[i/2])
			}
		}
		return tree.Len()
	})
}
