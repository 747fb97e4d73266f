//! `amdgpu-lower-vgpr-encoding`: an instruction has eight bits for a VGPR's number, so on gfx1250
//! `S_SET_VGPR_MSB` supplies two more for each of four operands. All are zero between blocks and at
//! calls. LLVM's counterpart is `AMDGPULowerVGPREncoding.cpp`.

use crate::diagnostic::Diagnostic;
use crate::edit::builder::Builder;
use crate::mir::{BlockId, Context, Function, Inst, InstId, Operand, Position, Props};
use crate::pipeline::{Analyses, Pass, Stage};
use crate::target::abi::hardware_field::{self, HardwareField};
use crate::target::{
    Bank, InstDesc, InstKind, InstProps, OpName, Opcode, OpcodeMap, Release, feature, op,
};

pub const PASS: Pass = Pass {
    name: "amdgpu-lower-vgpr-encoding",
    summary: "Reach the VGPRs above 255 with S_SET_VGPR_MSB",
    stage: Stage::Late,
    follows: Some(Release::LLVM_22),
    needs: Props::empty(),
    sets: Props::empty(),
    clears: Props::empty(),
    analyses: &[],
    run,
};

/// Where the MODE register keeps the high bits. `S_SETREG_IMM32_B32` writes them from its constant,
/// whichever field of MODE it names.
const MODE_SHIFT: u32 = 12;

fn run(cx: &Context, func: &mut Function, _: &Analyses) -> Result<(), Diagnostic> {
    func.require_allocation(PASS.name)?;
    if cx.target.has(feature::_1024_ADDRESSABLE_VGPRS) {
        let blocks = func.blocks().to_vec();
        let mut lowering = Lowering { cx, func, mode: Mode::FREE, setter: None, clause: None };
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

    fn needed_by(cx: &Context, inst: &Inst, desc: InstDesc) -> Self {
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

    fn contradicts(self, other: Self) -> bool {
        self.0.iter().zip(other.0).any(|(own, other)| own.zip(other).is_some_and(|(a, b)| a != b))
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
            _ if self.cx.has_prop(self.func, id, InstProps::TERMINATOR | InstProps::CALL) => {
                self.require(Mode::ZERO, before);
            }
            op::INLINEASM | op::INLINEASM_BR => {
                let named = inst.regs().take_while(|it| !it.is_implicit());
                if named.filter_map(|it| it.reg.phys()).any(|reg| reg.bank() == Bank::Vgpr) {
                    self.require(Mode::ZERO, before);
                }
            }
            op::S_CLAUSE => {
                let fields = inst.first_imm().unwrap_or(0);
                let (length, has_breaks) = ((fields & 63) + 1, fields >> 8 & 15 != 0);
                self.clause = Some(Clause { inst: id, length, left: length, has_breaks });
            }
            op::S_SETREG_IMM32_B32 if self.cx.target.has(feature::SETREG_VGPR_MSB_FIXUP) => {
                self.keep_across_setreg(id);
            }
            _ => {
                self.require(Mode::needed_by(self.cx, inst, desc), before);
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
        if let Some(setter) = self.setter.filter(|_| !old.contradicts(needed)) {
            return self.write_mode_into(setter);
        }
        let position = self.make_room_in_clause(position);
        let position = self.above_waits(position);
        // The high byte records the mode before, for a trap handler.
        let immediate = u16::from_be_bytes([old.bits(), needed.bits()]);
        let mut at = Builder::new(self.cx, self.func.cursor(position));
        self.setter = Some(at.build(op::S_SET_VGPR_MSB).imm(immediate).emit());
        self.mode = needed;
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
        let inst = &self.func[id];
        let field = inst.named(self.cx.desc(inst), OpName::Simm16).and_then(Operand::imm);
        let Some(field) = field.map(HardwareField::decode) else { return };
        if field.register != hardware_field::MODE {
            return;
        }
        let written = inst.first_imm().map(|value| (value >> MODE_SHIFT) as u8);
        self.setter = if field.bits <= MODE_SHIFT {
            self.write_mode_into(id);
            Some(id)
        } else if written == Some(self.mode.register_bits()) {
            None
        } else {
            let mut at =
                Builder::new(self.cx, self.func.cursor(self.func.after(id)).located_as(id));
            Some(at.build(op::S_SET_VGPR_MSB).imm(self.mode.bits()).emit())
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

    /// A change of mode issues together with the instruction before it, unless that is one of these.
    fn above_waits(&self, position: Position) -> Position {
        let Some(inst) = position.before else { return position };
        let earlier =
            std::iter::successors(self.func.prev_inst(inst), |&it| self.func.prev_inst(it));
        let waits = earlier.take_while(|&it| waits(self.func[it].opcode));
        self.func.before(waits.last().unwrap_or(inst))
    }
}

fn waits(opcode: Opcode) -> bool {
    use op::*;
    #[rustfmt::skip]
    const WAITS: &[Opcode] = &[
        S_DELAY_ALU, S_WAIT_IDLE,
        S_WAITCNT, S_WAITCNT_VSCNT, S_WAITCNT_VMCNT, S_WAITCNT_EXPCNT, S_WAITCNT_LGKMCNT,
        S_WAIT_LOADCNT, S_WAIT_STORECNT, S_WAIT_SAMPLECNT, S_WAIT_BVHCNT, S_WAIT_EXPCNT,
        S_WAIT_DSCNT, S_WAIT_KMCNT, S_WAIT_LOADCNT_DSCNT, S_WAIT_STORECNT_DSCNT,
        S_WAITCNT_soft, S_WAITCNT_VSCNT_soft, S_WAIT_LOADCNT_soft, S_WAIT_STORECNT_soft,
        S_WAIT_SAMPLECNT_soft, S_WAIT_BVHCNT_soft, S_WAIT_DSCNT_soft, S_WAIT_KMCNT_soft,
        S_BARRIER, S_BARRIER_WAIT, S_BARRIER_LEAVE, S_BARRIER_JOIN_IMM,
        S_BARRIER_INIT_M0, S_BARRIER_INIT_IMM, S_BARRIER_SIGNAL_M0, S_BARRIER_SIGNAL_IMM,
        S_BARRIER_SIGNAL_ISFIRST_M0, S_BARRIER_SIGNAL_ISFIRST_IMM, DS_GWS_INIT, DS_GWS_BARRIER,
    ];
    WAITS.contains(&opcode)
}
