//! Gathers a module's code and data into a program that has symbols in the place of names.

use ingot_base::Name;
use ingot_codegen::{Code, Compiled, Fact, RegClass, RelocTarget};
use ingot_native as native;
use ingot_native::{Linkage, Platform, Program, RelocKind, SymbolId, SymbolKind};
use ingot_ssa::{Declared, Module, Storage, Sym, word_align, word_size};
use rustc_hash::FxHashMap;

use crate::addresses::held_by;

pub(crate) struct Output<'a> {
    module: &'a Module,
    platform: Platform,
    program: Program,
    symbols: FxHashMap<Sym, SymbolId>,
    files: FxHashMap<Name, usize>,
}

impl<'a> Output<'a> {
    pub fn new(module: &'a Module, platform: Platform) -> Output<'a> {
        Output { module, platform, program: Program::default(), symbols: Default::default(), files: Default::default() }
    }

    /// A symbol is declared when it is first named, so an import that nothing uses needs no definition.
    fn symbol(&mut self, sym: Sym) -> SymbolId {
        if let Some(&id) = self.symbols.get(&sym) {
            return id;
        }
        let id = match held_by(sym) {
            Some(target) => {
                let pointer = native::Pointer { offset: 0, target: self.symbol(target), addend: 0 };
                self.add_constant(format!("{sym}.address"), Vec::new(), vec![pointer])
            }
            None => {
                let (kind, linkage) = self.describe(sym);
                self.program.declare(sym.name.as_str(), kind, linkage)
            }
        };
        self.symbols.insert(sym, id);
        id
    }

    fn describe(&self, sym: Sym) -> (SymbolKind, Linkage) {
        // Code generation names a few of the system's own symbols, to find thread-local data.
        let Some(declaration) = self.module.find(sym) else { return (SymbolKind::Variable, Linkage::Import) };
        let kind = match &declaration.kind {
            Declared::Function(_) => SymbolKind::Function,
            Declared::Data(data) if data.storage == Storage::Constant => SymbolKind::Constant,
            Declared::Data(data) if data.storage == Storage::Variable => SymbolKind::Variable,
            Declared::Data(_) => SymbolKind::ThreadLocal,
        };
        let linkage = match declaration.linkage {
            ingot_ssa::Linkage::Local => Linkage::Local,
            ingot_ssa::Linkage::Export => Linkage::Export,
            ingot_ssa::Linkage::Import => Linkage::Import,
        };
        (kind, linkage)
    }

    fn file(&mut self, name: Name) -> usize {
        *self.files.entry(name).or_insert_with(|| {
            self.program.files.push(name.to_string());
            self.program.files.len() - 1
        })
    }

    /// It holds either bytes, whose number is a power of two, or addresses.
    fn add_constant(&mut self, name: String, bytes: Vec<u8>, pointers: Vec<native::Pointer>) -> SymbolId {
        let symbol = self.program.declare(name, SymbolKind::Constant, Linkage::Local);
        let (size, align) =
            (bytes.len() as u64 + word_size() * pointers.len() as u64, word_size().max(bytes.len() as u64));
        self.program.data.push(native::Data { symbol, align, size, bytes, pointers });
        symbol
    }

    pub fn add_compiled(&mut self, compiled: Compiled) {
        let (name, code) = (compiled.sym, &compiled.code);
        let symbol = self.symbol(name);
        let constant =
            |(index, bytes): (_, &Vec<u8>)| self.add_constant(format!("{name}.constant{index}"), bytes.clone(), vec![]);
        let constants: Vec<SymbolId> = code.constants.iter().enumerate().map(constant).collect();
        // The function's own symbol might resolve to another definition.
        let start = (!code.jump_tables.is_empty())
            .then(|| self.program.declare(format!("{name}.start"), SymbolKind::Label, Linkage::Local));
        let table = |(index, offsets): (usize, &Vec<u32>)| {
            let entry =
                |(offset, &to): (u64, &u32)| Some(native::Pointer { offset, target: start?, addend: to.into() });
            let entries = (0..).step_by(word_size() as usize).zip(offsets).filter_map(entry).collect();
            self.add_constant(format!("{name}.table{index}"), Vec::new(), entries)
        };
        let tables: Vec<SymbolId> = code.jump_tables.iter().enumerate().map(table).collect();
        let (mut relocs, mut labels) = (Vec::new(), Vec::from_iter(start.map(|it| (it, 0))));
        for reloc in &code.relocs {
            let target = match reloc.target {
                RelocTarget::None => continue,
                RelocTarget::Sym(sym) => self.symbol(sym),
                RelocTarget::Constant(index) => constants[index as usize],
                RelocTarget::JumpTable(index) => tables[index as usize],
            };
            let (first, second, bias) = ingot_c::relocation_fields(reloc.kind, self.platform);
            let first = native::Reloc { offset: reloc.offset, kind: first, target, addend: reloc.addend + bias };
            relocs.push(first);
            let Some(kind) = second else { continue };
            let mut second = native::Reloc { offset: reloc.offset + 4, kind, ..first };
            if matches!(kind, RelocKind::RiscvLow | RelocKind::RiscvStoreLow) {
                let name = format!(".Lhigh{}", self.program.symbols.len());
                (second.target, second.addend) = (self.program.declare(name, SymbolKind::Label, Linkage::Local), 0);
                labels.push((second.target, reloc.offset));
            }
            relocs.push(second);
        }
        let (lines, frame) = (self.lines(&compiled), frame(code));
        let (code, align) = (compiled.code.bytes, compiled.align.into());
        self.program.functions.push(native::Function { symbol, code, align, relocs, labels, frame, lines });
    }

    fn lines(&mut self, compiled: &Compiled) -> Vec<native::Line> {
        let [sites, lines] = [Fact::Site, Fact::Line].map(|fact| compiled.code.changes(fact));
        let mut offsets: Vec<u32> = sites.iter().chain(lines).map(|&(offset, _)| offset).collect();
        offsets.sort_unstable();
        offsets.dedup();
        let at = |changes: &[(u32, i32)], offset| changes[changes.partition_point(|change| change.0 <= offset) - 1].1;
        let line = |offset| {
            let file = self.file(compiled.sites[at(sites, offset) as usize].file);
            native::Line { offset, file, line: at(lines, offset) as u32 }
        };
        offsets.into_iter().map(line).collect()
    }

    pub fn finish(mut self) -> Program {
        for declaration in self.module.declarations().iter().filter(|it| it.linkage != ingot_ssa::Linkage::Import) {
            let Declared::Data(data) = &declaration.kind else { continue };
            let symbol = self.symbol(declaration.sym);
            let pointer = |(offset, target, addend)| native::Pointer { offset, target: self.symbol(target), addend };
            let pointers = data.addresses().map(pointer).collect();
            // ARM64 folds an address into an access only if it is aligned to the access's size.
            let align = data.align.max(word_align());
            self.program.data.push(native::Data { symbol, align, size: data.size(), bytes: data.bytes(), pointers });
        }
        self.program
    }
}

#[cfg(feature = "cranelift")]
impl ingot_cranelift::Sink for Output<'_> {
    fn symbol(&mut self, sym: Sym) -> SymbolId {
        Output::symbol(self, sym)
    }

    fn file(&mut self, name: Name) -> usize {
        Output::file(self, name)
    }

    fn program(&mut self) -> &mut Program {
        &mut self.program
    }
}

fn frame(code: &Code) -> native::Frame {
    let save = |saved: &ingot_codegen::Saved| {
        let class = if saved.reg.class() == RegClass::Int { native::Register::Int } else { native::Register::Float };
        native::Save { offset: saved.offset, register: class(saved.reg.number()), depth: saved.depth }
    };
    let changes = code.changes(Fact::SpDelta).iter().filter(|&&(offset, _)| offset != 0);
    native::Frame {
        depths: changes.map(|&(offset, depth)| (offset, depth as u32)).collect(),
        frame_pointer: None,
        saves: code.saved.iter().map(save).collect(),
    }
}
