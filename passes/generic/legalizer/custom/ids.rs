//! Where a lane is in the grid: its work-item, wave, work-group and cluster.

use super::super::{Legalized, Legalizer};
use super::arguments::Input;
use crate::edit::generic::{Dst, Node, S1, S32, Value};
use crate::mir::IntPredicate::Eq;
use crate::mir::{Align, Context, InstFlags, Operand, Preloaded};
use crate::target::abi::hardware_field;
use crate::target::{CallingConv, PhysReg, class, feature, op};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Axis {
    X,
    Y,
    Z,
}

/// A fact about the cluster of work-groups that a lane runs in.
#[derive(Clone, Copy)]
pub enum Cluster {
    /// Its place in the grid.
    Id(Axis),
    /// The place in it of the lane's work-group.
    Member(Axis),
    FlatMember,
    /// The place in it of its last work-group.
    Last(Axis),
    FlatLast,
}

/// What the attribute `amdgpu-cluster-dims` says.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ClusterSize {
    Unknown,
    NoClusters,
    Variable,
    Fixed([u32; 3]),
}

impl Legalizer<'_> {
    pub(super) fn work_item_id(&mut self, node: &Node, axis: Axis) -> Option<Legalized> {
        use Preloaded::{WorkItemIdX, WorkItemIdY, WorkItemIdZ};
        let (result, id) = (node.result()?, [WorkItemIdX, WorkItemIdY, WorkItemIdZ][axis as usize]);
        let required = self.cx.ir.required_work_group_size.map(|size| size[axis as usize]);
        let last = required.unwrap_or_else(|| self.cx.flat_work_group_size().max).wrapping_sub(1);
        let has_own_register = self.func.info.arguments[id]
            .is_some_and(|it| it.mask.is_none_or(|mask| mask == u32::MAX));
        match last.checked_ilog2() {
            None => self.constant(result, 0),
            Some(top_bit) if has_own_register => {
                let whole = self.preloaded(S32.into(), id)?;
                self.op_with_bits(op::G_ASSERT_ZEXT, result, whole, top_bit + 1)
            }
            Some(_) => self.preloaded(result.into(), id)?,
        };
        Some(Legalized::Replaced)
    }

    pub(super) fn work_group_id(&mut self, node: &Node, axis: Axis) -> Option<Legalized> {
        let result = node.result().filter(|result| result.ty == S32)?;
        if !self.cx.target.has(feature::CLUSTERS) {
            return self.grid_position(result.into(), axis).map(|_| Legalized::Replaced);
        }
        let [cluster, member, last] = [Cluster::Id, Cluster::Member, Cluster::Last]
            .map(|fact| self.cluster_fact(S32.into(), fact(axis)));
        let size = self.with_constant(op::G_ADD, last?, 1);
        let first = self.binary(op::G_MUL, cluster?, size);
        let in_grid = self.binary(op::G_ADD, member?, first);
        match ClusterSize::of(&self.cx) {
            ClusterSize::Fixed(_) | ClusterSize::Variable => self.op(op::COPY, result, &[in_grid]),
            ClusterSize::NoClusters => self.op(op::COPY, result, &[cluster?]),
            ClusterSize::Unknown => {
                let number = self.hardware_constant(S32.into(), hardware_field::CLUSTER_ID);
                let zero = self.constant(S32, 0);
                let is_alone = self.icmp(Eq, S1, number, zero);
                self.op(op::G_SELECT, result, &[is_alone, cluster?, in_grid])
            }
        };
        Some(Legalized::Replaced)
    }

    pub(super) fn cluster_value(&mut self, node: &Node, fact: Cluster) -> Option<Legalized> {
        let result = node.result().filter(|_| self.cx.target.has(feature::CLUSTERS))?;
        self.cluster_fact(result.into(), fact).map(|_| Legalized::Replaced)
    }

    pub(super) fn wave_id(&mut self, node: &Node) -> Option<Legalized> {
        let result = node.result().filter(|_| self.cx.target.has(feature::ARCHITECTED_SGPRS))?;
        let whole = self.emit(op::COPY, S32, &[PhysReg::ttmp(8).into()], InstFlags::empty());
        let [start, bits] = [25, 5].map(|number| self.constant(S32, number));
        self.op(op::G_UBFX, result, &[whole, start, bits]);
        Some(Legalized::Replaced)
    }

    pub(super) fn group_count(&mut self, node: &Node, axis: Axis) -> Option<Legalized> {
        self.grid_argument(node, axis as i64)
    }

    pub(super) fn group_size(&mut self, node: &Node, axis: Axis) -> Option<Legalized> {
        self.grid_argument(node, 6 + axis as i64)
    }

    /// One of the dwords about the grid that start a kernel's arguments where no runtime is named.
    fn grid_argument(&mut self, node: &Node, index: i64) -> Option<Legalized> {
        self.load_kernel_argument(node.result()?.into(), 4 * index, Align::covering(4))?;
        Some(Legalized::Replaced)
    }

    /// That of the cluster if there are clusters, or else that of the work-group.
    fn grid_position(&mut self, dst: Dst, axis: Axis) -> Option<Value> {
        use Preloaded::{WorkGroupIdX, WorkGroupIdY, WorkGroupIdZ};
        if !has_ids_in_trap_registers(&self.cx) {
            return self.preloaded(dst, [WorkGroupIdX, WorkGroupIdY, WorkGroupIdZ][axis as usize]);
        }
        // The hardware leaves Z zero unless it is asked for.
        let (conv, attributes) = (self.cx.ir.calling_conv, &self.cx.ir.attributes);
        let has_z = !conv.is_entry() || !attributes.has("amdgpu-no-workgroup-id-z");
        match axis {
            Axis::X => self.trap_register(dst, 9, None),
            Axis::Y => self.trap_register(dst, 7, has_z.then_some(0xffff)),
            Axis::Z => self.trap_register(dst, 7, Some(0xffff_0000)),
        }
    }

    fn cluster_fact(&mut self, dst: Dst, fact: Cluster) -> Option<Value> {
        let dst = self.register_for(dst).into();
        let nibble = match (fact, ClusterSize::of(&self.cx)) {
            (Cluster::Id(axis), _) => return self.grid_position(dst, axis),
            (Cluster::FlatMember, _) => {
                return Some(self.hardware_constant(dst, hardware_field::PLACE_IN_CLUSTER));
            }
            _ if !has_ids_in_trap_registers(&self.cx) => return Some(self.undefined(dst)),
            (Cluster::Member(axis), ClusterSize::Fixed(size)) if size[axis as usize] == 1 => {
                return Some(self.constant(dst, 0));
            }
            (Cluster::Last(axis), ClusterSize::Fixed(size)) => {
                return Some(self.constant(dst, size[axis as usize].wrapping_sub(1)));
            }
            (Cluster::Member(axis), _) => axis as u32,
            (Cluster::Last(axis), _) => 3 + axis as u32,
            (Cluster::FlatLast, _) => 6,
        };
        self.trap_register(dst, 6, Some(0xf << (4 * nibble)))
    }

    fn trap_register(&mut self, dst: Dst, number: u32, mask: Option<u32>) -> Option<Value> {
        self.input(dst, Input { reg: PhysReg::ttmp(number), class: class::SReg_32, ty: S32, mask })
    }

    fn hardware_constant(&mut self, dst: Dst, field: i16) -> Value {
        let field = Operand::Imm(field.cast_unsigned().into());
        self.machine_value(op::S_GETREG_B32_const, (dst, class::SReg_32), field)
    }
}

fn has_ids_in_trap_registers(cx: &Context) -> bool {
    let conv = cx.ir.calling_conv;
    cx.target.has(feature::ARCHITECTED_SGPRS) && (conv.is_compute() || conv == CallingConv::Gfx)
}

impl ClusterSize {
    fn of(cx: &Context) -> Self {
        let sizes: Option<[u32; 3]> =
            cx.ir.attributes.get("amdgpu-cluster-dims").and_then(|list| {
                let sizes: Option<Vec<u32>> =
                    list.split(',').map(|it| it.trim().parse().ok()).collect();
                sizes?.try_into().ok()
            });
        match sizes {
            None => Self::Unknown,
            Some([0, 0, 0]) => Self::NoClusters,
            Some([1024, 1024, 1024]) => Self::Variable,
            Some(sizes) => Self::Fixed(sizes),
        }
    }
}
