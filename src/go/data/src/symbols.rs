//! The symbols that one package's code refers to, each with the recipe that defines it.

use std::io::Write;
use std::sync::Arc;

use ingot_base::{Name, name};
use ingot_object::go::{Data, DataKind, Reloc};
use ingot_release::runtime::{Field, MAP_ITERATOR, ZERO_VALUE_BYTES};
use ingot_release::{Release, packages};
use ingot_ssa::{
    Abi, Itab, ItabData, Layout, Mark, Param, Passing, Sig, Signature, Sym, Symbol, SymbolKind, Ty, word_align,
    word_size,
};
use ingot_types::{Basic, Func, FuncRef, Global, Kind, Member, Object, Package, Type, TypeDecl};
use rustc_hash::FxHashSet;

use crate::cache::Cache;
use crate::names::{
    content_name, descriptor_sym, digest, func_symbol, method_instance_symbol, method_symbol, shared_sym,
};
use crate::records::{generated_struct, map_group};
use crate::routine::Routine;
use crate::shape::{self, MAX_SSA_PARTS};
use crate::{Comparison, comparison, descriptor, link_string};

/// How to define a symbol that any package may define.
#[derive(Clone, Debug)]
pub enum Recipe {
    /// For [`Symbols::write_descriptor`].
    Descriptor(Type),
    /// For [`Symbols::write_itab`].
    Itab {
        concrete: Type,
        interface: Type,
    },
    Ready(Arc<Data>),
    Instance(FuncRef),
    Generated(Generated),
}

/// A function that has no source.
#[derive(Clone, Debug)]
pub enum Generated {
    /// Takes a `receiver`, finds the value that has the method through pointers and embedded fields, and calls it.
    Method {
        receiver: Type,
        member: Member,
        type_args: Box<[Type]>,
    },
    /// Takes the address of a `receiver`, which is a pointer that an interface cannot hold in its data word.
    BoxedMethod {
        receiver: Type,
        member: Member,
    },
    /// Calls the method on the receiver that its closure holds.
    MethodValue {
        receiver: Type,
        member: Member,
        type_args: Box<[Type]>,
    },
    Routine(Routine, Type),
}

pub struct Symbols {
    pub(crate) release: &'static Release,
    /// This package's functions that take their arguments on the stack. Others know them only by their wrappers.
    stack_abi: FxHashSet<Func>,
    recipes: Cache<Sym, Recipe>,
    layouts: Cache<Type, Layout>,
    sigs: Cache<(Option<Type>, Type), Sig>,
    callees: Cache<Func, (Sym, Sig)>,
    globals: Cache<Global, Sym>,
    itabs: Cache<(Type, Type), Itab>,
    /// The interfaces that each cache is for, and whether a type may implement none of them.
    assertions: Cache<Sym, (Arc<[Type]>, bool)>,
}

/// Layouts and signatures.
impl Symbols {
    pub fn new(release: &'static Release, stack_abi: FxHashSet<Func>) -> Symbols {
        Symbols {
            release,
            stack_abi,
            recipes: Cache::new(),
            layouts: Cache::new(),
            sigs: Cache::new(),
            callees: Cache::new(),
            globals: Cache::new(),
            itabs: Cache::new(),
            assertions: Cache::new(),
        }
    }

    pub fn layout(&self, ty: Type) -> Layout {
        self.layouts.get_or_make(ty, || {
            self.descriptor(ty);
            shape::layout(ty)
        })
    }

    pub fn param(&self, ty: Type) -> Param {
        let stack_only = ty.size() == 0 || shape::has_array(ty);
        let passing = match shape::parts(ty) {
            Some(parts) if !stack_only || parts.len() <= MAX_SSA_PARTS => {
                Passing::Parts { parts: parts.into(), stack_only }
            }
            _ => Passing::Memory(self.layout(ty)),
        };
        Param { size: ty.size(), align: ty.align(), passing }
    }

    pub fn sig(&self, func: Type) -> Sig {
        self.signature(None, func)
    }

    pub fn method_sig(&self, receiver: Type, func: Type) -> Sig {
        self.signature(Some(receiver), func)
    }

    /// The signature of an entry of an itab, whose receiver is the interface's data word.
    pub fn interface_sig(&self, func: Type) -> Sig {
        self.method_sig(Basic::UnsafePointer.ty(), func)
    }

    pub fn equal_sig(&self) -> Sig {
        let pointer = Basic::UnsafePointer.ty();
        self.sig(Type::func(&[pointer, pointer], &[Basic::Bool.ty()], false))
    }

