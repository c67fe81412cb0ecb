//! Rules whose two sides give the same value, and which are wrong all the same. Each is beside its nearest right one.

use ingot_prove::Dialect;

use crate::verdicts::check;

#[test]
fn memory_is_used_only_while_it_is_live() {
    let rules = "
        (Store [4] p x (Store [4] p _ mem)) => (Store [4] p x mem) // refuted
        (Store [4] p x s:(Store [4] p _ mem)) && s.Uses == 1 => (Store [4] p x mem) // proved
        (Store [1] p x (Store [1] p y s:(Store [1] p _ mem))) && s.Uses == 1 => (Store [1] p x mem) // refuted
        (Store [1] p (Load p mem) s:(Store [1] p _ mem)) => mem // refuted
        (Load <t> (OffPtr [8] p) s:(Store p _ mem)) && s.Uses == 1 => (Load (OffPtr <p.Type> [8] p) mem) // refuted
        (Load <t> p mem) => (Load p (Store [1] p (Load <typ.UInt8> p mem) mem)) // invalid
        (Load <t> p (AtomicOr8 _ (Const8 [0]) (Store p x _))) && t == x.Type => x // refuted
        (Neg8 (Neg8 l:(Load p mem))) => l // proved
        (Neg8 (Neg8 l:(Load p mem))) && l.Uses == 1 => (Load p mem) // refuted";
    check("generic", Dialect::Ingot, rules);
    let rules = "
        (MOVBreg l:(MOVBUloadidx p i mem)) && l.Uses == 1 => (MOVBloadidx p i mem) // refuted
        (MOVBreg l:(MOVBUloadidx p i mem)) && canMergeLoad(v, l) => (MOVBloadidx p i mem) // proved
        (MOVBreg (MOVBUloadidx p i mem)) => (MOVBloadidx p i mem) // proved
        (ADD (MOVDloadidx p i mem) x) => (ADD x (MOVDloadidx i p mem)) // refuted
        (MOVBreg (MOVBUreg l:(MOVBUloadidx p i mem))) && canMergeLoad(v, l) => (MOVBloadidx p i mem) // refuted
        (Move [2] p q mem) => (MOVBstore p (MOVBUload q (MOVBstore [1] p (MOVBUload [1] q mem) mem)) mem) // invalid";
    check("arm64", Dialect::Ingot, rules);
    let rules = "
        (MOVBQZX l:(MOVLload [o] {s} p mem)) && l.Uses == 1 && clobber(l) => @l.Block (MOVBload [o] {s} p mem) // proved
        (MOVBQZX l:(MOVLload [o] {s} p mem)) && l.Uses == 1 && clobber(l) => (MOVBload [o] {s} p mem) // refuted
        (MOVBQZX l:(MOVLload [o] {s} p mem)) && clobber(l) => @l.Block (MOVBload [o] {s} p mem) // refuted
        (ADDQ x l:(MOVQload [o] {s} p mem)) && l.Uses == 1 => @l.Block (ADDQload [o] {s} x p mem) // refuted
        (PrefetchCache ...) => (PrefetchNTA ...) // invalid";
    check("amd64", Dialect::Go, rules);
}

#[test]
fn no_access_is_added_or_split() {
    let rules = "
        (MOVWload [0] {s} p mem) => (MOVWQZX (MOVLload {s} p mem)) // refuted
        (MOVQload [0] {s} p mem) => (ANDQ (MOVQload {s} p mem) (MOVQload {s} p mem)) // refuted
        (MOVWstore [0] {s} p x mem) => (MOVBstore [1] {s} p (SHRLconst [8] x) (MOVBstore {s} p x mem)) // refuted
        (MOVBstore [0] {s} p x mem) => (MOVBstore {s} p x (ORLconstmodify {s} p mem)) // refuted
        (Zero [8] {t} p mem) => (MOVLstoreconst [4] p (MOVLstoreconst p mem)) // refuted
        (Zero [8] {t} p mem) && !t.HasPointers() => (MOVLstoreconst [4] p (MOVLstoreconst p mem)) // proved
        (Move [16] p q mem) => (LoweredMove [16] p q mem) // proved";
    check("amd64", Dialect::Ingot, rules);
}

