//! Inputs that are chosen to hurt: edge values, the code's own constants, partial EXEC masks,
//! values that are equal, and pointers that alias.

use rustc_hash::FxHashSet;

use crate::mir::{AddressSpace, Operand, Parameter};
use crate::run::trial::Subject;
use crate::run::{Argument, Launch, RegisterValue, mix, work_items};
use crate::semantics::{Unit, Word};
use crate::target::{Bank, PhysReg, abi, reg};
use crate::validate::{BEFORE, Pair, Side};

#[rustfmt::skip]
const EDGES: &[u32] = &[
    0, 0, 1, 1, 2, 31, 32, 33, 63, 64, 0x7f, 0x80, 0xff, 0x100, 0x7fff, 0x8000, 0xffff, 0x1_0000,
    0x7f_ffff, 0x80_0000, 0xff_ffff, 0x100_0000, 0x7fff_ffff, 0x8000_0000, 0x8000_0000, 0x8000_0001,
    0x8000_8000, 0xffff_0000, 0xffff_8000, 0xffff_ff80, 0xffff_fffe, u32::MAX, u32::MAX,
    // Floats: one and its neighbours, infinities, a NaN; then pairs of halves, and a double's top.
    0x3f80_0000, 0xbf80_0000, 0x3f7f_ffff, 0x3f00_0000, 0x7f7f_ffff, 0x7f80_0000, 0xff80_0000,
    0x7fc0_0000, 0x3c00_bc00, 0x3800_4000, 0x7c00_7e00, 0x3ff0_0000, 0xbfe0_0000,
];

/// Buffers lie this far apart, within the 48 bits that a descriptor has for an address.
const BUFFER_SPACING: u64 = 1 << 38;

/// All that a run starts from.
#[derive(Clone, PartialEq)]
pub struct Input {
    pub seed: u64,
    /// The dwords that memory is made of. It has any, if there are none.
    pub fill: Vec<u32>,
    /// The last of them runs.
    pub workgroups: [u32; 3],
    pub workgroup_size: Option<[u32; 3]>,
    pub exec: Option<(PhysReg, u64)>,
    pub arguments: Vec<Vec<u8>>,
    /// Each has one dword for all lanes, or those of the first so many.
    pub registers: Vec<(PhysReg, Vec<u32>)>,
    /// Whether it may run for long.
    pub is_patient: bool,
}

impl Input {
    pub fn launch(&self, function: &str) -> Launch {
        let lanes = |dwords: &[u32]| dwords.iter().map(|it| it.to_le_bytes().to_vec()).collect();
        let registers = self.registers.iter().map(|(reg, dwords)| (*reg, lanes(dwords)));
        let exec = self.exec.map(|(reg, mask)| {
            (reg, vec![mask.to_le_bytes()[..4 * reg.dwords() as usize].to_vec()])
        });
        let registers =
            registers.chain(exec).map(|(reg, it)| (reg.to_string(), RegisterValue::Lanes(it)));
        Launch {
            function: Some(function.into()),
            workgroups: self.workgroups,
            workgroup_size: self.workgroup_size,
            arguments: self.arguments.iter().cloned().map(Argument::Value).collect(),
            registers: registers.collect(),
            seed: Some(self.seed),
            fill: self.fill.clone(),
            ..Launch::default()
        }
    }

    /// The same as options of `mirpass run`.
    pub fn options(&self) -> Vec<String> {
        fn list<T>(all: impl IntoIterator<Item = T>, show: impl Fn(T) -> String) -> String {
            all.into_iter().map(show).collect::<Vec<_>>().join(",")
        }
        let hex = |dwords: &[u32]| format!("x32:{}", list(dwords, |it| format!("{it:x}")));
        let extent = |sizes: [u32; 3]| {
            let len = sizes.iter().rposition(|&size| size > 1).unwrap_or(0) + 1;
            list(&sizes[..len], u32::to_string)
        };
        let name = |reg: PhysReg| reg.to_string().trim_start_matches('$').to_owned();
        let mut all = vec![format!("--seed={}", self.seed)];
        all.extend((!self.fill.is_empty()).then(|| format!("--fill={}", hex(&self.fill))));
        all.extend(
            (self.workgroups != [1; 3])
                .then(|| format!("--workgroups={}", extent(self.workgroups))),
        );
        all.extend(self.workgroup_size.map(|size| format!("--workgroup-size={}", extent(size))));
        all.extend(self.arguments.iter().map(|bytes| {
            match (bytes.as_chunks(), <[u8; 8]>::try_from(&bytes[..])) {
                (_, Ok(wide)) => format!("--arg=x64:{:x}", u64::from_le_bytes(wide)),
                ((dwords @ [_, ..], []), _) => {
                    format!(
                        "--arg={}",
                        hex(&Vec::from_iter(dwords.iter().copied().map(u32::from_le_bytes)))
                    )
                }
                _ => format!("--arg=x8:{}", list(bytes, |it| format!("{it:x}"))),
            }
        }));
        all.extend(
            self.exec.map(|(reg, mask)| format!("--reg={}=x{}:{mask:x}", name(reg), reg.bits())),
        );
        all.extend(
            self.registers.iter().map(|(reg, it)| format!("--reg={}={}", name(*reg), hex(it))),
        );
        all
    }
}

