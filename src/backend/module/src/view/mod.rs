//! One self-contained page that shows a function's way through the pipeline.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use ingot_opt::{History, Snapshot};
use ingot_rules::Origin;
use ingot_ssa::{Attrs, Func, Loc, SiteId};
use rustc_hash::FxHashSet;

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

/// `read` gives the text of a source file. `history` must have a snapshot.
pub fn render_view(history: &History, read: &dyn Fn(&str) -> Option<String>) -> String {
    let first = &history.snapshots[0].func;
    let name = escaped(&first.sym.to_string());
    let page = fmt::from_fn(|f| {
        writeln!(f, "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<title>{name} · ingot</title>")?;
        writeln!(f, "<style>\n{STYLE}</style>\n<header><h1>{name}</h1>")?;
        writeln!(
            f,
            "<p>Click a value, a block or a source line to mark it everywhere, and a heading to fold it.</p></header>"
        )?;
        writeln!(f, "<main>")?;
        column(f, "source", &escaped(base_name(&first.pos(first.loc).file)), true, |f| source(f, first, read))?;
        passes(f, &history.snapshots)?;
        if let Some(listing) = &history.listing {
            column(f, "machine code", "", true, |f| machine_code(f, first, listing))?;
        }
        writeln!(f, "</main>\n<script>\n{SCRIPT}</script>\n</html>")
    });
    page.to_string()
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn column(
    f: &mut Formatter,
    title: &str,
    note: &str,
    is_open: bool,
    body: impl Fn(&mut Formatter) -> fmt::Result,
) -> fmt::Result {
    let open = if is_open { " open" } else { "" };
    write!(f, "<details{open}><summary>{title} <small>{note}</small></summary><div class=\"text\">")?;
    body(f)?;
    writeln!(f, "</div></details>")
}

/// A row of a column, which belongs to a line of the function's own file unless that is 0.
fn row(f: &mut Formatter, line: u32, class: &str, contents: impl Display) -> fmt::Result {
    writeln!(f, "<div class=\"{class}\" data-line=\"{line}\">{contents}</div>")
}

/// Text whose values and blocks can be clicked.
fn linked(text: &str) -> impl Display + '_ {
    let is_id = |word: &str| word.strip_prefix(['v', 'b']).is_some_and(|digits| digits.parse::<u32>().is_ok());
    fmt::from_fn(move |f| {
        for piece in text.split_inclusive([' ', ':', '[']) {
            let (word, rest) = piece.split_at(piece.trim_end_matches([' ', ':', '[']).len());
            if is_id(word) { write!(f, "<a data-id=\"{word}\">{word}</a>{rest}")? } else { escaped(piece).fmt(f)? }
        }
        Ok(())
    })
}

/// The line of the function's own source that a place is on, or that inlined it.
fn own_line(func: &Func, mut loc: Loc) -> u32 {
    while let Some(inline) = func.sites[loc.site].inline {
        loc = func.inlines[inline].call;
    }
    if func.sites[loc.site].file == func.sites[SiteId::from_u32(0)].file { loc.line } else { 0 }
}

fn source(f: &mut Formatter, func: &Func, read: &dyn Fn(&str) -> Option<String>) -> fmt::Result {
    let file = func.pos(func.loc).file;
    let Some(text) = read(&file) else { return row(f, 0, "note", "The file cannot be read.") };
    let locs = func.live_values().map(|value| func[value].loc).chain(func.order.iter().map(|&block| func[block].loc));
    let last = locs.map(|loc| own_line(func, loc)).max().unwrap_or(0);
    for (number, text) in (1..).zip(text.lines()).filter(|&(number, _)| number >= func.loc.line) {
        row(f, number, "source", format_args!("<span class=\"note\">{number:>4}</span> {}", escaped(text)))?;
        if number > last || number == last && text.starts_with('}') {
            break;
        }
    }
    Ok(())
}