    fn signature(&self, receiver: Option<Type>, func: Type) -> Sig {
        self.sigs.get_or_make((receiver, func), || {
            let signature = func.signature().expect("only functions are called");
            let params = receiver.iter().chain(&signature.params).map(|&ty| self.param(ty)).collect();
            let results = signature.results.iter().map(|&ty| self.param(ty)).collect();
            Sig::new(Signature { abi: Abi::Registers, params, results })
        })
    }

    /// The record of a closure: its code, then these.
    pub fn closure_layout(&self, captures: &[Ty]) -> Layout {
        self.layout(record([Ty::RawPtr].iter().chain(captures)))
    }

    pub fn record_layout(&self, scalars: &[Ty]) -> Layout {
        self.layout(record(scalars))
    }

    pub fn map_group_layout(&self, map: Type) -> Layout {
        self.layout(map_group(map))
    }

    pub fn map_iterator_layout(&self) -> Layout {
        self.layout(record(&MAP_ITERATOR.map(|field| match field {
            Field::Pointer => Ty::Ptr,
            Field::Word => Ty::word(),
            Field::Uint64 => Ty::I64,
        })))
    }
}

/// A struct with the size and pointers of these scalars.
fn record<'a>(scalars: impl IntoIterator<Item = &'a Ty>) -> Type {
    generated_struct(scalars.into_iter().enumerate().map(|(index, &ty)| {
        let basic = match ty.size() {
            _ if ty == Ty::Ptr => Basic::UnsafePointer,
            size if size == word_size() => Basic::Uintptr,
            1 => Basic::Uint8,
            2 => Basic::Uint16,
            4 => Basic::Uint32,
            _ => Basic::Uint64,
        };
        (Name::from(format!("x{index}")), basic.ty())
    }))
}

/// Functions.
impl Symbols {
    /// What a direct call calls.
    pub fn callee(&self, func: &FuncRef) -> (Sym, Sig) {
        if !func.type_args.is_empty() {
            return (self.func_with_abi(func, Abi::Registers), self.signature(func.receiver(), func.ty()));
        }
        self.callees.get_or_make(func.func, || {
            let abi = if self.stack_abi.contains(&func.func) { Abi::Stack } else { Abi::Registers };
            let sig = self.signature(func.receiver(), func.ty());
            let sig = if abi == sig.abi { sig } else { Sig::new(Signature { abi, ..sig.get().clone() }) };
            (self.func_with_abi(func, abi), sig)
        })
    }

    /// The code that a func value points to.
    pub fn func(&self, func: &FuncRef) -> Sym {
        self.func_with_abi(func, Abi::Registers)
    }

    pub fn func_with_abi(&self, func: &FuncRef, abi: Abi) -> Sym {
        let sym = func_symbol(func).under(abi).intern();
        if func.type_args.is_empty() { sym } else { self.record(sym, || Recipe::Instance(func.clone())) }
    }

    /// An entry of the receiver's method set, as a function that takes the receiver first.
    pub fn method(&self, receiver: Type, member: Member) -> Sym {
        self.method_instance(receiver, member, &[])
    }

    /// The same, or an instance of a generic method if there are arguments for its own type parameters.
    pub fn method_instance(&self, receiver: Type, member: Member, type_args: &[Type]) -> Sym {
        let declared = receiver.method_instance(member, type_args).and_then(|selection| selection.func);
        if let Some(func) = declared.filter(|func| func.receiver() == Some(receiver)) {
            return self.func(&func);
        }
        let symbol = method_instance_symbol(receiver, member, type_args);
        self.generate(symbol, Generated::Method { receiver, member, type_args: type_args.into() })
    }

    /// An entry of the method set, as a function that takes an interface's data word.
    pub(crate) fn method_for_interface(&self, receiver: Type, member: Member) -> Sym {
        if receiver.is_direct_interface() {
            self.method(receiver, member)
        } else if matches!(receiver.kind(), Kind::Pointer(_)) {
            self.generate(method_symbol(receiver.pointer_to(), member), Generated::BoxedMethod { receiver, member })
        } else {
            self.method(receiver.pointer_to(), member)
        }
    }

    /// The code of `x.M`. It captures the receiver's [`ssa_parts`](crate::ssa_parts), or else a pointer to a copy.
    pub fn method_value(&self, receiver: Type, member: Member, type_args: &[Type]) -> Sym {
        let symbol = method_instance_symbol(receiver, member, type_args).followed_by("-fm");
        self.generate(symbol, Generated::MethodValue { receiver, member, type_args: type_args.into() })
    }

    pub fn equal_func(&self, ty: Type) -> Sym {
        self.routine(Routine::Equal, ty)
    }