/// A kind of value. An input draws most of its values from a few of these.
#[derive(Clone, Copy)]
enum Flavour {
    Any,
    Small,
    Modest,
    Edge,
    Constant,
    Float,
}

/// An endless, fixed sequence of inputs.
pub struct Inputs {
    state: u64,
    count: u64,
    flavours: &'static [Flavour],
    constants: Vec<u32>,
    /// The values of the current input so far.
    drawn: Vec<u32>,
    wave_size: u32,
    /// None for a kernel, whose lanes follow from its size.
    exec: Option<PhysReg>,
    parameters: Vec<Parameter>,
    may_alias: bool,
    required_size: Option<[u32; 3]>,
    /// The least and the most work-items.
    items: (u32, u32),
    has_barrier: bool,
    needs_whole_waves: bool,
    registers: Vec<PhysReg>,
    /// Those that the header says the caller fills in, though a fragment may use them for anything.
    nominal: Vec<PhysReg>,
}

impl Inputs {
    pub fn new(sides: Pair<Side>) -> Self {
        let Side { cx, file, .. } = sides[BEFORE];
        let is_kernel = cx.ir.calling_conv.is_kernel();
        let operands =
            sides.iter().flat_map(|it| it.func.all_insts().flat_map(|id| &it.func[id].operands));
        let mut constants = Vec::new();
        for operand in operands {
            match *operand {
                Operand::Imm(0) => {}
                Operand::Imm(value) | Operand::Int { value, .. } => {
                    constants.extend([value as u32, (value >> 32) as u32]);
                }
                Operand::Float { encoding, .. } => {
                    constants.extend([encoding as u32, (encoding >> 32) as u32])
                }
                _ => {}
            }
        }
        constants.push(0);
        constants.sort_unstable();
        constants.dedup();
        let (least, most) = work_items(&cx);
        Self {
            state: 0,
            count: 0,
            flavours: &[Flavour::Any],
            constants,
            drawn: Vec::new(),
            wave_size: cx.target.wave_size(),
            exec: (!is_kernel).then(|| cx.target.exec()),
            parameters: cx
                .ir
                .parameters
                .iter()
                .filter(|it| is_kernel && !it.is_hidden)
                .copied()
                .collect(),
            may_alias: !file.ir_text().contains(" noalias "),
            required_size: cx.ir.required_work_group_size,
            items: (least.min(most) as u32, most as u32),
            has_barrier: false,
            needs_whole_waves: false,
            registers: Vec::new(),
            nominal: Vec::new(),
        }
    }

    /// Finds the registers that the function reads before it writes them.
    pub fn learn(&mut self, Side { cx, func, .. }: Side, subject: &Subject) {
        self.has_barrier = subject.has_barrier();
        self.needs_whole_waves = subject.needs_whole_waves();
        let live_ins = func.entry().into_iter().flat_map(|entry| &func[entry].live_ins);
        let live_ins = live_ins.map(|live| live.reg).chain(func.live_ins.iter().map(|live| live.0));
        let mut read: Vec<PhysReg> = live_ins.flat_map(PhysReg::dword_parts).collect();
        let mut written = FxHashSet::default();
        for inst in func.all_insts().map(|id| &func[id]).filter(|inst| !inst.is_debug()) {
            let uses = inst.uses().filter(|it| !it.is_undef()).filter_map(|it| it.reg.phys());
            read.extend(uses.flat_map(PhysReg::dword_parts).filter(|reg| !written.contains(reg)));
            written
                .extend(inst.defs().filter_map(|it| it.reg.phys()).flat_map(PhysReg::dword_parts));
        }
        read.sort_unstable();
        read.dedup();
        let special = [reg::VCC, reg::SCC, reg::M0];
        let reserved = [func.info.scratch_rsrc, func.info.stack_pointer]
            .into_iter()
            .chain(abi::RETURN_ADDRESS);
        let is_reserved = |reg: PhysReg| reserved.clone().any(|it| it.overlaps(reg));
        let is_fragment =
            self.exec.is_some() && cx.ir.parameters.is_empty() && !func.frame.has_calls;
        for reg in read.into_iter().filter(|&reg| subject.slot_of(reg).is_some()) {
            match subject.given().contains(&reg) {
                _ if !reg.is_general() && !special.iter().any(|it| it.overlaps(reg)) => {}
                false => self.registers.push(reg),
                true if is_fragment && !is_reserved(reg) => self.nominal.push(reg),
                true => {}
            }
        }
    }

