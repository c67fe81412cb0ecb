//! The functions that compare and hash structs and arrays which are not plain memory.

use ingot_data::{Comparison, Routine, Symbols, comparison, parts};
use ingot_runtime::{MAX_INLINE_COMPARED_WORDS, Runtime};
use ingot_ssa::{Attrs, BlockId, Builder, Func, Likely, Op, Part, Sig, Sym, Ty, ValueId, word_size};
use ingot_types::{Basic, Kind, Type};

/// Plain memory of more scalars than this is compared by a call.
const MAX_INLINE_SCALARS: usize = 6;

/// A stretch of a value that is treated in one way.
struct Piece {
    offset: u64,
    size: u64,
    comparison: Comparison,
    /// The first field's, if the piece is several fields of plain memory.
    ty: Type,
    /// With offsets from the piece's start; `None` if there are many.
    scalars: Option<Vec<Part>>,
    has_pointers: bool,
}

impl Piece {
    fn whole(ty: Type, offset: u64) -> Piece {
        let scalars = parts(ty).map(<[Part]>::to_vec);
        Piece { offset, size: ty.size(), comparison: comparison(ty), ty, scalars, has_pointers: ty.has_pointers() }
    }

    /// Takes `next` in if both are plain memory with no gap between them.
    fn absorb(&mut self, next: &Piece) -> bool {
        let both_plain = self.comparison == Comparison::Memory && next.comparison == Comparison::Memory;
        if !both_plain || self.offset + self.size != next.offset {
            return false;
        }
        self.scalars = self.scalars.take().zip(next.scalars.as_ref()).map(|(mut scalars, more)| {
            scalars.extend(more.iter().map(|part| Part { offset: part.offset + self.size as u32, ..*part }));
            scalars
        });
        self.size += next.size;
        self.has_pointers |= next.has_pointers;
        true
    }
}

/// Emits `visit` for each piece of a value, in the order in which the language compares them. It gets the addresses of
/// the piece in the values that `bases` point to.
fn each_piece<const N: usize>(
    builder: &mut Builder,
    ty: Type,
    bases: [ValueId; N],
    mut visit: impl FnMut(&mut Builder, &Piece, [ValueId; N]),
) {
    if let Kind::Array(len, elem) = ty.shape() {
        if *len == 1 {
            return visit(builder, &Piece::whole(*elem, 0), bases);
        }
        let (cursor, head, done) = (builder.declare(Ty::word()), builder.open_block(), builder.block());
        builder.switch_to(head);
        let offset = builder.read(cursor);
        let addresses = bases.map(|base| builder.op(Op::AddPtr, Ty::Ptr, &[base, offset]));
        visit(builder, &Piece::whole(*elem, 0), addresses);
        let (step, end) = (builder.int(Ty::word(), elem.size() as i64), builder.int(Ty::word(), ty.size() as i64));
        let next = builder.op(Op::Add64.for_words(), Ty::word(), &[offset, step]);
        builder.assign(cursor, next);
        let more = builder.op(Op::Less64.for_words(), Ty::Bool, &[next, end]);
        builder.branch(more, head, done, Likely::First);
        return builder.switch_to(done);
    }
    let fields = ty.fields().iter().zip(ty.field_offsets());
    let fields = fields.filter(|(field, _)| !field.member.is_blank() && field.ty.size() != 0);
    let mut pieces: Vec<Piece> = fields.map(|(field, &offset)| Piece::whole(field.ty, offset)).collect();
    pieces.dedup_by(|next, previous| previous.absorb(next));
    for piece in &pieces {
        let addresses = bases.map(|base| builder.offset(base, piece.offset as i64));
        visit(builder, piece, addresses);
    }
}

pub(super) fn equal(symbols: &Symbols, sym: Sym, ty: Type) -> Func {
    let mut builder = super::start(sym, symbols.equal_sig(), Attrs::empty());
    let (bases, differ) = ([builder.args()[0], builder.args()[1]], builder.block());
    let (mut postponed, is_loop) = (Vec::new(), matches!(ty.shape(), Kind::Array(..)));
    each_piece(&mut builder, ty, bases, |builder, piece, addresses| {
        let mut comparer = Comparer { builder, differ, addresses, postponed: &mut postponed };
        comparer.piece(symbols, piece);
        if is_loop {
            comparer.catch_up();
        }
    });
    Comparer { builder: &mut builder, differ, addresses: bases, postponed: &mut postponed }.catch_up();
    let yes = builder.int(Ty::Bool, 1);
    builder.ret(&[yes]);
    builder.switch_to(differ);
    let no = builder.int(Ty::Bool, 0);
    builder.ret(&[no]);
    builder.finish()
}

