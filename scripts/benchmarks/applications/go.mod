module applications

go 1.26

require (
	github.com/BurntSushi/toml v1.6.0
	github.com/alecthomas/chroma/v2 v2.27.0
	github.com/expr-lang/expr v1.18.1
	github.com/google/btree v1.1.3
	github.com/itchyny/gojq v0.12.20
	github.com/russross/blackfriday/v2 v2.1.0
	github.com/tidwall/gjson v1.21.0
)

require (
	github.com/dlclark/regexp2/v2 v2.2.1 // indirect
	github.com/itchyny/timefmt-go v0.1.9 // indirect
	github.com/tidwall/match v1.1.1 // indirect
	github.com/tidwall/pretty v1.3.0 // indirect
)
