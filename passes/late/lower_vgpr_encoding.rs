//! `amdgpu-lower-vgpr-encoding`: an instruction has eight bits for a VGPR's number, so on gfx1250
//! `S_SET_VGPR_MSB` supplies two more for each of four operands. All are zero between blocks and at
//! calls. LLVM's counterpart is `AMDGPULowerVGPREncoding.cpp`.

use crate::diagnostic::Diagnostic;
use crate::edit::builder::Builder;
use crate::mir::{BlockId, Context, Function, Inst, InstId, Operand, Position};
use crate::pipeline::{Analyses, Pass, Stage};
use crate::target::abi::hardware_field::{self, HardwareField};
use crate::target::{
    Bank, InstDesc, InstKind, InstProps, LlcFault, OpName, Opcode, OpcodeMap, Release, feature, op,
};

pub const PASS: Pass = Pass::new(
    "amdgpu-lower-vgpr-encoding",
    "Reach the VGPRs above 255 with S_SET_VGPR_MSB",
    Stage::Late,
    run,
)
.following(Release::LLVM_22);

/// Where the MODE register keeps the high bits. `S_SETREG_IMM32_B32` writes them from its constant,
/// whichever field of MODE it names.
const MODE_SHIFT: u32 = 12;

fn run(cx: &Context, func: &mut Function, _: &Analyses) -> Result<(), Diagnostic> {
    func.require_allocation(PASS.name)?;
    if cx.target.has(feature::_1024_ADDRESSABLE_VGPRS) {
        let blocks = func.blocks().to_vec();
        let mut lowering = Lowering {
            cx,
            func,
            mode: Mode::FREE,
            setter: None,
            passed_by_setter: Mode::FREE,
            clause: None,
        };
        blocks.into_iter().for_each(|block| lowering.lower_block(block));
    }
    Ok(())
}

/// The high bits for the three sources and the result, where they matter.
#[derive(Clone, Copy)]
struct Mode([Option<u8>; 4]);

impl Mode {
    const FREE: Self = Self([None; 4]);
    const ZERO: Self = Self([Some(0); 4]);

    fn needed_by(cx: &Context, func: &Function, id: InstId) -> Self {
        let (inst, desc) = (&func[id], cx.desc(&func[id]));
        let names_vgpr = || {
            let named = inst.regs().take_while(|it| !it.is_implicit());
            named.filter_map(|it| it.reg.phys()).any(|reg| reg.bank() == Bank::Vgpr)
        };
        if cx.has_prop(func, id, InstProps::TERMINATOR | InstProps::CALL)
            || inst.is_inline_asm() && names_vgpr()
        {
            return Self::ZERO;
        }
        let high_bits = |name| {
            let operand = inst.named(desc, name)?.as_reg()?;
            let vgpr = operand.reg.phys().filter(|reg| reg.bank() == Bank::Vgpr)?;
            let is_result =
                name == OpName::Src2 && operand.tied.is_some() && has_short_form(cx, inst);
            (!is_result).then_some((vgpr.index() >> 8) as u8)
        };
        Self(fields(inst.opcode, desc).map(|names| names.iter().copied().find_map(high_bits)))
    }

    /// As the immediate of `S_SET_VGPR_MSB`.
    fn bits(self) -> u8 {
        self.0.iter().rev().fold(0, |bits, field| bits << 2 | field.unwrap_or(0))
    }

    /// As in the MODE register, where the result's come first.
    fn register_bits(self) -> u8 {
        self.bits().rotate_left(2)
    }

    /// This with what `other` asks for.
    fn with(self, other: Self) -> Self {
        Self(std::array::from_fn(|field| other.0[field].or(self.0[field])))
    }

    fn is_met_by(self, other: Self) -> bool {
        other.with(self).bits() == other.bits()
    }
}