#[test]
fn an_effect_stays_what_it_is() {
    let rules = "
        (AtomicStore32 p x mem) => (STLRW p x mem) // proved
        (AtomicStore32 p x mem) => (MOVWstore p x mem) // invalid
        (AtomicStore32 p x mem) => (STLR p x mem) // refuted
        (AtomicLoad32 p mem) => mem // invalid
        (AtomicLoad32 p mem) => (LDAR p mem) // refuted
        (AtomicLoad32 p mem) => (LoweredAtomicAdd32 p (MOVDconst [0]) mem) // refuted
        (AtomicExchange8 p x mem) => (STLRB p x mem) // invalid
        (AtomicOr8 p (MOVDconst [0]) mem) => mem // invalid
        (AtomicCompareAndSwap32 p x y mem) => (LoweredAtomicCas32 p y x mem) // refuted
        (MOVBstore [0] {s} p x mem) && s == nil => (STLRB p x mem) // invalid
        (PrefetchCache ...) => (PRFMkeep ...) // structural
        (PrefetchCache ...) => (PRFMstream ...) // invalid
        (PrefetchCache p mem) => (PRFMkeep (NEG p) mem) // refuted
        (PubBarrier mem) => mem // invalid
        (PubBarrier b:(UnsafeEnd mem)) && b.Uses == 1 => (DMBstores mem) // refuted
        (UnsafeBegin ...) => (UnsafeEnd ...) // invalid
        (WB [n] mem) => (WB [n+1] mem) // refuted
        (BoundsCheck [k] x y mem) => (BoundsCheck [k^16] x y mem) // refuted
        (NilCheck p mem) => (BoundsCheck (MOVDconst [0]) p mem) // refuted
        (BoundsCheck [k] (NEG (NEG x)) y mem) => (BoundsCheck [k] x y mem) // proved";
    check("arm64", Dialect::Ingot, rules);
}

#[test]
fn an_instruction_needs_its_feature_and_its_base() {
    let rules = "
        (SHLQ x n) && level >= 2 => (SHLXQ x n) // refuted
        (SHLQ x n) && level > 2 => (SHLXQ x n) // proved
        (TZCNTQ (NEGQ x)) => (TZCNTQ x) // proved
        (POPCNTQ (ANDQ x (NOTQ y))) => (POPCNTQ (ANDNQ x y)) // refuted
        (LocalAddr {s}) => (LEAQ {s} (SB)) // refuted
        (CMPQ (SP) x) => (CMPQ (MOVQconst [0]) x) // refuted
        (ADDQ (LEAQ [o] {s} p) i) => (LEAQ1 [o] {s} p i) // refuted
        (ADDQ (LEAQ [o] {s} p:(SP)) i) => (LEAQ1 [o] {s} p i) // proved
        (MOVBQZX (SETB f)) => (Select0 (ADCQconst [0] (MOVQconst [0]) f)) // refuted";
    check("amd64", Dialect::Ingot, rules);
    let rules = "
        (Ctz64 x) => (PopCount64 (And64 (Com64 x) (Add64 x (Const64 [-1])))) // refuted
        (NeqPtr (Addr {a}) (Addr {b})) && a != b => (ConstBool [true]) // refuted";
    check("generic", Dialect::Ingot, rules);
}

