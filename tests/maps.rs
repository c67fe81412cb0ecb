//! Which accesses to maps get code of their own. `programs/map_copies.go` checks what that code does.

use std::fs;

use crate::harness::{GO_MOD, Project};

crate::tests![a_loop_or_a_profile_asks_for_a_copy];

const MAIN: &str = r#"package main

import "runtime"

type point struct{ x, y int }

var (
	points = map[point]int{}
	bytes  = map[byte]int{}
	words  = map[string]int{}
	codes  = map[int]int{}
)

//go:noinline
func count(i int) {
	words[string(rune('a'+i%20))]++
	codes[i%30] += words["a"]
}

func main() {
	for i := range 100 {
		points[point{i % 10, 1}]++
		codes[i%30]++
		count(i)
	}
	bytes[1] = 2
	runtime.GC()
	println(len(points), len(words), len(codes), codes[3], bytes[1])
}
"#;

const CALLS: &str = "GO PREPROFILE V1
main.count\nruntime.mapassign_faststr\n1 50
main.count\nruntime.mapaccess1_faststr\n2 50
main.count\nruntime.mapassign_fast64\n2 50
";

const COPIES: [&str; 5] = [
    "runtime.mapassign[map[main.point]int",
    "runtime.mapassign[map[uint8]int",
    "runtime.mapassign_faststr[map[string]int",
    "runtime.mapaccess1_faststr[map[string]int",
    "runtime.mapassign_fast64[map[int]int",
];

fn a_loop_or_a_profile_asks_for_a_copy() {
    let project = Project::new(&[GO_MOD, ("main.go", MAIN), ("calls", CALLS)]);
    let copies = |flag: &str| {
        project.ingot(&["build", flag, "-o", "program"]).succeeds();
        assert_eq!(project.execute("program").succeeds().stderr, "10 20 30 16 2\n");
        let program = fs::read(project.path("program")).unwrap();
        COPIES.map(|name| program.windows(name.len()).any(|bytes| bytes == name.as_bytes()))
    };
    assert_eq!(copies("-pgo=off"), [true, false, false, false, false]);
    assert_eq!(copies("-pgo=calls"), [true, false, true, true, true]);
}
