//! All that the compiler knows of the runtime's functions: their names and signatures, what they do with pointers, and
//! what else sets them apart.

use std::sync::OnceLock;

use ingot_base::{Name, PerSession};
use ingot_ssa::{Abi, Args, Aux, Builder, Op, Param, Sig, Signature, Sym, Symbol, SymbolKind, Ty, ValueId};
use rustc_hash::FxHashMap;

use crate::escape::{Leaks, Summary};

/// What a parameter or result looks like to the calling convention.
#[derive(Clone, Copy)]
enum Shape {
    Bool,
    U8,
    U16,
    U32,
    U64,
    /// A word.
    Int,
    F32,
    F64,
    C64,
    C128,
    Ptr,
    /// A descriptor or an itab.
    Type,
    Str,
    Slice,
    Iface,
}

impl Shape {
    fn fields(self) -> &'static [Ty] {
        let is_narrow = Ty::word() == Ty::I32;
        match self {
            Shape::Int if is_narrow => &[Ty::I32],
            Shape::Str if is_narrow => &[Ty::Ptr, Ty::I32],
            Shape::Slice if is_narrow => &[Ty::Ptr, Ty::I32, Ty::I32],
            Shape::Bool => &[Ty::Bool],
            Shape::U8 => &[Ty::I8],
            Shape::U16 => &[Ty::I16],
            Shape::U32 => &[Ty::I32],
            Shape::U64 | Shape::Int => &[Ty::I64],
            Shape::F32 => &[Ty::F32],
            Shape::F64 => &[Ty::F64],
            Shape::C64 => &[Ty::F32, Ty::F32],
            Shape::C128 => &[Ty::F64, Ty::F64],
            Shape::Ptr => &[Ty::Ptr],
            Shape::Type => &[Ty::RawPtr],
            Shape::Str => &[Ty::Ptr, Ty::I64],
            Shape::Slice => &[Ty::Ptr, Ty::I64, Ty::I64],
            Shape::Iface => &[Ty::RawPtr, Ty::Ptr],
        }
    }
}

/// What becomes of the pointer in a parameter. With none stated, it is only used during the call.
#[derive(Clone, Copy)]
enum Fate {
    Escapes,
    /// The pointers stored behind it escape.
    ContentsEscape,
    /// It may be the first result.
    Returned,
    /// It is only read through.
    Read,
}

/// What sets a function apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nature {
    Ordinary,
    /// It reports a check that has failed.
    Panics,
    /// It ends the process.
    Throws,
    /// It gives a new object in which every pointer is nil.
    Allocates,
    /// It calls its argument on the system stack.
    SwitchesStack,
    /// Its source hides what it keeps even from its direct callers, so every pointer that it gets escapes.
    HidesPointers,
}

struct Row {
    package: &'static str,
    name: &'static str,
    nature: Nature,
    params: &'static [(Shape, Option<Fate>)],
    results: &'static [Shape],
}

macro_rules! runtime_functions {
    (@fate) => { None };
    (@fate $fate:ident) => { Some(Fate::$fate) };
    (@package) => { "runtime" };
    (@package $package:literal) => { $package };
    (@nature) => { Nature::Ordinary };
    (@nature $nature:ident) => { Nature::$nature };
    ($(
        $variant:ident = $name:literal $(in $package:literal)? ($($param:ident $($fate:ident)?),*)
            $(-> ($($result:ident),*))? $([$nature:ident])?;
    )*) => {
        /// A function of package `runtime`, or of one below it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Runtime { $($variant),* }

        const ROWS: &[Row] = &[$(Row {
            package: runtime_functions!(@package $($package)?),
            name: $name,
            nature: runtime_functions!(@nature $($nature)?),
            params: &[$((Shape::$param, runtime_functions!(@fate $($fate)?))),*],
            results: &[$($(Shape::$result),*)?],
        }),*];
    };
}