#[test]
fn types_are_kept() {
    let rules = "
        (Trunc32to8 (Neg32 x)) => (Neg8 x) // invalid
        (F32AsI32 x) => x // invalid
        (CvtBoolToUint8 x) => x // invalid
        (I32AsF32 (Const32 [c])) => (Const32F [from_bits(c)]) // refuted
        (Neg8 (Com8 x)) => (Add8 x (Const8 <typ.UInt64> [1])) // invalid
        (Convert x _) => x // refuted
        (AtomicLoadPtr p mem) => (AtomicLoad64 p mem) // refuted
        (OffPtr [0] p) => p // refuted
        (Load <t> p (Store p x _)) && t.Size() == x.Type.Size() => x // refuted
        (Zero [8] p mem) => (Store [8] p (Const64 [0]) mem) // refuted
        (Move [8] p q mem) => (Store [8] p (Load <typ.Ptr> q mem) mem) // refuted
        (Move [8] {t} p q mem) && t.HasPointers() => (Store [8] p (Load <typ.RawPtr> q mem) mem) // refuted
        (Move [n] p q mem) => (Move [n] p q mem) // invalid
        (OffPtr <t> [c] (AddPtr p i)) => (AddPtr (OffPtr <t> [c] p) i) // refuted";
    check("generic", Dialect::Ingot, rules);
    let rules = "
        (MOVQf2i x) => x // refuted
        (Store [4] p x mem) => (MOVLstore p x mem) // refuted
        (Load <t> p mem) && t.Size() == 8 => (MOVQload p mem) // refuted
        (AddPtr p i) => (ADDQ <typ.UInt64> p i) // refuted
        (Store p x mem) && x.Type.Size() == 4 && !x.Type.IsFloat() => (MOVLstore p x mem) // refuted";
    check("amd64", Dialect::Ingot, rules);
    let rules = "
        (NEG (SUB x y)) => (ADD y (NEG <typ.UInt32> x)) // refuted
        (NEG (SUB x y)) => (ADD y (NEG <typ.Float64> x)) // invalid
        (Load <t> p mem) && t.Size() == 8 => (MOVDload p mem) // refuted
        (Load <t> p mem) && is64BitInt(t) => (MOVDload p mem) // proved
        (Store {t} p x mem) && t.Size() == 4 => (FMOVSstore p x mem) // refuted
        (Store {t} p x mem) && t.Size() == 4 && t.IsFloat() => (FMOVSstore p x mem) // proved
        (NEG (SUB x y)) => (ADD y (NEG <v.Type> x)) // proved";
    check("arm64", Dialect::Go, rules);
    check("generic", Dialect::Go, "(Zero [8] p mem) => (Store {typ.UInt64} p (Const64 [0]) mem) // refuted");
}

#[test]
fn a_promise_may_be_broken_where_it_does_not_count() {
    let rules = "
        (CondSelect (Rsh8Ux64 [true] x n) _ (Less64U n (Const64 [8]))) => (Rsh8Ux64 x n) // refuted
        (AndB (Less64U n (Const64 [8])) e:(Eq8 (Lsh8x64 [true] x n) y)) => e // refuted
        (CondSelect s:(Lsh8x64 [true] _ n) (Const8 [0]) (Less64U n (Const64 [8]))) => s // refuted
        (Lsh8x64 x n) => (CondSelect (Lsh8x64 [true] x n) (Const8 [0]) (Less64U n (Const64 [8]))) // proved
        (Rsh8Ux64 [true] x n) => (Div8u x (Lsh8x64 (Const8 [1]) n)) // refuted
        (Lsh8x64 [true] x n) => (Lsh8x64 x (And64 n (Const64 [7]))) // proved";
    check("generic", Dialect::Ingot, rules);
}

#[test]
fn a_rule_has_one_reading() {
    let rules = "
        (Add8 x (Const8 [Opposite])) => x // refuted
        r:(Neg8 _) => (And8 r r) // invalid
        (Neg8 x) => x:(Neg8 x) // invalid
        (Neg8 x) && require(false) => x // invalid
        (Const8 [c]) => (Const8 [(require(c == 0); 0)]) // invalid
        (Neg8 ...) => (Neg8 <typ.UInt8> ...) // invalid
        (Neg8 x) => @x.Block (Neg8 x) // invalid
        (Add8 x x) => (Add8 y y:(Copy <typ.UInt8> x)) // invalid
        (If (Not c) same same) => (If c same same) // invalid";
    check("generic", Dialect::Ingot, rules);
}