    /// The generated function that compares or hashes a [`Comparison::Composite`] type.
    pub fn routine(&self, routine: Routine, ty: Type) -> Sym {
        let stem = match routine {
            Routine::Equal => "eq.",
            Routine::Hash => "hash.",
        };
        let symbol = Symbol::new(SymbolKind::TypeData, None, [stem, link_string(ty)].concat(), Abi::Registers);
        self.generate(symbol, Generated::Routine(routine, ty))
    }

    /// A func value that compares or hashes a comparable type. A key type has one hasher in the whole program.
    pub(crate) fn routine_value(&self, routine: Routine, ty: Type) -> Sym {
        let (comparison, size) = (comparison(ty), ty.size());
        match routine.builtin(comparison, size) {
            Some(code) => self.func_value(code),
            None if comparison == Comparison::Memory => self.shared(
                shared_sym(SymbolKind::TypeData, format!("{}func{size}", routine.verb())),
                word_align(),
                |data| {
                    data.push_address(routine.for_memory_closure()).push_word(size);
                },
            ),
            None => self.func_value(self.routine(routine, ty)),
        }
    }

    fn generate(&self, symbol: Symbol, generated: Generated) -> Sym {
        self.record(symbol.intern(), || Recipe::Generated(generated))
    }
}

/// Data.
impl Symbols {
    pub fn recipe(&self, sym: Sym) -> Option<Recipe> {
        self.recipes.get(&sym)
    }

    fn record(&self, sym: Sym, recipe: impl FnOnce() -> Recipe) -> Sym {
        self.recipes.insert_if_absent(sym, recipe);
        sym
    }

    /// Records data that every package may define.
    pub(crate) fn ready(&self, sym: Sym, make: impl FnOnce() -> Data) -> Sym {
        self.recipes.get_or_make(sym, || Recipe::Ready(Arc::new(make())));
        sym
    }

    /// Records read-only data whose name determines its contents.
    pub(crate) fn shared(&self, sym: Sym, align: u64, write: impl FnOnce(&mut Data)) -> Sym {
        self.ready(sym, || {
            let mut data = Data::shared(sym, align as u32);
            write(&mut data);
            data
        })
    }

    /// Read-only data, named after its contents. `write` fills zeroed memory of that size, or gives up.
    pub fn constant(&self, size: u64, align: u64, write: impl FnOnce(&mut Data) -> Option<()>) -> Option<Sym> {
        let mut data = Data { size, ..Data::shared(Symbol::data(name!("")), align as u32) };
        write(&mut data)?;
        let mut contents = format!("{size} {align} {} ", data.bytes.len()).into_bytes();
        contents.extend(&data.bytes);
        for Reloc { offset, kind, target, addend } in &data.relocs {
            let _ = writeln!(
                contents,
                "{offset} {} {addend} {} {target}",
                *kind as u8,
                u8::from(target.abi == Abi::Registers)
            );
        }
        let sym = shared_sym(SymbolKind::Generated, format!("constant.{}", digest(&contents)));
        Some(self.ready(sym, || Data { sym, ..data }))
    }

    pub fn descriptor(&self, ty: Type) -> Sym {
        self.record(descriptor_sym(ty), || Recipe::Descriptor(ty))
    }

    /// The descriptors that a package must define although nothing may refer to them.
    pub fn required_descriptors(&self, package: Package, types: &[TypeDecl]) -> Vec<Sym> {
        if !packages::linker_reads_types_of(&package.path()) {
            return Vec::new();
        }
        let declared = types.iter().filter(|decl| !decl.is_generic()).map(|decl| decl.ty());
        let declared = declared.filter(|ty| ty.interface().is_none_or(|it| it.terms.is_none() && !it.comparable));
        let basic = Basic::predeclared().chain([Basic::UnsafePointer]).map(Basic::ty);
        declared.chain(basic).map(|ty| self.descriptor(ty)).collect()
    }

    pub fn itab(&self, concrete: Type, interface: Type) -> Itab {
        self.itabs.get_or_make((concrete, interface), || {
            let sym =
                shared_sym(SymbolKind::Generated, format!("itab.{},{}", link_string(concrete), link_string(interface)));
            let methods = &interface.interface().expect("an itab is for an interface").methods;
            Itab::new(ItabData {
                sym: self.record(sym, || Recipe::Itab { concrete, interface }),
                concrete: self.descriptor(concrete),
                methods: methods.iter().map(|method| self.method_for_interface(concrete, method.member)).collect(),
            })
        })
    }