runtime_functions! {
    NewObject = "newobject" (Type) -> (Ptr) [Allocates];
    MallocGc = "mallocgc" (Int, Type, Bool) -> (Ptr);
    SetFinalizer = "SetFinalizer" (Iface, Iface) [HidesPointers];
    SystemStack = "systemstack" (Ptr) [SwitchesStack];
    Throw = "throw" (Str) [Throws];
    Rand = "rand" () -> (U64);

    Panic = "gopanic" (Iface Escapes);
    Recover = "gorecover" () -> (Iface);
    PanicDivide = "panicdivide" () [Panics];
    PanicOverflow = "panicoverflow" () [Panics];
    PanicShift = "panicshift" () [Panics];
    PanicMem = "panicmem" () [Panics];
    PanicWrap = "panicwrap" () [Panics];
    PanicMakeSliceLen = "panicmakeslicelen" () [Panics];
    PanicMakeSliceCap = "panicmakeslicecap" () [Panics];
    PanicUnsafeSliceLen = "panicunsafeslicelen" () [Panics];
    PanicUnsafeSliceNilPtr = "panicunsafeslicenilptr" () [Panics];
    PanicUnsafeStringLen = "panicunsafestringlen" () [Panics];
    PanicUnsafeStringNilPtr = "panicunsafestringnilptr" () [Panics];
    // For an index of two words. Its kin for the other checks have the same signature.
    PanicWideIndex = "goPanicExtendIndex" (Int, Int, Int) [Panics];
    PanicRangeState = "panicrangestate" (Int) [Panics];
    PanicDotTypeE = "panicdottypeE" (Type, Type, Type) [Panics];
    PanicDotTypeI = "panicdottypeI" (Type, Type, Type) [Panics];
    PanicNilDotType = "panicnildottype" (Type) [Panics];

    NewProc = "newproc" (Ptr Escapes);
    DeferProc = "deferproc" (Ptr Escapes);
    DeferProcStack = "deferprocStack" (Ptr);
    DeferProcAt = "deferprocat" (Ptr Escapes, Iface);
    DeferRangeFunc = "deferrangefunc" () -> (Iface);
    DeferReturn = "deferreturn" ();

    PrintLock = "printlock" ();
    PrintUnlock = "printunlock" ();
    PrintBool = "printbool" (Bool);
    PrintInt = "printint" (U64);
    PrintUint = "printuint" (U64);
    PrintHex = "printhex" (U64);
    PrintUintptr = "printuintptr" (Int);
    PrintFloat32 = "printfloat32" (F32);
    PrintFloat64 = "printfloat64" (F64);
    PrintComplex64 = "printcomplex64" (C64);
    PrintComplex128 = "printcomplex128" (C128);
    PrintString = "printstring" (Str);
    PrintQuoted = "printquoted" (Str);
    PrintPointer = "printpointer" (Ptr);
    PrintIface = "printiface" (Iface);
    PrintEface = "printeface" (Iface);
    PrintSlice = "printslice" (Slice);
    PrintNewline = "printnl" ();
    PrintSpace = "printsp" ();

    // Concatenation returns its only non-empty operand just when that is off the stack or there is a buffer, that is,
    // when the result stays in the frame. Escape analysis gives no buffer to a result that leaves its loop.
    ConcatString2 = "concatstring2" (Ptr Returned, Str, Str) -> (Str);
    ConcatString3 = "concatstring3" (Ptr Returned, Str, Str, Str) -> (Str);
    ConcatString4 = "concatstring4" (Ptr Returned, Str, Str, Str, Str) -> (Str);
    ConcatString5 = "concatstring5" (Ptr Returned, Str, Str, Str, Str, Str) -> (Str);
    ConcatStrings = "concatstrings" (Ptr Returned, Slice) -> (Str);
    ConcatBytes = "concatbytes" (Ptr Returned, Slice) -> (Slice);
    CompareStrings = "cmpstring" (Str Read, Str Read) -> (Int);
    IntToString = "intstring" (Ptr Returned, U64) -> (Str);
    BytesToString = "slicebytetostring" (Ptr Returned, Ptr, Int) -> (Str);
    RunesToString = "slicerunetostring" (Ptr Returned, Slice) -> (Str);
    StringToBytes = "stringtoslicebyte" (Ptr Returned, Str) -> (Slice);
    StringToRunes = "stringtoslicerune" (Ptr Returned, Str) -> (Slice);
    DecodeRune = "decoderune" (Str Read, Int) -> (U32, Int);
    CountRunes = "countrunes" (Str) -> (Int);

    Conv16 = "convT16" (U16) -> (Ptr);
    Conv32 = "convT32" (U32) -> (Ptr);
    Conv64 = "convT64" (U64) -> (Ptr);
    ConvString = "convTstring" (Str Escapes) -> (Ptr);
    ConvSlice = "convTslice" (Slice Escapes) -> (Ptr);
    AssertE2I = "assertE2I" (Type, Type) -> (Type);
    AssertE2I2 = "assertE2I2" (Type, Type) -> (Type);
    TypeAssert = "typeAssert" (Ptr, Type) -> (Type);
    InterfaceSwitch = "interfaceSwitch" (Ptr, Type) -> (Int, Type);
    IfaceEqual = "ifaceeq" (Type, Ptr, Ptr) -> (Bool);
    EfaceEqual = "efaceeq" (Type, Ptr, Ptr) -> (Bool);

    MakeMap = "makemap" (Type, Int, Ptr Returned) -> (Ptr);
    MakeMapSmall = "makemap_small" () -> (Ptr);
    MapAccess1 = "mapaccess1" (Type, Ptr, Ptr) -> (Ptr);
    MapAccess1Fast32 = "mapaccess1_fast32" (Type, Ptr, U32) -> (Ptr);
    MapAccess1Fast64 = "mapaccess1_fast64" (Type, Ptr, U64) -> (Ptr);
    MapAccess1FastStr = "mapaccess1_faststr" (Type, Ptr, Str) -> (Ptr);
    MapAccess1Fat = "mapaccess1_fat" (Type, Ptr, Ptr, Ptr) -> (Ptr);
    MapAccess2 = "mapaccess2" (Type, Ptr, Ptr) -> (Ptr, Bool);
    MapAccess2Fast32 = "mapaccess2_fast32" (Type, Ptr, U32) -> (Ptr, Bool);
    MapAccess2Fast64 = "mapaccess2_fast64" (Type, Ptr, U64) -> (Ptr, Bool);
    MapAccess2FastStr = "mapaccess2_faststr" (Type, Ptr, Str) -> (Ptr, Bool);
    MapAccess2Fat = "mapaccess2_fat" (Type, Ptr, Ptr, Ptr) -> (Ptr, Bool);
    MapAssign = "mapassign" (Type, Ptr, Ptr ContentsEscape) -> (Ptr);
    MapAssignFast32 = "mapassign_fast32" (Type, Ptr, U32) -> (Ptr);
    MapAssignFast32Ptr = "mapassign_fast32ptr" (Type, Ptr, Ptr Escapes) -> (Ptr);
    MapAssignFast64 = "mapassign_fast64" (Type, Ptr, U64) -> (Ptr);
    MapAssignFast64Ptr = "mapassign_fast64ptr" (Type, Ptr, Ptr Escapes) -> (Ptr);
    MapAssignFastStr = "mapassign_faststr" (Type, Ptr, Str Escapes) -> (Ptr);
    MapDelete = "mapdelete" (Type, Ptr, Ptr);
    MapDeleteFast32 = "mapdelete_fast32" (Type, Ptr, U32);
    MapDeleteFast64 = "mapdelete_fast64" (Type, Ptr, U64);
    MapDeleteFastStr = "mapdelete_faststr" (Type, Ptr, Str);
    MapClear = "mapclear" (Type, Ptr);
    MapIterStart = "mapIterStart" (Type, Ptr, Ptr);
    MapIterNext = "mapIterNext" (Ptr);

    MakeChan = "makechan" (Type, Int) -> (Ptr);
    ChanSend = "chansend1" (Ptr, Ptr ContentsEscape);
    ChanRecv1 = "chanrecv1" (Ptr, Ptr);
    ChanRecv2 = "chanrecv2" (Ptr, Ptr) -> (Bool);
    CloseChan = "closechan" (Ptr);
    ChanLen = "chanlen" (Ptr) -> (Int);
    ChanCap = "chancap" (Ptr) -> (Int);
    SelectSend = "selectnbsend" (Ptr, Ptr ContentsEscape) -> (Bool);
    SelectRecv = "selectnbrecv" (Ptr, Ptr) -> (Bool, Bool);
    // The caller marks the pointers in each value that a case sends with `Escape`.
    SelectGo = "selectgo" (Ptr, Ptr, Ptr, Int, Int, Bool) -> (Int, Bool);
    Block = "block" ();

    MakeSlice = "makeslice" (Type, Int, Int) -> (Ptr);
    GrowSlice = "growslice" (Ptr ContentsEscape, Int, Int, Int, Type) -> (Slice);
    MoveSlice = "moveSlice" (Type, Ptr ContentsEscape, Int, Int) -> (Ptr, Int, Int);
    MovePlainSlice = "moveSliceNoScan" (Int, Ptr, Int, Int) -> (Ptr, Int, Int);
    TypedMove = "typedmemmove" (Type, Ptr, Ptr ContentsEscape);
    TypedMoveInMaps = "typedmemmove" in "internal/runtime/maps" (Type, Ptr, Ptr ContentsEscape);
    TypedClear = "typedmemclr" (Type, Ptr);
    TypedSliceCopy = "typedslicecopy" (Type, Ptr, Int, Ptr ContentsEscape, Int) -> (Int);
    BarrierMove = "wbMove" (Type, Ptr, Ptr);
    BarrierZero = "wbZero" (Type, Ptr);
    // Only for memory without pointers.
    MemMove = "memmove" (Ptr, Ptr Read, Int);
    ClearNoPointers = "memclrNoHeapPointers" (Ptr, Int);
    ClearPointers = "memclrHasPointers" (Ptr, Int);

    CheckConversion = "checkptrAlignment" (Ptr, Type, Int);
    CheckArithmetic = "checkptrArithmetic" (Ptr, Slice);
    CheckUnsafeSlice = "unsafeslicecheckptr" (Type, Ptr, U64);
    CheckUnsafeString = "unsafestringcheckptr" (Ptr, U64);
    RaceEnter = "racefuncenter" (Int);
    RaceExit = "racefuncexit" ();
    RaceRead = "raceread" (Ptr);
    RaceWrite = "racewrite" (Ptr);
    RaceReadRange = "racereadrange" (Ptr, Int);
    RaceWriteRange = "racewriterange" (Ptr, Int);

    MemEqual = "memequal" (Ptr Read, Ptr Read, Int) -> (Bool);
    // These two find the size in their closure, after the code.
    MemEqualOfClosure = "memequal_varlen" (Ptr, Ptr) -> (Bool);
    MemHashOfClosure = "memhash_varlen" (Ptr, Int) -> (Int);
    MemHash = "memhash" (Ptr, Int, Int) -> (Int);
    MemHashByAes = "memHashAES" in "internal/runtime/maps" (Ptr, Int, Int) -> (Int);
    Complex128Div = "complex128div" (C128, C128) -> (C128);
    // Only where a word has 32 bits.
    Int64Div = "int64div" (U64, U64) -> (U64);
    Int64Mod = "int64mod" (U64, U64) -> (U64);
    Uint64Div = "uint64div" (U64, U64) -> (U64);
    Uint64Mod = "uint64mod" (U64, U64) -> (U64);
    Int64ToFloat32 = "int64tofloat32" (U64) -> (F32);
    Int64ToFloat64 = "int64tofloat64" (U64) -> (F64);
    Uint64ToFloat32 = "uint64tofloat32" (U64) -> (F32);
    Uint64ToFloat64 = "uint64tofloat64" (U64) -> (F64);
    Float64ToInt64 = "float64toint64" (F64) -> (U64);
    Float64ToUint64 = "float64touint64" (F64) -> (U64);

    // These are in assembly, where nothing can see that they only read.
    CompareBytes = "Compare" in "internal/bytealg" (Slice Read, Slice Read) -> (Int);
    CountInBytes = "Count" in "internal/bytealg" (Slice Read, U8) -> (Int);
    CountInString = "CountString" in "internal/bytealg" (Str Read, U8) -> (Int);
    IndexInBytes = "Index" in "internal/bytealg" (Slice Read, Slice Read) -> (Int);
    IndexInString = "IndexString" in "internal/bytealg" (Str Read, Str Read) -> (Int);
    IndexByteInBytes = "IndexByte" in "internal/bytealg" (Slice Read, U8) -> (Int);
    IndexByteInString = "IndexByteString" in "internal/bytealg" (Str Read, U8) -> (Int);
}

