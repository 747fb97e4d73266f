//! `gcn-create-vopd`: two neighbouring VALU instructions become one `V_DUAL`. LLVM's counterparts
//! are `GCNCreateVOPD.cpp` and `GCNVOPDUtils.cpp`.

use smallvec::SmallVec;

use crate::diagnostic::Diagnostic;
use crate::edit::builder::Builder;
use crate::mir::{Context, Function, Inst, InstId, Operand, Reg, RegOperand};
use crate::pipeline::{Analyses, Pass, Stage};
use crate::target::{
    Bank, DualEncoding, Generation, InstDesc, OpName, Opcode, PhysReg, Release, op, reg,
};

pub const PASS: Pass = Pass::new(
    "gcn-create-vopd",
    "Pair VALU instructions for dual issue",
    Stage::LateOptimization,
    run,
)
.following(Release::LLVM_22);

/// What the halves may read together: distinct literals, and those with the scalar registers.
const MOST_LITERALS: usize = 1;
const MOST_SCALARS: usize = 2;

/// For the result and each source, how many banks there are. The halves need different ones.
const VOPD_BANKS: [Option<u32>; 4] = [Some(2), Some(4), Some(4), Some(2)];
const VOPD3_BANKS: [Option<u32>; 4] = [None, Some(4), Some(4), Some(4)];

/// The only source modifier that VOPD3 has.
const NEG: i64 = 1;

fn run(cx: &Context, func: &mut Function, _: &Analyses) -> Result<(), Diagnostic> {
    func.require_allocation(PASS.name)?;
    let encodings = cx.target.dual_encodings();
    if encodings.is_empty() {
        return Ok(());
    }
    let mut pairs = Vec::new();
    for &block in func.blocks() {
        let mut previous = None;
        for second in func.bundles(block).filter(|&inst| !func[inst].is_debug()) {
            let pair = previous.and_then(|first| {
                encodings.iter().find_map(|&it| Pair::of(cx, func, it, [first, second]))
            });
            previous = pair.is_none().then_some(second);
            pairs.extend(pair);
        }
    }
    pairs.into_iter().for_each(|pair| pair.fuse(cx, func));
    Ok(())
}

struct Pair {
    encoding: DualEncoding,
    opcode: Opcode,
    /// X, then Y.
    halves: [InstId; 2],
}

impl Pair {
    fn of(
        cx: &Context,
        func: &Function,
        encoding: DualEncoding,
        [first, second]: [InstId; 2],
    ) -> Option<Self> {
        let (one, other) =
            (encoding.half(func[first].opcode)?, encoding.half(func[second].opcode)?);
        let (opcode, halves) = match one.with(other) {
            Some(opcode) => (opcode, [first, second]),
            None => (other.with(one)?, [second, first]),
        };
        let mut inputs = func[second].regs().filter(|it| it.is_use() || it.is_implicit());
        if inputs.any(|input| func[first].writes(input.reg)) {
            return None;
        }
        let both = [first, second].map(|inst| Half::of(cx, &func[inst]));
        let fits = (!encoding.is_vopd3() || both.iter().all(|half| half.fits_vopd3(cx)))
            && share_the_bus(cx, &both)
            && share_the_banks(cx, encoding, &both);
        fits.then_some(Self { encoding, opcode, halves })
    }

    fn fuse(self, cx: &Context, func: &mut Function) {
        use OpName::*;
        const MODIFIERS: [[(OpName, OpName); 3]; 2] = [
            [
                (Src0XModifiers, Src0Modifiers),
                (Vsrc1XModifiers, Src1Modifiers),
                (Vsrc2XModifiers, Src2Modifiers),
            ],
            [
                (Src0YModifiers, Src0Modifiers),
                (Vsrc1YModifiers, Src1Modifiers),
                (Vsrc2YModifiers, Src2Modifiers),
            ],
        ];
        let dual = cx.target.desc(self.opcode);
        let [x, y] = self.halves.map(|inst| Half::of(cx, &func[inst]));
        let mut explicit = SmallVec::<[Operand; 16]>::from_slice(&[x.result, y.result]);
        for (half, modifiers) in [&x, &y].into_iter().zip(MODIFIERS) {
            for (&source, (field, own)) in half.sources.iter().zip(modifiers) {
                explicit.extend(dual.index_of(field).map(|_| Operand::Imm(half.imm(own))));
                explicit.push(source);
            }
            if self.encoding.is_vopd3() && half.inst.opcode == op::V_CNDMASK_B32_e32 {
                explicit.push(reg::VCC_LO.into());
            }
        }
        explicit.extend(truth_table(y.inst.opcode).filter(|_| self.encoding.is_vopd3()));
        let implicit = x.inst.regs().chain(y.inst.regs()).filter(|it| it.is_implicit());
        let implicit: SmallVec<[RegOperand; 8]> = implicit.copied().collect();
        let flags = x.inst.flags | y.inst.flags;
        drop((x, y));

        let place = self.halves[0];
        let mut at = Builder::new(cx, func.cursor(func.before(place)).located_as(place));
        at.build(self.opcode).args(explicit).narrow_vcc().args(implicit).flags(flags).emit();
        self.halves.into_iter().for_each(|inst| func.erase(inst));
    }
}

