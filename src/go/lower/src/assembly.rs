//! What joins a package's Go code to its assembly and C files.

use std::fmt::Write;

use ingot_base::{Diagnostic, Pos};
use ingot_data::{Symbols, func_symbol, quote};
use ingot_object::go::{Data, args_stack_map};
use ingot_release::runtime::listing;
use ingot_ssa::{self as ssa, Abi, Attrs, Builder, Passing, Sig, Signature, Sym, Symbol};
use ingot_types::{CheckedPackage, Func, Kind, Object, Package, Pragmas, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// The functions that the assembly files define and refer to.
#[derive(Default)]
pub(crate) struct Assembly {
    /// Each by the symbol that Go code calls, with the ABI of its definition.
    defined: FxHashMap<Sym, Abi>,
    referenced: FxHashSet<Sym>,
    /// If not, the two ABIs are one to the linker, and all functions are given the same.
    has_register_abi: bool,
}

impl Assembly {
    /// Reads the assembler's lines of the form `def|ref symbol ABI0|ABIInternal`.
    pub fn read(symabis: &str, has_register_abi: bool) -> Assembly {
        let mut assembly = Assembly { has_register_abi, ..Assembly::default() };
        for line in symabis.lines() {
            let [verb, name, abi] = line.split_whitespace().collect::<Vec<_>>()[..] else { continue };
            let abi = if abi == "ABI0" { Abi::Stack } else { Abi::Registers };
            match verb {
                "def" => _ = assembly.defined.insert(Symbol::read_func(name), abi),
                _ => _ = assembly.referenced.insert(Symbol::read(name, abi)),
            }
        }
        assembly
    }

    /// The functions whose definitions take their arguments on the stack.
    pub fn stack_abi_funcs(&self, package: &CheckedPackage) -> Result<FxHashSet<Func>, Diagnostic> {
        let mut funcs = FxHashSet::default();
        for &(func, _) in &package.funcs {
            let defined =
                if self.defined.is_empty() { None } else { self.defined.get(&func_symbol(&func.into()).intern()) };
            if defined.is_some() && func.has_body() {
                let message = format!("{} defined in both Go and assembly", func.name());
                return Err(Diagnostic::new(func.pos(), message));
            }
            let needs_stack = defined == Some(&Abi::Stack) || func.pragmas().contains(Pragmas::CGO_UNSAFE_ARGS);
            if needs_stack && self.has_register_abi {
                funcs.insert(func);
            }
        }
        Ok(funcs)
    }

    /// Whether assembly defines the function, with its arguments on the stack.
    pub fn needs_metadata(&self, func: Func, sym: Sym) -> bool {
        if self.has_register_abi { sym.abi == Abi::Stack && !func.has_body() } else { self.defined.contains_key(&sym) }
    }

    /// The symbol of the other ABI than `sym`'s, if anything may call the function through it.
    pub fn wrapper_needed(&self, package: &CheckedPackage, func: Func, sym: Sym) -> Option<Sym> {
        // Func values and other packages always use registers.
        if sym.abi == Abi::Stack {
            return Some(sym.under(Abi::Registers).intern());
        }
        if !self.has_register_abi || self.referenced.is_empty() && func.linkname().is_none() {
            return None;
        }
        let wrapper = sym.under(Abi::Stack).intern();
        // A linkname offers the function to the assembly of other packages.
        let is_offered = func.linkname().is_some()
            && (func.has_body() || self.defined.contains_key(&sym))
            && !package.cgo_directives.iter().any(|directive| exported_func(directive) == Some(sym));
        (is_offered || self.referenced.contains(&wrapper)).then_some(wrapper)
    }
}

/// The function `sym`, which passes its arguments on to the definition of `func`.
pub(crate) fn abi_wrapper(symbols: &Symbols, sym: Sym, func: Func) -> ssa::Func {
    let (callee, callee_sig) = symbols.callee(&func.into());
    let sig = Sig::new(Signature { abi: sym.abi, ..callee_sig.get().clone() });
    let mut builder = Builder::new(sym, sig, Pos::generated());
    builder.func.attrs = Attrs::WRAPPER | Attrs::ABI_WRAPPER | Attrs::DUPLICABLE | Attrs::NO_SPLIT;
    // A callee in Go must stay a call: inlined here, it would lose its stack check.
    if func.has_body() || callee.abi != Abi::Stack {
        builder.func.attrs |= Attrs::NO_INLINE | Attrs::UNOPTIMISED;
    }
    let args = builder.args().to_vec();
    let results = builder.call(callee, callee_sig, &args);
    builder.ret(&results);
    builder.finish()
}

/// What the assembler leaves to the compiler for a function declared in Go: where its arguments hold pointers, and how
/// a traceback prints them.
pub(crate) fn frame_metadata(sym: Sym, sig: Sig) -> [Data; 2] {
    let mut info = Data::shared(sym.followed_by(".arginfo0").intern(), 1);
    info.push_bytes(&traceback_program(sig));
    [args_stack_map(sym.followed_by(".args_stackmap").intern(), sig), info]
}

/// An offset and a size for each scalar among the first few arguments, with brackets round aggregates.
fn traceback_program(sig: Sig) -> Vec<u8> {
    use listing::{CLOSE, END, FIRST_SPECIAL, MORE, OPEN};
    const MAX_SCALARS: usize = 10;

    let (mut program, mut offset, mut scalars) = (Vec::new(), 0u64, 0);
    for param in &sig.params {
        offset = offset.next_multiple_of(param.align);
        let parts = if let Passing::Parts { parts, .. } = &param.passing { &parts[..] } else { &[] };
        scalars += parts.len().max(1);
        if scalars > MAX_SCALARS || offset + param.size >= FIRST_SPECIAL.into() {
            program.push(MORE);
            break;
        }
        let entries = parts.iter().flat_map(|part| [offset as u8 + part.offset as u8, part.ty.size() as u8]);
        match parts.len() {
            0 => program.extend([OPEN, MORE, CLOSE]),
            1 => program.extend(entries),
            _ => program.extend([OPEN].into_iter().chain(entries).chain([CLOSE])),
        }
        offset += param.size;
    }
    program.push(END);
    program
}

/// The package's constants and the layouts of its structs, as macros.
pub(crate) fn header(package: Package) -> String {
    let mut text = format!("// generated by ingot from package {}\n\n", package.name());
    for &object in package.scope() {
        let name = object.name();
        match object {
            Object::Const(constant) => {
                if let Some(value) = assembly_literal(constant.ty(), constant.value()) {
                    let _ = writeln!(text, "#define const_{name} {value}");
                }
            }
            Object::Type(decl) if !decl.is_generic() && matches!(decl.ty().shape(), Kind::Struct(_)) => {
                let ty = decl.ty();
                let _ = writeln!(text, "#define {name}__size {}", ty.size());
                for (field, offset) in ty.fields().iter().zip(ty.field_offsets()) {
                    if !field.member.is_blank() {
                        let _ = writeln!(text, "#define {name}_{} {offset}", field.member.name);
                    }
                }
            }
            _ => {}
        }
    }
    text
}

fn assembly_literal(ty: Type, value: &Value) -> Option<String> {
    match value {
        Value::Bool(value) => Some(value.to_string()),
        Value::String(bytes) => {
            let mut text = String::new();
            quote(bytes, &mut text);
            Some(text)
        }
        Value::Int(value) if ty.basic()?.is_integer() => Some(value.to_string()),
        Value::BigInt(value) if ty.basic()?.is_integer() => Some(value.to_string()),
        _ => None,
    }
}

/// The symbol that a `cgo_export_static` or `cgo_export_dynamic` directive hands to C.
fn exported_func(directive: &[String]) -> Option<Sym> {
    match directive {
        [verb, local, ..] if verb.starts_with("cgo_export_") => Some(Symbol::read_func(local)),
        _ => None,
    }
}

/// The directives as the linker wants them: the export of a function also names its C symbol and its ABI.
pub(crate) fn cgo_directives(symbols: &Symbols, package: &CheckedPackage) -> Vec<Vec<String>> {
    let mut directives = package.cgo_directives.clone();
    if directives.is_empty() {
        return directives;
    }
    let syms = package.funcs.iter().map(|&(func, _)| symbols.callee(&func.into()).0);
    let abis: FxHashMap<Sym, Abi> = syms.map(|sym| (sym.under(Abi::Registers).intern(), sym.abi)).collect();
    for directive in &mut directives {
        let Some(&abi) = exported_func(directive).and_then(|func| abis.get(&func)) else { continue };
        if directive.len() == 2 {
            directive.push(directive[1].clone());
        }
        directive.push(if abi == Abi::Stack { "ABI0" } else { "ABIInternal" }.into());
    }
    directives
}

#[cfg(test)]
mod tests {
    use ingot_ssa::{Param, Ty};

    use super::*;

    #[test]
    fn tracebacks_show_aligned_scalars_and_bracket_aggregates() {
        let params = vec![Param::scalar(Ty::I8), Param::record(&[Ty::Ptr, Ty::I64])];
        let sig = Sig::new(Signature { abi: Abi::Stack, params, results: Vec::new() });
        assert_eq!(traceback_program(sig), [0, 1, 0xfe, 8, 8, 16, 8, 0xfd, 0xff]);
    }
}