/// The operands that each field of a [`Mode`] serves.
fn fields(opcode: Opcode, desc: InstDesc) -> [&'static [OpName]; 4] {
    use {InstKind as Kind, OpName::*};
    let vop = Kind::VOP1 | Kind::VOP2 | Kind::VOP3 | Kind::VOP3P | Kind::VOPC | Kind::DPP;
    let is = |kinds| desc.kind().intersects(kinds);
    // The constant of `V_FMAMK` stands second, and so its second VGPR is third.
    let follows = |source, constant| {
        desc.index_of(constant).is_some_and(|it| desc.index_of(source) == Some(it + 1))
    };
    match opcode {
        op::V_WMMA_LD_SCALE_PAIRED_B32 | op::V_WMMA_LD_SCALE16_PAIRED_B64 => [&[]; 4],
        _ if is(vop) && follows(Src1, Imm) => [&[Src0], &[], &[Src1], &[Vdst]],
        _ if is(vop) => [&[Src0], &[Src1], &[Src2], &[Vdst]],
        _ if is(Kind::DS) => [&[Addr], &[Data0], &[Data1], &[Vdst]],
        _ if is(Kind::FLAT) => [&[Vaddr], &[Vdata], &[], &[Vdst]],
        _ if is(Kind::MUBUF | Kind::MTBUF) => [&[Vaddr], &[], &[], &[Vdata]],
        _ if is(Kind::VIMAGE) => [&[Vaddr0], &[Vaddr1], &[Vaddr2], &[Vdata]],
        _ if desc.index_of(VdstX).is_some() => {
            let x_is_fmamk = follows(Vsrc1X, Imm) || follows(Vsrc1X, ImmX);
            let [second, third]: [&[OpName]; 2] = match (x_is_fmamk, follows(Vsrc1Y, Imm)) {
                (false, false) => [&[Vsrc1X, Vsrc1Y], &[Vsrc2X, Vsrc2Y]],
                (false, true) => [&[Vsrc1X], &[Vsrc2X, Vsrc1Y]],
                (true, false) => [&[Vsrc1Y], &[Vsrc1X, Vsrc2Y]],
                (true, true) => [&[], &[Vsrc1X, Vsrc1Y]],
            };
            [&[Src0X, Src0Y], second, third, &[VdstX, VdstY]]
        }
        _ => [&[]; 4],
    }
}

/// Whether it is, or could be, a VOP2 instruction, whose accumulator has no field of its own.
fn has_short_form(cx: &Context, inst: &Inst) -> bool {
    let (kind, short) = (cx.desc(inst).kind(), cx.target.sibling(inst.opcode, OpcodeMap::E32));
    kind.contains(InstKind::VOP2)
        || kind.contains(InstKind::VOP3) && short.is_some_and(|it| cx.target.has_encoding(it))
}

/// An `S_CLAUSE` whose instructions have not all been passed.
struct Clause {
    inst: InstId,
    length: i64,
    left: i64,
    has_breaks: bool,
}

struct Lowering<'a> {
    cx: &'a Context<'a>,
    func: &'a mut Function,
    /// What the instructions since the last change rely on. A free field is zero.
    mode: Mode,
    /// The instruction of this block that set the mode, if it can still set the free fields.
    setter: Option<InstId>,
    /// What an instruction needs that the setter has been put above.
    passed_by_setter: Mode,
    clause: Option<Clause>,
}