impl Runtime {
    pub fn sym(self) -> Sym {
        self.callee().0
    }

    pub fn sig(self) -> Sig {
        self.callee().1
    }

    /// Calls it with the SSA values of all its parameters, and gives those of its results.
    pub fn call(self, builder: &mut Builder, args: &[ValueId]) -> Args {
        builder.call_op(Op::RuntimeCall, 0, self.aux(), args)
    }

    pub fn aux(self) -> Aux {
        let (sym, sig) = self.callee();
        Aux::Call(sym, sig)
    }

    /// The function that does an op on a processor which lacks it.
    pub fn standing_for(op: Op) -> Option<Runtime> {
        Some(match op {
            Op::Div64 => Runtime::Int64Div,
            Op::Mod64 => Runtime::Int64Mod,
            Op::Div64u => Runtime::Uint64Div,
            Op::Mod64u => Runtime::Uint64Mod,
            Op::Cvt64to32F => Runtime::Int64ToFloat32,
            Op::Cvt64to64F => Runtime::Int64ToFloat64,
            Op::Cvt64Uto32F => Runtime::Uint64ToFloat32,
            Op::Cvt64Uto64F => Runtime::Uint64ToFloat64,
            Op::Cvt64Fto64 => Runtime::Float64ToInt64,
            Op::Cvt64Fto64U => Runtime::Float64ToUint64,
            _ => return None,
        })
    }

