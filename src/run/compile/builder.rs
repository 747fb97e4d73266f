//! The domain in which a value is the slots that are going to hold it, and stepping an instruction
//! records its micro operations.

use std::cell::{Cell, OnceCell, RefCell};

use rustc_hash::FxHashMap;

use super::Linker;
use super::frame::Frame;
use crate::mir::VirtReg;
use crate::run::machine::{aperture, kernel};
use crate::run::program::{Access, CODE_BASE, Micro, Pair, Slot, Vector, Work, code_address};
use crate::semantics::{
    Atomic, Domain, Flow, Given, Holder, Id, Location, Matrix, Meaning, Op, Semantics, Space, Ty,
    Unit, Value, Values, Word,
};
use crate::target::PhysReg;

pub struct Builder<'a, 'f> {
    pub(super) linker: &'a Linker<'f>,
    pub semantics: &'a Semantics<'a>,
    pub frame: Frame,
    /// The slots that each call has its own of.
    pub locals: RefCell<Vec<Slot>>,
    holders: RefCell<FxHashMap<Holder, Slot>>,
    /// The bytes of code between the last `S_GETPC` and the current instruction.
    pub since_getpc: Cell<Option<u32>>,
    pub pending: RefCell<Pending>,
    /// The physical registers that the function writes.
    pub named_registers: OnceCell<Vec<PhysReg>>,
}

/// What the current instruction has done so far.
#[derive(Default)]
pub struct Pending {
    values: Vec<Held>,
    pub micros: Vec<Micro>,
    /// A register's slot, the bits to change, the value and the lanes.
    pub writes: Vec<(Slot, u32, Slot, Pair)>,
    pub flow: Option<Flow>,
}

#[derive(Clone, Copy)]
pub struct Held {
    pub pair: Pair,
    /// Its bits from here on are zero.
    pub width: u8,
}

pub const NOTHING: Pair = [Slot::ZERO; 2];

impl<'a, 'f> Builder<'a, 'f> {
    pub(super) fn new(linker: &'a Linker<'f>, semantics: &'a Semantics<'a>) -> Self {
        let mut locals = Vec::new();
        let frame =
            Frame::new(semantics, linker.layout, &mut linker.slots.borrow_mut(), &mut locals);
        let (holders, since_getpc, pending, named_registers) = Default::default();
        Self {
            linker,
            semantics,
            frame,
            locals: locals.into(),
            holders,
            since_getpc,
            pending,
            named_registers,
        }
    }

    pub fn held(&self, id: Id) -> Held {
        self.pending.borrow().values[id.0 as usize]
    }

    pub fn pair(&self, id: Id) -> Pair {
        self.held(id).pair
    }

    pub fn hold(&self, pair: Pair, width: u8) -> Id {
        let values = &mut self.pending.borrow_mut().values;
        values.push(Held { pair, width: width.min(if pair[1] == Slot::ZERO { 32 } else { 64 }) });
        Id(values.len() as u32 - 1)
    }

