//! The code for a chain of carries grows with the chain, though the flags never last from one link to the next.

use ingot_base::Pos;
use ingot_codegen::Runtime;
use ingot_ssa::{Abi, Builder, Func, Op, Param, Sig, Signature, Symbol, Ty};

fn chain(op: Op, links: usize, calls: bool) -> Func {
    let words = vec![Param::scalar(Ty::I64); 2];
    let sig = Sig::new(Signature { abi: Abi::Registers, params: words.clone(), results: words });
    let mut b = Builder::new(Symbol::func("chain"), sig, Pos::generated());
    let (mut x, y, mut carry) = (b.args()[0], b.args()[1], b.zero(Ty::I64));
    for _ in 0..links {
        x = if calls { b.call(Symbol::func("other"), sig, &[x, y])[0] } else { b.op(Op::Mul64, Ty::I64, &[x, y]) };
        let both = b.op(op, Ty::Tuple, &[x, y, carry]);
        (x, carry) = (b.op(Op::Select0, Ty::I64, &[both]), b.op(Op::Select1, Ty::I64, &[both]));
    }
    b.ret(&[x, carry]);
    b.finish()
}

#[test]
fn each_link_of_a_carry_chain_takes_a_few_instructions() {
    const LINKS: usize = 200;
    for processor in ["amd64", "arm64", "riscv64"] {
        let target = ingot_arch::target("linux", processor, 1).unwrap();
        for (op, calls) in [Op::Add64carry, Op::Sub64borrow].into_iter().flat_map(|op| [(op, false), (op, true)]) {
            let size = ingot_codegen::compile(chain(op, LINKS, calls), &*target, &Runtime::PLACEHOLDER, false)
                .unwrap()
                .code
                .bytes
                .len();
            assert!(size < 64 * LINKS, "{size} bytes for {op} on {processor}");
        }
    }
}