impl Lowering<'_> {
    fn lower_block(&mut self, block: BlockId) {
        self.setter = None;
        let mut next = self.func.first_inst(block);
        while let Some(inst) = next {
            next = self.func.next_inst(inst);
            self.lower(inst);
        }
        self.require(Mode::ZERO, Position::end_of(block));
    }

    fn lower(&mut self, id: InstId) {
        let (inst, before) = (&self.func[id], self.func.before(id));
        let desc = self.cx.desc(inst);
        match inst.opcode {
            _ if desc.props().contains(InstProps::META) => {}
            op::S_ENDPGM | op::S_ENDPGM_SAVED => self.mode = Mode::FREE,
            op::S_CLAUSE => {
                let fields = inst.first_imm().unwrap_or(0);
                let (length, has_breaks) = ((fields & 63) + 1, fields >> 8 & 15 != 0);
                self.clause = Some(Clause { inst: id, length, left: length, has_breaks });
            }
            op::S_SETREG_IMM32_B32 if self.cx.target.has(feature::SETREG_VGPR_MSB_FIXUP) => {
                self.keep_across_setreg(id);
            }
            _ => {
                self.require(Mode::needed_by(self.cx, self.func, id), before);
                self.clause.take_if(|clause| {
                    clause.left -= 1;
                    clause.left == 0
                });
            }
        }
    }

    fn require(&mut self, needed: Mode, position: Position) {
        let old = self.mode;
        self.mode = old.with(needed);
        if self.mode.bits() == old.bits() {
            return;
        }
        if let Some(setter) = self.setter.filter(|_| old.is_met_by(needed))
            && (self.passed_by_setter.is_met_by(self.mode) || self.repeats_early_change(setter))
        {
            return self.write_mode_into(setter);
        }
        let position = self.make_room_in_clause(position);
        let (position, passed) = self.above_barriers(position, needed);
        // The high byte records the mode before, for a trap handler.
        let immediate = u16::from_be_bytes([old.bits(), needed.bits()]);
        self.setter = Some(self.insert_setter(position, immediate));
        (self.mode, self.passed_by_setter) = (needed, passed);
    }

    /// The hardware drops an `S_SET_VGPR_MSB` that directly follows a write to MODE.
    fn insert_setter(&mut self, position: Position, immediate: u16) -> InstId {
        let func = &*self.func;
        let mut earlier =
            std::iter::successors(func.inst_before(position), |&it| func.prev_inst(it));
        let previous =
            earlier.find(|&it| !self.cx.desc(&func[it]).props().contains(InstProps::META));
        let setreg =
            previous.filter(|&it| self.written_field(it).is_some()).map(|it| func[it].span);
        let needs_nop =
            setreg.is_some() && !self.cx.repeats(LlcFault::VgprModeDropped, self.func, setreg);
        let mut at = Builder::new(self.cx, self.func.cursor(position));
        if needs_nop {
            at.build(op::S_NOP).imm(0).emit();
        }
        at.build(op::S_SET_VGPR_MSB).imm(immediate).emit()
    }

    fn write_mode_into(&mut self, setter: InstId) {
        let mut inst = self.func.inst_mut(setter);
        let (bits, shift) = match inst.opcode {
            op::S_SET_VGPR_MSB => (self.mode.bits(), 0),
            _ => (self.mode.register_bits(), MODE_SHIFT),
        };
        if let Some(Operand::Imm(value)) = inst.operands.first_mut() {
            *value = *value & !(0xff << shift) | i64::from(bits) << shift;
        }
    }

    fn keep_across_setreg(&mut self, id: InstId) {
        let Some(field) = self.written_field(id) else { return };
        let written = self.func[id].first_imm().map(|value| (value >> MODE_SHIFT) as u8);
        self.passed_by_setter = Mode::FREE;
        self.setter = if field.bits <= MODE_SHIFT {
            self.write_mode_into(id);
            Some(id)
        } else if written == Some(self.mode.register_bits()) {
            None
        } else {
            let setter = self.insert_setter(self.func.after(id), self.mode.bits().into());
            self.func.inst_mut(setter).debug_location = self.func[id].debug_location;
            Some(setter)
        };
    }

    /// Neither a clause nor a group within one may start with a change of mode.
    fn make_room_in_clause(&mut self, position: Position) -> Position {
        const LONGEST: i64 = 63;
        let Some(clause) = &mut self.clause else { return position };
        if clause.left == clause.length {
            let head = self.func.prev_inst(clause.inst).filter(|&it| self.func[it].heads_bundle());
            return self.func.before(head.unwrap_or(clause.inst));
        }
        if clause.has_breaks {
            self.func.remove(clause.inst);
            self.clause = None;
        } else {
            if clause.length < LONGEST {
                self.func.inst_mut(clause.inst).operands[0] = Operand::Imm(clause.length);
            }
            clause.length += 1;
        }
        position
    }

    /// A change of mode cannot issue together with a barrier, so llc puts it further up. It goes
    /// one instruction too far, which is wrong if that one relies on the old mode.
    fn above_barriers(&mut self, position: Position, needed: Mode) -> (Position, Mode) {
        let (func, Some(inst)) = (&*self.func, position.before) else {
            return (position, Mode::FREE);
        };
        let earlier = std::iter::successors(func.prev_inst(inst), |&it| func.prev_inst(it));
        let Some(first) = earlier.take_while(|&it| is_barrier(func[it].opcode)).last() else {
            return (position, Mode::FREE);
        };
        let passed = func.prev_inst(first).unwrap_or(first);
        let relied_on = match func[passed].opcode {
            op::S_SET_VGPR_MSB => None,
            _ if self.written_field(passed).is_some() => None,
            _ => Some(Mode::needed_by(self.cx, func, passed)),
        };
        let place = match relied_on.filter(|mode| mode.is_met_by(needed)) {
            None if !self.repeats_early_change(passed) => first,
            _ => passed,
        };
        (self.func.before(place), relied_on.filter(|_| place == passed).unwrap_or(Mode::FREE))
    }

    fn repeats_early_change(&mut self, passed: InstId) -> bool {
        let span = self.func[passed].span;
        self.cx.repeats(LlcFault::VgprModeSetEarly, self.func, Some(span))
    }

    /// The field of MODE that `id` writes, if the high bits go with it.
    fn written_field(&self, id: InstId) -> Option<HardwareField> {
        let inst = Some(&self.func[id]).filter(|inst| inst.opcode == op::S_SETREG_IMM32_B32)?;
        let field = HardwareField::decode(inst.named(self.cx.desc(inst), OpName::Simm16)?.imm()?);
        let has_fault = self.cx.target.has(feature::SETREG_VGPR_MSB_FIXUP);
        (has_fault && field.register == hardware_field::MODE).then_some(field)
    }
}

#[rustfmt::skip]
fn is_barrier(opcode: Opcode) -> bool {
    use op::*;
    matches!(
        opcode,
        S_BARRIER | S_BARRIER_WAIT | S_BARRIER_LEAVE | S_BARRIER_JOIN_IMM
        | S_BARRIER_INIT_M0 | S_BARRIER_INIT_IMM | S_BARRIER_SIGNAL_M0 | S_BARRIER_SIGNAL_IMM
        | S_BARRIER_SIGNAL_ISFIRST_M0 | S_BARRIER_SIGNAL_ISFIRST_IMM | DS_GWS_INIT | DS_GWS_BARRIER
    )
}
