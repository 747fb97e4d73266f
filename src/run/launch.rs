//! What to run, and on what.

/// A kernel or a function, with its grid and its inputs. Start from `Launch::default()`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Launch {
    /// What to run. It may be left out if the file has one kernel, or only one function.
    pub function: Option<String>,
    /// How many workgroups there are along x, y and z.
    pub workgroups: [u32; 3],
    /// Work-items along x, y and z. The default is the size that the kernel requires, or one wave.
    pub workgroup_size: Option<[u32; 3]>,
    /// Bytes of LDS beyond the kernel's own.
    pub dynamic_lds: u32,
    /// A kernel's arguments, in order.
    pub arguments: Vec<Argument>,
    /// What physical registers such as `vgpr0` or `sgpr4_sgpr5` hold at the start.
    pub registers: Vec<(String, RegisterValue)>,
    /// Makes up what the launch does not give: memory outside the buffers, and the results of calls
    /// and instructions that cannot be run. Only the last workgroup then runs.
    pub seed: Option<u64>,
    /// The dwords that the seed chooses from. It makes up any, if there are none.
    pub fill: Vec<u32>,
    /// Registers such as `vgpr1` or `%7` to add to [`Execution::registers`](super::Execution).
    pub shown: Vec<String>,
    /// What an [`Observer`](super::Observer) is told of.
    pub trace: Option<Trace>,
    /// How many instructions the waves of one workgroup may execute.
    pub max_steps: u64,
    /// How many bytes the buffers may take, and the stacks of one workgroup.
    pub max_memory: u64,
    /// The release of LLVM that wrote the file, where the file does not tell.
    pub llvm: Option<u32>,
    /// The processor, for functions that name none themselves.
    pub cpu: Option<String>,
    /// As for `-mattr`.
    pub features: String,
}

impl Default for Launch {
    fn default() -> Self {
        Self {
            function: None,
            workgroups: [1; 3],
            workgroup_size: None,
            dynamic_lds: 0,
            arguments: Vec::new(),
            registers: Vec::new(),
            seed: None,
            fill: Vec::new(),
            shown: Vec::new(),
            trace: None,
            max_steps: 20_000_000,
            max_memory: 1 << 30,
            llvm: None,
            cpu: None,
            features: String::new(),
        }
    }
}

/// An argument of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    /// A buffer that starts with these bytes. The kernel gets its address.
    Buffer(Vec<u8>),
    /// A buffer of so many zero bytes.
    Zeros(u64),
    /// These bytes, lowest first.
    Value(Vec<u8>),
}

/// What a register starts with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RegisterValue {
    /// A value, or the address of a buffer, in every lane.
    Same(Argument),
    /// A value for each lane. A list that is shorter than the wave repeats.
    Lanes(Vec<Vec<u8>>),
    /// Each lane's own number.
    LaneNumber,
}

/// Which instructions to trace.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Trace {
    /// Only this wave's.
    pub wave: Option<WaveId>,
    /// Only those that change one of these registers, if there are any.
    pub registers: Vec<String>,
}

/// A wave of the launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WaveId {
    /// The workgroups are numbered with x running fastest.
    pub workgroup: u64,
    /// Its number in the workgroup.
    pub wave: u32,
}
