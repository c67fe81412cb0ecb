//! Reads instructions with GNU binutils, which come with the cross compiler.

use std::fmt::Write;
use std::process::Command;

use ingot_riscv64::Riscv64;

/// Each piece of code as its instructions, with `; ` between them. A compressed one is read as the one that it stands
/// for, a number is decimal, and a branch has its distance. The decoder knows only the extensions of the level.
pub fn disassemble(target: Riscv64, pieces: &[Vec<u8>]) -> Vec<String> {
    let (mut source, mut owners) = (String::new(), Vec::new());
    for (index, piece) in pieces.iter().enumerate() {
        let mut rest = &piece[..];
        while let Some(first) = rest.first() {
            let bytes = rest.split_off(..if first & 3 == 3 { 4 } else { 2 }).unwrap();
            let word = bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
            writeln!(source, ".insn {}, {word:#x}", bytes.len()).unwrap();
            owners.push(index);
        }
    }
    let listing = list(&source, if target.level == 1 { "rv64gc" } else { "rv64gc_zba_zbb_zbs" });
    let instructions: Vec<String> = listing.lines().filter_map(read_line).collect();
    assert_eq!(instructions.len(), owners.len());
    let mut texts = vec![Vec::new(); pieces.len()];
    owners.into_iter().zip(instructions).for_each(|(owner, instruction)| texts[owner].push(instruction));
    texts.iter().map(|text| text.join("; ")).collect()
}

fn list(source: &str, extensions: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.s"), source).unwrap();
    let script = format!(
        "riscv64-linux-gnu-as -march={extensions} a.s && riscv64-linux-gnu-objdump -d --no-show-raw-insn -M no-aliases,numeric a.out"
    );
    let output = Command::new("sh").args(["-c", &script]).current_dir(&folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn read_line(line: &str) -> Option<String> {
    let (address, text) = line.split_once(":\t")?;
    let hexadecimal = |digits: &str| u64::from_str_radix(digits.trim(), 16).unwrap() as i64;
    let mut words = text.split_whitespace();
    let name = words.next()?;
    assert!(!name.starts_with('.'), "this is no instruction: {text}");
    let mut operands: Vec<String> = words.next().into_iter().flat_map(|it| it.split(',')).map(String::from).collect();
    let is_branch = words.next().is_some_and(|word| word.starts_with('<'));
    if let Some(last) = operands.last_mut() {
        match last.strip_prefix("0x") {
            _ if is_branch => *last = (hexadecimal(last) - hexadecimal(address)).to_string(),
            Some(digits) => *last = hexadecimal(digits).to_string(),
            None => {}
        }
    }
    Some(expanded(name, &operands))
}

fn expanded(name: &str, operands: &[String]) -> String {
    let all = operands.join(",");
    match (name.strip_prefix("c."), operands) {
        (None, _) => format!("{name} {all}"),
        (Some("li"), [to, number]) => format!("addi {to},x0,{number}"),
        (Some("mv"), _) => format!("addi {all},0"),
        (Some("addi16sp"), _) => format!("addi x2,{all}"),
        (Some("addi4spn"), _) => format!("addi {all}"),
        (Some("j"), _) => format!("jal x0,{all}"),
        (Some(test @ ("beqz" | "bnez")), [x, distance]) => format!("{} {x},x0,{distance}", &test[..3]),
        (Some(name), [to, other]) if name != "lui" && !other.contains('(') => format!("{name} {to},{all}"),
        (Some(name), _) => format!("{} {all}", name.trim_end_matches("sp")),
    }
}