    /// One that fits the function, and no more.
    pub fn plain(&self) -> Input {
        Input {
            seed: 0,
            fill: Vec::new(),
            workgroups: [1; 3],
            workgroup_size: None,
            exec: None,
            arguments: self.parameters.iter().map(|it| vec![0; it.size as usize]).collect(),
            registers: Vec::new(),
            is_patient: false,
        }
    }

    pub fn next(&mut self) -> Input {
        use Flavour::*;
        const MIXTURES: &[&[Flavour]] = &[
            &[Any, Any, Any, Small],
            &[Small, Modest, Any],
            &[Edge, Constant, Any],
            &[Modest],
            &[Any, Small, Modest, Edge, Constant, Float],
            &[Small],
            &[Any, Any, Any, Small, Edge],
            &[Float, Float, Edge],
            &[Constant, Small, Edge],
        ];
        self.count += 1;
        self.flavours = MIXTURES[(self.count - 1) as usize % MIXTURES.len()];
        self.drawn.clear();
        let mut registers = self.registers.clone();
        if self.below(4) != 0 {
            registers.extend(&self.nominal);
        }
        Input {
            seed: self.count,
            fill: self.fill(),
            workgroups: self.workgroups(),
            workgroup_size: self.exec.is_none().then(|| self.workgroup_size()),
            exec: self.exec.map(|reg| (reg, self.lanes())),
            arguments: (0..self.parameters.len()).map(|index| self.argument(index)).collect(),
            registers: self.registers(registers),
            is_patient: self.count.is_multiple_of(8),
        }
    }

    /// `input`, with a little of a new one.
    pub fn varied(&mut self, input: &Input) -> Input {
        let (mut input, other) = (input.clone(), self.next());
        let parts = (input.arguments.len() + input.registers.len() + 3) as u64;
        for _ in 0..=self.below(2) {
            match (self.below(parts) as usize).checked_sub(3) {
                None if self.below(2) == 0 => input.seed = other.seed,
                None if self.below(2) == 0 => input.fill.clone_from(&other.fill),
                None => {
                    (input.workgroups, input.exec) = (other.workgroups, other.exec);
                    input.workgroup_size = other.workgroup_size;
                }
                Some(index) => match input.arguments.get_mut(index) {
                    Some(argument) => argument.clone_from(&other.arguments[index]),
                    None => {
                        let (reg, lanes) = &mut input.registers[index - other.arguments.len()];
                        *lanes = self.register(*reg);
                    }
                },
            }
        }
        input
    }

    fn bits(&mut self) -> u64 {
        self.state += 1;
        mix(0x5eed, self.state)
    }

    fn below(&mut self, limit: u64) -> u64 {
        self.bits() % limit
    }