    pub fn dword(&self, slot: Slot) -> Value<'_> {
        Value::new(self, self.hold([slot, Slot::ZERO], 32), Ty::U32)
    }

    pub fn wide(&self, pair: Pair) -> Value<'_> {
        Value::new(self, self.hold(pair, 64), Ty::U64)
    }

    pub fn set_pair(&self, pair: Pair, value: Value) {
        (0..)
            .zip(pair)
            .for_each(|(half, slot)| self.set_all_lanes(slot, value.element(half, Ty::U32)));
    }

    pub fn number(&self, bits: u64) -> Value<'_> {
        Value::new(self, self.constant(bits), Ty::U64)
    }

    pub fn exec(&self) -> Value<'_> {
        let high = if self.semantics.cx.target.is_wave32() { Slot::ZERO } else { Slot::EXEC[1] };
        self.wide([Slot::EXEC[0], high])
    }

    pub fn local(&self, unit: Unit) -> Slot {
        let slot = self.linker.slots.borrow_mut().fresh(unit);
        self.locals.borrow_mut().push(slot);
        slot
    }

    pub fn slot(&self, Word { holder, unit }: Word) -> Slot {
        match holder {
            Holder::Phys(reg) => return self.linker.slots.borrow_mut().physical(reg),
            Holder::ScratchDescriptor(dword) => {
                return self
                    .linker
                    .slots
                    .borrow_mut()
                    .constant(self.scratch_descriptor()[dword as usize]);
            }
            Holder::Virt(..) | Holder::Slot(..) => {}
        }
        *self.holders.borrow_mut().entry(holder).or_insert_with(|| {
            let slot = self.local(unit);
            if let Holder::Virt(reg, dword) = holder {
                let is_tuple = self.semantics.bits(reg) > 32;
                let part = if is_tuple { format!("[{dword}]") } else { String::new() };
                self.linker.slots.borrow_mut().names.insert(slot, self.name_of(reg) + &part);
            }
            slot
        })
    }

    pub fn name_of(&self, reg: VirtReg) -> String {
        let func = self.semantics.func;
        match func.vregs[reg].name {
            Some(name) => format!("%{}", &func.names[name]),
            None => format!("%{}", func.vregs[reg].written_number.unwrap_or(reg.index() as u32)),
        }
    }

    /// Writes a slot in these lanes at the end of the instruction.
    pub fn set(&self, slot: Slot, value: Value, lanes: Value) {
        let write = (slot, u32::MAX, self.pair(value.id)[0], self.pair(lanes.id));
        self.pending.borrow_mut().writes.push(write);
    }

    pub fn set_all_lanes(&self, slot: Slot, value: Value) {
        self.set(slot, value, self.number(u64::MAX));
    }

    /// Records work whose result has `bits`, or that has none.
    pub fn emit(&self, work: Work, unit: Unit, bits: u8, arguments: &[Pair]) -> Id {
        let temporary = |from| {
            if bits > from { self.linker.slots.borrow_mut().temporary(unit) } else { Slot::ZERO }
        };
        let to = [0, 32].map(temporary);
        self.push(work, to, arguments);
        self.hold(to, bits)
    }

    pub fn push(&self, work: Work, to: Pair, arguments: &[Pair]) {
        let arguments =
            std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(NOTHING));
        self.pending.borrow_mut().micros.push(Micro { work, to, arguments });
    }

    pub fn emit_primitive(&self, op: Op, ty: Ty, arguments: &[Pair]) -> Id {
        let bits = op.result(ty).bits;
        if !arguments.as_flattened().iter().any(|slot| slot.is_vector()) {
            return self.emit(Work::Scalar(op, ty), Unit::Scalar, bits, arguments);
        }
        let vector = Vector { op, ty, kernel: kernel(op, ty, arguments), register: None };
        let rows = [0, 1, 2].map(|index| match arguments.get(index).copied().unwrap_or(NOTHING) {
            [low, high] if vector.kernel.is_some() => {
                [self.linker.slots.borrow_mut().as_row(low), high]
            }
            pair => pair,
        });
        self.emit(Work::Vector(vector), Unit::Vector, bits, &rows)
    }

    /// The same work on each dword of a value that differs from lane to lane.
    fn each_vector_dword(&self, value: Id, work: impl Fn(Pair) -> Id) -> Id {
        let Held { pair, width } = self.held(value);
        let moved = |slot: Slot| {
            if slot.is_vector() { self.pair(work([slot, Slot::ZERO]))[0] } else { slot }
        };
        self.hold(pair.map(moved), width)
    }

    fn access(&self, at: Location, bytes: u8) -> (Access, [Pair; 2]) {
        let access = Access {
            space: at.space,
            offset: at.offset,
            bytes,
            is_scalar: at.unit == Unit::Scalar,
        };
        (access, [self.pair(at.address), self.pair(at.lanes)])
    }
}

impl Values for Builder<'_, '_> {
    fn constant(&self, bits: u64) -> Id {
        let pair = [bits as u32, (bits >> 32) as u32]
            .map(|half| self.linker.slots.borrow_mut().constant(half));
        self.hold(pair, (u64::BITS - bits.leading_zeros()) as u8)
    }

    fn apply(&self, op: Op, ty: Ty, arguments: &[Id]) -> Id {
        self.simplified(op, ty, arguments)
    }
}

impl Domain for Builder<'_, '_> {
    fn undefined(&self) -> Id {
        self.hold([Slot::UNDEFINED; 2], 64)
    }

    fn per_lane(&self, of_lane: &dyn Fn(u32) -> u32) -> Id {
        let row = std::array::from_fn(|lane| of_lane(lane as u32));
        if row.iter().all(|&bits| bits == row[0]) {
            return self.constant(row[0].into());
        }
        self.emit(Work::Table(Box::new(row)), Unit::Vector, 32, &[])
    }