/// Each line of a function's text, with the line of source that it comes from.
fn rows(func: &Func) -> Vec<(u32, String)> {
    let mut rows = Vec::new();
    for &block in &func.order {
        let preds: String = func[block].preds.iter().map(|edge| format!(" {}", edge.block)).collect();
        rows.push((0, format!("{block}:{}{preds}", if preds.is_empty() { "" } else { " <-" })));
        for &value in &func[block].values {
            let text = func.show(value).to_string();
            rows.push((
                own_line(func, func[value].loc),
                format!("  {}", text.rsplit_once(" @").map_or(&*text, |it| it.0)),
            ));
        }
        let controls: String = func[block].controls.iter().map(|control| format!(" {control}")).collect();
        let succs: String = func[block].succs.iter().map(|edge| format!(" {}", edge.block)).collect();
        let arrow = if succs.is_empty() { "" } else { " ->" };
        rows.push((own_line(func, func[block].loc), format!("  {}{controls}{arrow}{succs}", func[block].kind)));
    }
    rows
}

fn passes(f: &mut Formatter, snapshots: &[Snapshot]) -> fmt::Result {
    let selection = snapshots.iter().position(|snapshot| snapshot.func.attrs.contains(Attrs::SELECTED));
    let (mut before, mut idle) = (Vec::<(u32, String)>::new(), Vec::new());
    for (index, snapshot) in snapshots.iter().enumerate() {
        let after = rows(&snapshot.func);
        if after == before {
            idle.push(snapshot.pass);
            continue;
        }
        idle_passes(f, &std::mem::take(&mut idle))?;
        let old: FxHashSet<&String> = before.iter().map(|(_, text)| text).collect();
        let is_selection = Some(index) == selection;
        let title = if is_selection { "instruction selection" } else { snapshot.pass };
        let mut note = format!("{} values", snapshot.func.live_values().count());
        if let Some((status, detail)) = &snapshot.verdict {
            note += &format!(" · <b class=\"{status}\" title=\"{}\">{status}</b>", escaped(detail));
        }
        column(f, title, &note, index == 0 || is_selection, |f| {
            for (line, text) in &after {
                row(f, *line, if index == 0 || old.contains(text) { "" } else { "new" }, linked(text))?;
            }
            rules(f, &snapshot.fired)
        })?;
        before = after;
    }
    idle_passes(f, &idle)
}

/// One narrow strip for a run of passes that changed nothing.
fn idle_passes(f: &mut Formatter, names: &[&str]) -> fmt::Result {
    if names.is_empty() { Ok(()) } else { writeln!(f, "<p class=\"idle\">no change: {}</p>", names.join(", ")) }
}

fn rules(f: &mut Formatter, fired: &[Origin]) -> fmt::Result {
    let mut counts: BTreeMap<Origin, usize> = BTreeMap::new();
    fired.iter().for_each(|&origin| *counts.entry(origin).or_default() += 1);
    if !counts.is_empty() {
        writeln!(f, "<h2>Rules that fired</h2>")?;
    }
    for (Origin { file, line }, count) in counts {
        let text = ingot_rules::FILES.iter().find(|known| known.file == file).map_or("", |known| known.text);
        let text = escaped(text.lines().nth(line as usize - 1).unwrap_or("").trim());
        row(f, 0, "rule", format_args!("<span class=\"note\">{file}:{line} ×{count}</span><br>{text}"))?;
    }
    Ok(())
}

fn machine_code(f: &mut Formatter, func: &Func, listing: &str) -> fmt::Result {
    let own_file = format!("{}:", base_name(&func.pos(func.loc).file));
    for text in listing.lines().skip(1) {
        // An offset, a file and a line, the op with its registers, and its bytes; or else a label.
        let fields = text.strip_prefix("  ").and_then(|text| text.split_once(' '));
        let Some((offset, (middle, bytes))) = fields.and_then(|(offset, rest)| Some((offset, rest.rsplit_once(' ')?)))
        else {
            row(f, 0, "", linked(text))?;
            continue;
        };
        let own = middle.strip_prefix(&own_file);
        let (place, op) = own.unwrap_or(middle).split_once(' ').unwrap_or(("", middle));
        let line = own.and_then(|_| place.parse().ok()).unwrap_or(0);
        let [offset, bytes] = [offset, bytes].map(|text| format!("<span class=\"note\">{text}</span>"));
        row(f, line, "", format_args!("  {offset} {} {bytes}", linked(op.trim())))?;
    }
    Ok(())
}
