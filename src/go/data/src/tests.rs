use ingot_base::Pos;
use ingot_object::go::{Flags, RelocKind};
use ingot_release::Release;
use ingot_ssa::{Passing, Ty};
use ingot_types::{Basic, ChanDir, Field, Kind, Member, Package, Type, TypeDecl, TypeRole};

use crate::spelling::reflect_string;
use crate::*;

fn package() -> Package {
    Package::new("example.com/p.v2".into(), "p".into())
}

fn record(package: Package, fields: &[(&str, Type)]) -> Type {
    let field = |&(name, ty): &(&str, Type)| Field {
        member: Member::new(name.into(), package),
        ty,
        embedded: false,
        tag: Box::new([]),
    };
    Type::new(Kind::Struct(fields.iter().map(field).collect()))
}

fn define(package: Package, name: &str, role: TypeRole, underlying: Type) -> Type {
    let decl = TypeDecl::new(package, name.into(), Pos::generated(), role);
    decl.define(underlying);
    decl.settle(true);
    decl.ty()
}

#[test]
fn link_strings_tell_apart_what_reflection_does_not() {
    let p = package();
    let local = define(p, "L", TypeRole::Local { number: 3, inherited: 0 }, Basic::Int.ty());
    let channel = Type::new(Kind::Chan(ChanDir::Both, Type::new(Kind::Chan(ChanDir::Receive, local))));
    let ty = record(p, &[("x", channel), ("F", Type::func(&[Type::any().slice_of()], &[Type::error()], true))]);
    assert_eq!(reflect_string(ty), "struct { x chan (<-chan p.L); F func(...interface {}) error }");
    assert_eq!(
        link_string(ty),
        "struct { example.com/p%2ev2.x chan (<-chan example.com/p%2ev2.L·3); F func(...interface {}) error }"
    );
}

#[test]
fn exponential_types_have_short_distinct_names() {
    let p = package();
    let double = |leaf: Type| (0..200).fold(leaf, |ty, _| record(p, &[("A", ty.pointer_to()), ("B", ty.pointer_to())]));
    let (first, second) = (link_string(double(Basic::Int.ty())), link_string(double(Basic::Uint.ty())));
    assert!(first.len() <= 1 << 15);
    assert_ne!(first, second);
}

#[test]
fn padding_and_blank_fields_are_not_plain_memory() {
    let (p, byte, int) = (package(), Basic::Uint8.ty(), Basic::Int.ty());
    assert_eq!(comparison(record(p, &[("a", int), ("b", int.pointer_to())])), Comparison::Memory);
    assert_eq!(comparison(record(p, &[("a", byte), ("b", int)])), Comparison::Composite);
    assert_eq!(comparison(record(p, &[("_", int)])), Comparison::Composite);
    assert_eq!(comparison(record(p, &[("a", Basic::String.ty().array_of(1))])), Comparison::String);
    assert_eq!(comparison(int.slice_of().array_of(0)), Comparison::None);
}

#[test]
fn arrays_of_several_elements_stay_out_of_registers() {
    let (symbols, int) = (Symbols::new(Release::NEWEST, Default::default()), Basic::Int.ty());
    let passing = |ty| symbols.param(ty).passing;
    assert!(matches!(passing(int.array_of(1)), Passing::Parts { stack_only: false, .. }));
    assert!(matches!(passing(int.array_of(8)), Passing::Parts { stack_only: true, .. }));
    assert!(matches!(passing(int.array_of(9)), Passing::Memory(_)));
    assert_eq!(parts(int.array_of(0).array_of(1 << 40)), Some(&[][..]));
}

#[test]
fn layouts_skip_the_type_word_of_an_interface() {
    let (p, symbols) = (package(), Symbols::new(Release::NEWEST, Default::default()));
    let ty = record(p, &[("a", Basic::Int.ty()), ("b", Type::any().array_of(2)), ("c", Basic::String.ty())]);
    let mut offsets = Vec::new();
    symbols.layout(ty).each_pointer(0, &mut |offset| offsets.push(offset));
    assert_eq!(offsets, [16, 32, 40]);
    assert_eq!(symbols.closure_layout(&[Ty::I8, Ty::Ptr]).pointer_bytes(), 24);
}

#[test]
fn the_mark_of_an_interface_method_points_at_its_entry() {
    let symbols = Symbols::new(Release::NEWEST, Default::default());
    let data = symbols.write_descriptor(Type::error());
    let entry = descriptor::interface_method_offset(Type::error(), 0);
    let signature = data.relocs.iter().find(|reloc| reloc.offset == entry + 4).unwrap();
    assert_eq!((signature.kind, &*signature.target.to_string()), (RelocKind::Offset, "type:func() string"));
    assert_eq!(data.size, 104);
    assert!(!data.flags.contains(Flags::TYPE_LINK));
}