    fn given(&self, given: Given) -> Meaning<Id> {
        let symbols = || self.linker.symbols.borrow_mut();
        let names = &self.semantics.func.names;
        let bits = match given {
            Given::Symbol(symbol) => {
                match symbols().relocated(symbol, names, self.since_getpc.get().unwrap_or(0))? {
                    Some(bits) => bits,
                    None => return Ok(self.undefined()),
                }
            }
            Given::AbsoluteSymbol(symbol) => symbols().absolute(symbol, names)?,
            Given::Object(object) => return Ok(self.address_of(object).id),
            Given::NextInstruction => CODE_BASE,
            Given::ReturnAddress => code_address(self.linker.output.borrow().code.len() + 1),
            Given::Preloaded(value) => {
                return Ok(self.preloaded(value).ok_or("what it asks for is not modelled")?.id);
            }
            Given::WaveInGroup => return Ok(self.dword(Slot::WAVE_ID).id),
            Given::Aperture(space) => aperture(space).into(),
            Given::DynamicLds => symbols().dynamic_lds,
        };
        Ok(self.constant(bits))
    }

    fn read(&self, word: Word) -> Id {
        self.dword(self.slot(word)).id
    }

    fn write(&self, word: Word, bits: u32, value: Id, lanes: Id) {
        let write = (self.slot(word), bits, self.pair(value)[0], self.pair(lanes));
        if self.linker.slots.borrow().constant_in(write.0).is_none() {
            self.pending.borrow_mut().writes.push(write);
        }
    }

    fn ballot(&self, condition: Id) -> Id {
        match self.pair(condition) {
            [Slot::Vector(_), _] => {
                self.emit(Work::Ballot, Unit::Scalar, 64, &[self.pair(condition)])
            }
            _ => Value::new(self, condition, Ty::signed(1)).to(Ty::U64).id,
        }
    }

    fn lane_bit(&self, mask: Id) -> Id {
        // A mask with no bank yet is in a vector register, and a lane has only its own copy of it.
        if self.pair(mask).iter().any(|slot| slot.is_vector()) {
            let lane = Value::new(self, self.per_lane(&|lane| lane), Ty::U32);
            return (Value::new(self, mask, Ty::U64) >> lane).to(Ty::BOOL).id;
        }
        self.emit(Work::LaneBit, Unit::Vector, 1, &[self.pair(mask)])
    }

    fn uniform(&self, value: Id, lanes: Id) -> Id {
        self.each_vector_dword(value, |dword| {
            self.emit(Work::Uniform, Unit::Scalar, 32, &[dword, self.pair(lanes)])
        })
    }

    fn gather(&self, value: Id, lane: Id) -> Id {
        let lane = [self.pair(lane)[0], Slot::ZERO];
        let unit = if lane[0].is_vector() { Unit::Vector } else { Unit::Scalar };
        self.each_vector_dword(value, |dword| self.emit(Work::Gather, unit, 32, &[dword, lane]))
    }

    fn scatter(&self, value: Id, lane: Id, lanes: Id) -> Id {
        self.emit(Work::Scatter, Unit::Vector, 32, &[value, lane, lanes].map(|id| self.pair(id)))
    }

    fn matrix(&self, matrix: Matrix, operands: [&[Id]; 3]) -> Vec<Id> {
        let [a, b, c] =
            operands.map(|ids| ids.iter().map(|&id| self.pair(id)[0]).collect::<Vec<_>>());
        let d: Vec<_> =
            c.iter().map(|_| self.linker.slots.borrow_mut().temporary(Unit::Vector)).collect();
        let ids = d.iter().map(|&slot| self.dword(slot).id).collect();
        self.push(Work::Matrix(Box::new((matrix, [a, b, c, d]))), NOTHING, &[]);
        ids
    }

    fn load(&self, at: Location, bytes: u8) -> Id {
        let (access, arguments) = self.access(at, bytes);
        self.emit(Work::Load(access), at.unit, 8 * bytes, &arguments)
    }

    fn store(&self, at: Location, bytes: u8, value: Id) {
        let (access, [address, lanes]) = self.access(at, bytes);
        self.push(Work::Store(access), NOTHING, &[address, lanes, self.pair(value)]);
    }

    fn atomic(&self, at: Location, atomic: Atomic, ty: Ty, [data, other]: [Id; 2]) -> Id {
        let bits = atomic.stored(ty).bits;
        let (access, [address, lanes]) = self.access(at, bits / 8);
        self.linker.output.borrow_mut().communicates |=
            matches!(at.space, Space::Flat | Space::Global);
        let work = Work::Atomic(access, atomic, ty, self.pair(other));
        self.emit(work, Unit::Vector, bits, &[address, lanes, self.pair(data)])
    }

    fn require(&self, condition: Id, otherwise: &'static str) {
        self.push(Work::Require(otherwise), NOTHING, &[self.pair(condition)]);
    }

    fn flow(&self, flow: Flow) {
        self.pending.borrow_mut().flow = Some(flow);
    }
}