/// A bitwise operation, as `V_DUAL_BITOP2_B32` spells it.
fn truth_table(opcode: Opcode) -> Option<Operand> {
    Some(Operand::Imm(match opcode {
        op::V_AND_B32_e32 => 0x40,
        op::V_OR_B32_e32 => 0x54,
        op::V_XOR_B32_e32 => 0x14,
        op::V_XNOR_B32_e32 => 0x41,
        _ => return None,
    }))
}

struct Half<'f> {
    inst: &'f Inst,
    desc: InstDesc,
    result: Operand,
    /// In the dual instruction's order, with the constant of `V_FMAMK`, `V_FMAAK` or `V_BITOP3`.
    sources: SmallVec<[Operand; 3]>,
}

impl<'f> Half<'f> {
    fn of(cx: &Context, inst: &'f Inst) -> Self {
        let desc = cx.desc(inst);
        let is_source = |name| match name {
            OpName::Src0 | OpName::Src1 | OpName::Imm | OpName::Bitop3 => true,
            OpName::Src2 => desc.index_of(OpName::Bitop3).is_none(),
            _ => false,
        };
        let slots = inst.operands.iter().zip(desc.operands());
        let sources = slots.filter(|(_, slot)| slot.name().is_some_and(is_source));
        let result = inst.operands.first().copied().unwrap_or(Reg::NONE.into());
        Self { inst, desc, result, sources: sources.map(|(&source, _)| source).collect() }
    }

    fn named(&self, name: OpName) -> Option<&'f Operand> {
        self.inst.named(self.desc, name)
    }

    fn imm(&self, name: OpName) -> i64 {
        self.named(name).and_then(Operand::imm).unwrap_or(0)
    }

    fn literals(&self, cx: &Context) -> impl Iterator<Item = &'f Operand> {
        let slot = self.desc.index_of(OpName::Src0).and_then(|index| self.desc.operand(index));
        let is_literal = |source: &&Operand| match source.imm().zip(slot) {
            Some((value, slot)) => !cx.target.is_inline_constant(value, slot.ty()),
            None => source.as_reg().is_none(),
        };
        self.named(OpName::Src0).filter(is_literal).into_iter().chain(self.named(OpName::Imm))
    }

    /// The lanes by which it selects.
    fn mask(&self) -> Option<PhysReg> {
        match self.inst.opcode {
            op::V_CNDMASK_B32_e32 => Some(reg::VCC_LO),
            op::V_CNDMASK_B32_e64 => self.named(OpName::Src2)?.phys(),
            _ => None,
        }
    }

    fn fits_vopd3(&self, cx: &Context) -> bool {
        use OpName::*;
        let is_vgpr_if_any = |name| self.named(name).is_none_or(|it| vgpr(it).is_some());
        let third_fits = match self.named(Bitop3) {
            Some(_) => self.named(Src2) == Some(&Operand::Imm(0)),
            None => self.mask().is_some() || is_vgpr_if_any(Src2),
        };
        let modifiers = [Src0Modifiers, Src1Modifiers, Src2Modifiers];
        self.literals(cx).next().is_none()
            && is_vgpr_if_any(Src1)
            && third_fits
            && [Clamp, Omod, OpSel].into_iter().all(|name| self.imm(name) == 0)
            && modifiers.into_iter().all(|name| self.imm(name) & !NEG == 0)
    }

    fn vgprs(&self) -> impl Iterator<Item = Option<PhysReg>> {
        std::iter::once(&self.result).chain(&self.sources).map(vgpr)
    }
}

fn vgpr(operand: &Operand) -> Option<PhysReg> {
    operand.phys().filter(|reg| reg.bank() == Bank::Vgpr)
}

fn share_the_bus(cx: &Context, halves: &[Half; 2]) -> bool {
    let mut literals = SmallVec::<[&Operand; 4]>::new();
    let mut scalars = SmallVec::<[PhysReg; 4]>::new();
    for half in halves {
        for literal in half.literals(cx) {
            if !literals.contains(&literal) {
                literals.push(literal);
            }
        }
        let first = half.named(OpName::Src0).and_then(Operand::phys);
        scalars.extend(first.filter(|reg| reg.bank() != Bank::Vgpr && !scalars.contains(reg)));
        // llc counts a mask each time that it is read.
        scalars.extend(half.mask());
    }
    literals.len() <= MOST_LITERALS && literals.len() + scalars.len() <= MOST_SCALARS
}

fn share_the_banks(cx: &Context, encoding: DualEncoding, halves: &[Half; 2]) -> bool {
    // From gfx12 on, the second of two moves reads through the port of the third source.
    let has_own_ports = cx.target.generation() >= Generation::Gfx12
        && halves.iter().all(|half| half.inst.opcode == op::V_MOV_B32_e32);
    let banks = if encoding.is_vopd3() { VOPD3_BANKS } else { VOPD_BANKS };
    let places = halves[0].vgprs().zip(halves[1].vgprs()).zip(banks).enumerate();
    places.into_iter().all(|(place, ((one, other), banks))| {
        let Some((one, other)) = one.zip(other) else { return true };
        let banks_of = |reg: PhysReg, count| {
            (reg.index()..reg.index() + reg.dwords())
                .fold(0, |set, index| set | 1 << (index % count))
        };
        let are_apart =
            banks.is_none_or(|count| banks_of(one, count) & banks_of(other, count) == 0);
        // One field of `S_SET_VGPR_MSB` serves both.
        one.index() >> 8 == other.index() >> 8
            && match place {
                0 => are_apart && !one.overlaps(other),
                _ => are_apart || has_own_ports || one == other && cx.target.has_gfx1250_insts(),
            }
    })
}
