//! Does ahead of time what the runtime's code does with a descriptor that is known.

use ingot_lower::Lowerer;
use ingot_object::go::{Data, RelocKind};
use ingot_runtime::Runtime;
use ingot_ssa::{Aux, Builder, Editor, Func, Op, Sym, Ty, ValueId, sign_extend, word_size};
use rustc_hash::FxHashMap;

/// Says whether anything changed.
pub(super) fn fold(func: &mut Func, lowerer: &Lowerer) -> bool {
    let mut folder = Folder { lowerer, contents: FxHashMap::default() };
    let mut changed = false;
    Editor::visit(func, |editor, id| {
        let outcome = match editor.func[id].op {
            Op::Load => folder.load(editor.func, id),
            Op::ClosureCall => folder.call_directly(editor, id),
            Op::StaticCall => folder.copy_key(editor, id),
            _ => None,
        };
        changed |= outcome.is_some();
        editor.keep(id);
    });
    changed
}

struct Folder<'a> {
    lowerer: &'a Lowerer<'a>,
    contents: FxHashMap<Sym, Option<Data>>,
}

impl Folder<'_> {
    /// The read-only data that `address` points into, and how far.
    fn data_at(&mut self, func: &Func, address: ValueId) -> Option<(&Data, u64)> {
        let address = &func[func.resolve(address)];
        match (address.op, address.aux) {
            (Op::Addr, Aux::Sym(sym)) => {
                Some((self.contents.entry(sym).or_insert_with(|| self.lowerer.read_only_data(sym)).as_ref()?, 0))
            }
            (Op::OffPtr, _) => {
                let (data, offset) = self.data_at(func, address.args[0])?;
                Some((data, offset.checked_add_signed(address.aux_int)?))
            }
            _ => None,
        }
    }

    fn load(&mut self, func: &mut Func, load: ValueId) -> Option<()> {
        let ((data, offset), ty) = (self.data_at(func, func[load].args[0])?, func[load].ty);
        let (op, number, aux) = match ty {
            Ty::Ptr | Ty::RawPtr => (Op::Addr, 0, Aux::Sym(address_in(data, offset)?)),
            Ty::I8 | Ty::I16 | Ty::I32 | Ty::I64 => {
                (Builder::constant_op(ty), sign_extend(number_in(data, offset, ty.size())?, ty), Aux::None)
            }
            _ => return None,
        };
        func[load].reset(op, &[]);
        (func[load].aux_int, func[load].aux) = (number, aux);
        Some(())
    }

    fn call_directly(&mut self, editor: &mut Editor, call: ValueId) -> Option<()> {
        let (record, 0) = self.data_at(editor.func, editor.func[call].args[0])? else { return None };
        let code = address_in(record, 0)?;
        let (op, aux, size) = match number_in(record, word_size(), word_size()) {
            _ if record.size == word_size() => (Op::StaticCall, Aux::Call(code, editor.func[call].aux.sig()?), None),
            Some(size) if code == Runtime::MemEqualOfClosure.sym() => {
                (Op::RuntimeCall, Runtime::MemEqual.aux(), Some(size))
            }
            Some(size) if code == Runtime::MemHashOfClosure.sym() => {
                (Op::StaticCall, Runtime::MemHash.aux(), Some(size))
            }
            _ => return None,
        };
        let size = size.map(|size| editor.constant(Ty::word(), size));
        let call = &mut editor.func[call];
        call.args.remove(0);
        call.args.insert_many(call.args.len() - 1, size);
        (call.op, call.aux) = (op, aux);
        Some(())
    }

    fn copy_key(&mut self, editor: &mut Editor, call: ValueId) -> Option<()> {
        let func = &editor.func;
        if func[call].aux.sym() != Some(Runtime::TypedMoveInMaps.sym()) {
            return None;
        }
        let [descriptor, to, from] = [0, 1, 2].map(|index| func.arg(call, index));
        let (Op::Addr, Aux::Sym(descriptor)) = (func[descriptor].op, func[descriptor].aux) else { return None };
        editor.copy(self.lowerer.described_layout(descriptor)?, to, from);
        editor.func.replace(call, editor.memory);
        Some(())
    }
}

fn address_in(data: &Data, offset: u64) -> Option<Sym> {
    let mut addresses = data.relocs.iter().filter(|reloc| reloc.kind == RelocKind::Address && reloc.addend == 0);
    addresses.find(|reloc| u64::from(reloc.offset) == offset).map(|reloc| reloc.target)
}

/// `None` if the linker fills in any of it. Every target keeps a number's low byte first.
fn number_in(data: &Data, offset: u64, size: u64) -> Option<i64> {
    let bytes = offset..offset.checked_add(size).filter(|&end| end <= data.size)?;
    let mut filled = data.relocs.iter().flat_map(|reloc| (u64::from(reloc.offset)..).take(reloc.kind.size().into()));
    if filled.any(|byte| bytes.contains(&byte)) {
        return None;
    }
    Some(bytes.rev().fold(0, |number, at| number << 8 | i64::from(data.bytes.get(at as usize).copied().unwrap_or(0))))
}