    fn pick<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.below(all.len() as u64) as usize]
    }

    fn value(&mut self) -> u32 {
        match self.pick(self.flavours) {
            Flavour::Any => self.bits() as u32,
            Flavour::Small => self.below(9) as u32,
            Flavour::Modest => (self.below(1600) as u32).wrapping_sub(600),
            Flavour::Edge => self.pick(EDGES),
            Flavour::Constant => self.constant(),
            Flavour::Float => {
                let eighths = self.below(49) as f32 - 24.0;
                // The low half is a half of a like size.
                (eighths / 8.0).to_bits() | self.pick(&[0, 0, 0x3800, 0xb400, 0x4100, 0xbe00])
            }
        }
    }

    /// One of the code's own, or its neighbour.
    fn constant(&mut self) -> u32 {
        let index = self.below(self.constants.len() as u64) as usize;
        match (self.constants[index], self.below(8)) {
            (constant, 0) => constant.wrapping_add(1),
            (constant, 1) => constant.wrapping_sub(1),
            (constant, 2) => constant.wrapping_neg(),
            (constant, _) => constant,
        }
    }

    /// Now and then one that the input has already.
    fn value_or_repeat(&mut self) -> u32 {
        let value = match (self.drawn.len(), self.below(8)) {
            (len @ 2.., 0) => self.drawn[len - 2],
            (len @ 1.., 1) => {
                let index = self.below(len as u64) as usize;
                self.drawn[index]
            }
            _ => self.value(),
        };
        self.drawn.push(value);
        value
    }

    fn fill(&mut self) -> Vec<u32> {
        let len = self.pick(&[0, 2, 5, 16, 64, 64, 64, 64]);
        (0..len).map(|_| self.value()).collect()
    }

    /// Now and then most registers, or pairs of them, point to about the same place.
    fn registers(&mut self, all: Vec<PhysReg>) -> Vec<(PhysReg, Vec<u32>)> {
        let (are_alike, mut made) = (self.below(5) == 0, Vec::<(PhysReg, Vec<u32>)>::new());
        let parity = u32::from(self.below(3) != 0);
        for reg in all {
            let is_like = |it: PhysReg| {
                it.bank() == reg.bank()
                    && reg.bank() != Bank::Special
                    && (it.index() ^ reg.index()) & parity == 0
            };
            let twin =
                made.iter().find(|it| is_like(it.0)).filter(|_| are_alike && self.below(4) != 0);
            let distance = match self.below(4) {
                _ if reg.index() & parity == 1 => 0,
                0 => self.constant(),
                1 => self.pick(&[4, 8, 4_u32.wrapping_neg(), 8_u32.wrapping_neg()]),
                _ => 0,
            };
            let twin =
                twin.map(|it| it.1.iter().map(|value| value.wrapping_add(distance)).collect());
            made.push((reg, twin.unwrap_or_else(|| self.register(reg))));
        }
        made
    }

    fn register(&mut self, reg: PhysReg) -> Vec<u32> {
        let first = self.value_or_repeat();
        let lanes = if Word::phys(reg).unit == Unit::Vector { self.wave_size } else { 1 };
        match self.below(8) {
            _ if reg == reg::SCC => vec![self.below(2) as u32],
            0 | 1 => vec![first],
            2 => {
                let stride = self.pick(&[4, 16, 256]);
                (0..lanes).map(|lane| (first & !255).wrapping_add(lane * stride)).collect()
            }
            _ => [first].into_iter().chain((1..lanes).map(|_| self.value())).collect(),
        }
    }

    fn lanes(&mut self) -> u64 {
        let all = u64::MAX >> (64 - self.wave_size);
        let one = 1 << self.below(self.wave_size.into());
        all & match self.below(8) {
            _ if self.needs_whole_waves => all,
            0 => one,
            1 => self.bits() & self.bits() & self.bits() | one,
            2 | 3 => self.bits() | one,
            4 => one | (one - 1),
            _ => all,
        }
    }

    fn workgroups(&mut self) -> [u32; 3] {
        match self.below(8) {
            _ if self.exec.is_some() => [1; 3],
            0..=2 => [1; 3],
            3 => [(); 3].map(|()| 1 + self.below(3) as u32),
            4 => [1 + self.below(300) as u32, 1, 1],
            _ => [2 + self.below(3) as u32, 1, 1],
        }
    }

    fn workgroup_size(&mut self) -> [u32; 3] {
        let (wave, (least, most)) = (self.wave_size, self.items);
        let items = match self.below(8) {
            0 => 1,
            1 => 1 + self.below(wave.into()) as u32,
            2 => wave + 1 + self.below(wave.into()) as u32,
            3 | 4 if self.has_barrier && most <= 512 => most,
            3 => 4 * wave,
            _ => wave,
        };
        let items = if self.needs_whole_waves { items.next_multiple_of(wave) } else { items };
        let items = items.clamp(least, most);
        let shape =
            if items % 4 == 0 && self.below(6) == 0 { [items / 4, 2, 2] } else { [items, 1, 1] };
        self.required_size.unwrap_or(shape)
    }

    fn argument(&mut self, index: usize) -> Vec<u8> {
        let Parameter { size, bits, space, .. } = self.parameters[index];
        let place = if self.may_alias && self.below(4) == 0 { 1 } else { index as u64 % 256 + 1 };
        let mut bytes = match (space, size) {
            (Some(AddressSpace::LOCAL | AddressSpace::PRIVATE | AddressSpace::REGION), 4) => {
                (place << 12).to_le_bytes().to_vec()
            }
            (Some(_), 8) if self.below(32) != 0 || !self.may_alias => {
                (place * BUFFER_SPACING).to_le_bytes().to_vec()
            }
            (Some(_), 8) => Vec::new(),
            // Most are sizes and counts.
            (None, 4 | 8) if self.below(3) == 0 => {
                let limit = self.pick(&[8, 200, 600]);
                self.below(limit).to_le_bytes().to_vec()
            }
            _ if bits == 1 => vec![self.below(2) as u8],
            _ => (0..size.div_ceil(4)).flat_map(|_| self.value_or_repeat().to_le_bytes()).collect(),
        };
        bytes.resize(size as usize, 0);
        bytes
    }
}