    /// The function of a call that asserts a type to one interface, or to the first of several that fits.
    pub(crate) fn assertion(callee: Aux) -> Option<Runtime> {
        [Runtime::TypeAssert, Runtime::InterfaceSwitch].into_iter().find(|function| function.aux() == callee)
    }

    fn callee(self) -> (Sym, Sig) {
        static CALLEES: PerSession<[OnceLock<(Sym, Sig)>; ROWS.len()]> =
            PerSession::new(|| [const { OnceLock::new() }; ROWS.len()]);
        *CALLEES[self as usize].get_or_init(|| {
            let row = &ROWS[self as usize];
            let params = row.params.iter().map(|(shape, _)| Param::record(shape.fields())).collect();
            let results = row.results.iter().map(|shape| Param::record(shape.fields())).collect();
            let sym = Symbol::declared(row.package.into(), row.name, Abi::Registers).intern();
            (sym, Sig::new(Signature { abi: Abi::Registers, params, results }))
        })
    }

    pub fn nature_of(callee: Sym) -> Nature {
        Runtime::known(callee).map_or(Nature::Ordinary, |(nature, _)| *nature)
    }

    /// What a function of the table does with its pointers. Its source would not tell: it hides them in `unsafe`.
    pub(crate) fn summary(callee: Sym) -> Option<&'static Summary> {
        Runtime::known(callee).map(|(_, summary)| summary)
    }

    /// Under either ABI.
    fn known(callee: Sym) -> Option<&'static (Nature, Summary)> {
        static KNOWN: PerSession<FxHashMap<(Name, Name), (Nature, Summary)>> = PerSession::new(|| {
            ROWS.iter().map(|row| ((row.package.into(), row.name.into()), (row.nature, summarise(row)))).collect()
        });
        KNOWN.get(&(callee.package?, callee.name)).filter(|_| callee.kind == SymbolKind::Declared)
    }
}

fn summarise(row: &Row) -> Summary {
    let leaks = |fate| match fate {
        None | Some(Fate::Read) => Leaks::default(),
        Some(Fate::Escapes) => Leaks::to_heap(0),
        Some(Fate::ContentsEscape) => Leaks::to_heap(1),
        Some(Fate::Returned) => Leaks::to_result(0, 0),
    };
    let fates = || row.params.iter().flat_map(|&(shape, fate)| shape.fields().iter().map(move |_| fate));
    let read = fates().enumerate().filter(|(_, fate)| matches!(fate, Some(Fate::Read)));
    Summary { read_only: read.map(|(index, _)| 1 << index).sum(), ..Summary::of_params(fates().map(leaks).collect()) }
}