    /// The bytes of a string constant.
    pub fn string(&self, bytes: &[u8]) -> Sym {
        self.shared(shared_sym(SymbolKind::Generated, content_name("string.", bytes)), 1, |data| {
            _ = data.push_bytes(bytes)
        })
    }

    pub fn global(&self, global: Global) -> Sym {
        self.globals.get_or_make(global, || match global.linkname() {
            Some(linkname) => Symbol::read_data(&linkname),
            None => Symbol::declared(global.package().path(), global.name(), Abi::Stack).intern(),
        })
    }

    /// At least `size` zero bytes, which nothing writes.
    pub fn zero_value(&self, size: u64) -> Sym {
        if size <= ZERO_VALUE_BYTES {
            return Symbol::read_data("runtime.zeroVal");
        }
        self.zeroed(shared_sym(SymbolKind::Generated, format!("zero.{size}")), size)
    }

    /// Writable memory without pointers, which every package may define.
    pub(crate) fn zeroed(&self, sym: Sym, size: u64) -> Sym {
        self.ready(sym, || Data { size, kind: DataKind::NoPointers, ..Data::shared(sym, word_align() as u32) })
    }

    /// The closure record of a function that captures nothing.
    pub fn func_value(&self, code: Sym) -> Sym {
        self.shared(code.followed_by("·f").under(Abi::Stack).intern(), word_align(), |data| {
            _ = data.push_address(code)
        })
    }

    /// The argument of `runtime.typeAssert`. Its cache depends on nothing else, so equal assertions share it.
    pub fn type_assert_cache(&self, interface: Type, can_fail: bool) -> Sym {
        let site = shared_sym(SymbolKind::Generated, format!("assert.{can_fail}.{}", link_string(interface)));
        self.assertions.insert_if_absent(site, || ([interface].into(), can_fail));
        self.cache(site, "runtime.emptyTypeAssertCache", |data| {
            data.push_address(self.descriptor(interface)).push_word(can_fail.into());
        })
    }

    /// The argument of `runtime.interfaceSwitch`.
    pub fn interface_switch_cache(&self, cases: &[Type]) -> Sym {
        let site = shared_sym(SymbolKind::Generated, format!("switch.{}", link_string(Type::func(cases, &[], false))));
        self.assertions.insert_if_absent(site, || (cases.into(), true));
        self.cache(site, "runtime.emptyInterfaceSwitchCache", |data| {
            data.push_word(cases.len() as u64);
            cases.iter().for_each(|&case| _ = data.push_address(self.descriptor(case)));
        })
    }

    /// The interfaces of an assertion that this package makes, and whether it may fail without a panic.
    pub fn assertion(&self, site: Sym) -> Option<(Arc<[Type]>, bool)> {
        self.assertions.get(&site)
    }

    /// The type that a descriptor is for. Of those that only code inlined from other packages names, this finds the
    /// declared ones and the pointers to them, through `declared`, which takes a package's path and a name.
    pub fn described(&self, descriptor: Sym, declared: impl Fn(Name, Name) -> Option<Object>) -> Option<Type> {
        if let Some(Recipe::Descriptor(ty)) = self.recipe(descriptor) {
            return Some(ty);
        }
        let Object::Type(decl) = declared(descriptor.package?, descriptor.name)? else { return None };
        match descriptor.kind {
            SymbolKind::Descriptor => Some(decl.ty()),
            SymbolKind::PointerDescriptor => Some(decl.ty().pointer_to()),
            _ => None,
        }
    }

    /// A variable whose first word points to a cache on the heap, and is its only traced pointer.
    fn cache(&self, sym: Sym, empty: &str, write_rest: impl FnOnce(&mut Data)) -> Sym {
        self.ready(sym, || {
            let mut data = Data::shared(sym, word_align() as u32);
            write_rest(data.push_address(Symbol::read_data(empty)));
            let rest = Basic::Uintptr.ty().array_of(data.size / word_size() - 1);
            let ty = generated_struct([(name!("cache"), Basic::UnsafePointer.ty()), (name!("rest"), rest)]);
            Data { kind: DataKind::Pointers, go_type: Some(self.descriptor(ty)), ..data }
        })
    }
}

/// What keeps methods alive in the linker.
impl Symbols {
    pub fn interface_mark(&self, ty: Type) -> Mark {
        Mark::UsesInInterface(self.descriptor(ty))
    }

    pub fn interface_method_mark(&self, interface: Type, index: usize) -> Mark {
        Mark::UsesInterfaceMethod(self.descriptor(interface), descriptor::interface_method_offset(interface, index))
    }

    pub fn named_method_mark(&self, name: &[u8]) -> Mark {
        Mark::UsesNamedMethod(self.string(name))
    }
}