/// Emits code that goes on if two pieces are equal, and otherwise jumps to `differ`.
struct Comparer<'a> {
    builder: &'a mut Builder,
    differ: BlockId,
    addresses: [ValueId; 2],
    /// The addresses of strings of equal length, whose bytes are compared once all that is cheaper has been.
    postponed: &'a mut Vec<[ValueId; 2]>,
}

impl Comparer<'_> {
    fn piece(&mut self, symbols: &Symbols, piece: &Piece) {
        let [p, q] = self.addresses;
        let must_be_typed = piece.has_pointers && piece.size <= MAX_INLINE_COMPARED_WORDS * word_size();
        let few_scalars = piece.scalars.as_ref().filter(|scalars| scalars.len() <= MAX_INLINE_SCALARS || must_be_typed);
        // These may panic, but only if all before them is equal.
        if matches!(piece.comparison, Comparison::Interface | Comparison::EmptyInterface | Comparison::Composite) {
            self.catch_up();
        }
        let results = match (piece.comparison, few_scalars) {
            (Comparison::String, _) => {
                self.scalars(Ty::word(), word_size());
                return self.postponed.push(self.addresses);
            }
            (Comparison::Interface | Comparison::EmptyInterface, _) => {
                let (table, [x, y]) = (self.scalars(Ty::RawPtr, 0), self.load(Ty::Ptr, word_size()));
                let equal =
                    if piece.comparison == Comparison::Interface { Runtime::IfaceEqual } else { Runtime::EfaceEqual };
                equal.call(self.builder, &[table, x, y])
            }
            (Comparison::Composite, _) => self.builder.call(symbols.equal_func(piece.ty), symbols.equal_sig(), &[p, q]),
            (_, Some(scalars)) => return scalars.iter().for_each(|part| _ = self.scalars(part.ty, part.offset.into())),
            (_, None) => {
                let size = self.builder.int(Ty::word(), piece.size as i64);
                Runtime::MemEqual.call(self.builder, &[p, q, size])
            }
        };
        self.require(results[0]);
    }

    fn catch_up(&mut self) {
        for [p, q] in std::mem::take(self.postponed) {
            let args = [(Ty::Ptr, p, 0), (Ty::Ptr, q, 0), (Ty::word(), p, word_size() as i64)];
            let args = args.map(|(ty, address, offset)| self.builder.load(ty, address, offset));
            let equal = Runtime::MemEqual.call(self.builder, &args);
            self.require(equal[0]);
        }
    }

    fn load(&mut self, ty: Ty, offset: u64) -> [ValueId; 2] {
        self.addresses.map(|address| self.builder.load(ty, address, offset as i64))
    }

    /// Requires two scalars to be equal, and gives the first.
    fn scalars(&mut self, ty: Ty, offset: u64) -> ValueId {
        let op = match ty {
            Ty::Bool => Op::EqB,
            Ty::I8 => Op::Eq8,
            Ty::I16 => Op::Eq16,
            Ty::I32 => Op::Eq32,
            Ty::I64 => Op::Eq64,
            Ty::F32 => Op::Eq32F,
            Ty::F64 => Op::Eq64F,
            _ => Op::EqPtr,
        };
        let operands = self.load(ty, offset);
        let equal = self.builder.op(op, Ty::Bool, &operands);
        self.require(equal);
        operands[0]
    }

    fn require(&mut self, condition: ValueId) {
        let next = self.builder.block();
        self.builder.branch(condition, next, self.differ, Likely::Unknown);
        self.builder.switch_to(next);
    }
}

pub(super) fn hash(symbols: &Symbols, sym: Sym, ty: Type) -> Func {
    let word = Basic::Uintptr.ty();
    let sig: Sig = symbols.sig(Type::func(&[Basic::UnsafePointer.ty(), word], &[word], false));
    let mut builder = super::start(sym, sig, Attrs::empty());
    let (base, state) = (builder.args()[0], builder.declare(Ty::word()));
    builder.assign(state, builder.args()[1]);
    each_piece(&mut builder, ty, [base], |builder, piece, [address]| {
        let seed = builder.read(state);
        let results = match Routine::Hash.builtin(piece.comparison, piece.size) {
            Some(builtin) => builder.call(builtin, sig, &[address, seed]),
            None if piece.comparison == Comparison::Memory => {
                let size = builder.int(Ty::word(), piece.size as i64);
                Runtime::MemHash.call(builder, &[address, seed, size])
            }
            None => builder.call(symbols.routine(Routine::Hash, piece.ty), sig, &[address, seed]),
        };
        builder.assign(state, results[0]);
    });
    let result = builder.read(state);
    builder.ret(&[result]);
    builder.finish()
}
