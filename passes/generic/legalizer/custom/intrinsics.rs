//! The intrinsics that are rewritten. All others are legal as they stand.

use super::super::{Legalized, Legalizer};
use super::address_space::Null;
use super::ids::{Axis::*, Cluster};
use super::{float_division, roots};
use crate::edit::generic::{Node, S32, S64};
use crate::mir::{AddressSpace, Operand, Preloaded, Type};
use crate::target::intrinsic::*;
use crate::target::{Generation, Intrinsic, Opcode, op};

impl Legalizer<'_> {
    pub(in super::super) fn intrinsic(
        &mut self,
        node: &Node,
        intrinsic: Intrinsic,
    ) -> Option<Legalized> {
        match intrinsic {
            AMDGCN_IF => self.divergent_branch(node, op::SI_IF),
            AMDGCN_ELSE => self.divergent_branch(node, op::SI_ELSE),
            AMDGCN_LOOP => self.divergent_branch(node, op::SI_LOOP),

            AMDGCN_ADDRSPACECAST_NONNULL => self.address_space_cast(node, Null::Impossible),
            AMDGCN_IS_SHARED => self.is_in_segment(node, AddressSpace::LOCAL),
            AMDGCN_IS_PRIVATE => self.is_in_segment(node, AddressSpace::PRIVATE),

            AMDGCN_KERNARG_SEGMENT_PTR => self.kernel_arguments(node),
            AMDGCN_IMPLICITARG_PTR => self.implicit_arguments(node),
            AMDGCN_DISPATCH_PTR => self.preloaded_value(node, Preloaded::DispatchPtr),
            AMDGCN_DISPATCH_ID => self.preloaded_value(node, Preloaded::DispatchId),
            AMDGCN_QUEUE_PTR => self.preloaded_value(node, Preloaded::QueuePtr),
            AMDGCN_IMPLICIT_BUFFER_PTR => self.preloaded_value(node, Preloaded::ImplicitBufferPtr),
            AMDGCN_LDS_KERNEL_ID => self.preloaded_value(node, Preloaded::LdsKernelId),

            AMDGCN_WORKITEM_ID_X => self.work_item_id(node, X),
            AMDGCN_WORKITEM_ID_Y => self.work_item_id(node, Y),
            AMDGCN_WORKITEM_ID_Z => self.work_item_id(node, Z),
            AMDGCN_WORKGROUP_ID_X => self.work_group_id(node, X),
            AMDGCN_WORKGROUP_ID_Y => self.work_group_id(node, Y),
            AMDGCN_WORKGROUP_ID_Z => self.work_group_id(node, Z),
            AMDGCN_CLUSTER_ID_X => self.cluster_value(node, Cluster::Id(X)),
            AMDGCN_CLUSTER_ID_Y => self.cluster_value(node, Cluster::Id(Y)),
            AMDGCN_CLUSTER_ID_Z => self.cluster_value(node, Cluster::Id(Z)),
            AMDGCN_CLUSTER_WORKGROUP_ID_X => self.cluster_value(node, Cluster::Member(X)),
            AMDGCN_CLUSTER_WORKGROUP_ID_Y => self.cluster_value(node, Cluster::Member(Y)),
            AMDGCN_CLUSTER_WORKGROUP_ID_Z => self.cluster_value(node, Cluster::Member(Z)),
            AMDGCN_CLUSTER_WORKGROUP_FLAT_ID => self.cluster_value(node, Cluster::FlatMember),
            AMDGCN_CLUSTER_WORKGROUP_MAX_ID_X => self.cluster_value(node, Cluster::Last(X)),
            AMDGCN_CLUSTER_WORKGROUP_MAX_ID_Y => self.cluster_value(node, Cluster::Last(Y)),
            AMDGCN_CLUSTER_WORKGROUP_MAX_ID_Z => self.cluster_value(node, Cluster::Last(Z)),
            AMDGCN_CLUSTER_WORKGROUP_MAX_FLAT_ID => self.cluster_value(node, Cluster::FlatLast),
            R600_READ_NGROUPS_X => self.group_count(node, X),
            R600_READ_NGROUPS_Y => self.group_count(node, Y),
            R600_READ_NGROUPS_Z => self.group_count(node, Z),
            R600_READ_LOCAL_SIZE_X => self.group_size(node, X),
            R600_READ_LOCAL_SIZE_Y => self.group_size(node, Y),
            R600_READ_LOCAL_SIZE_Z => self.group_size(node, Z),
            AMDGCN_WAVE_ID => self.wave_id(node),
            AMDGCN_WAVEFRONTSIZE => {
                self.constant(node.result()?, self.cx.target.wave_size());
                Some(Legalized::Replaced)
            }

            AMDGCN_FDIV_FAST => self.expand_float(node, |[x, y]| float_division::divide_fast(x, y)),
            AMDGCN_RSQ_CLAMP if self.cx.target.generation() >= Generation::Gfx8 => {
                self.expand_float(node, |[x]| roots::clamped_rsq(x))
            }
            AMDGCN_FMED3 => Some(self.become_opcode(node, op::G_AMDGPU_FMED3)),

            AMDGCN_READFIRSTLANE | AMDGCN_READLANE | AMDGCN_PERMLANE64 | AMDGCN_MOV_DPP8 => {
                self.lane_operation(node, intrinsic, &[0])
            }
            AMDGCN_WRITELANE => self.lane_operation(node, intrinsic, &[0, 2]),
            AMDGCN_PERMLANE16
            | AMDGCN_PERMLANEX16
            | AMDGCN_SET_INACTIVE
            | AMDGCN_SET_INACTIVE_CHAIN_ARG
            | AMDGCN_UPDATE_DPP => self.lane_operation(node, intrinsic, &[0, 1]),

            AMDGCN_MAKE_BUFFER_RSRC => self.make_resource(node),
            AMDGCN_S_BUFFER_LOAD => self.scalar_buffer_load(node),
            AMDGCN_S_BUFFER_PREFETCH_DATA => self.scalar_buffer_prefetch(node),
            AMDGCN_IMAGE_BVH_INTERSECT_RAY => self.intersect_ray(node),
            AMDGCN_IMAGE_BVH_DUAL_INTERSECT_RAY => {
                self.intersect_instance_ray(node, op::G_AMDGPU_BVH_DUAL_INTERSECT_RAY)
            }
            AMDGCN_IMAGE_BVH8_INTERSECT_RAY => {
                self.intersect_instance_ray(node, op::G_AMDGPU_BVH8_INTERSECT_RAY)
            }
            AMDGCN_COOPERATIVE_ATOMIC_LOAD_32X4B
            | AMDGCN_COOPERATIVE_ATOMIC_LOAD_16X8B
            | AMDGCN_COOPERATIVE_ATOMIC_LOAD_8X16B => {
                let memory = *self.func[node.id].memory.first()?;
                self.load(op::G_LOAD, node.result()?, node.source()?, memory);
                Some(Legalized::Replaced)
            }
            AMDGCN_COOPERATIVE_ATOMIC_STORE_32X4B
            | AMDGCN_COOPERATIVE_ATOMIC_STORE_16X8B
            | AMDGCN_COOPERATIVE_ATOMIC_STORE_8X16B => {
                let memory = *self.func[node.id].memory.first()?;
                self.store(*node.srcs.get(1)?, node.source()?, memory);
                Some(Legalized::Replaced)
            }

            AMDGCN_DEAD => {
                node.defs.iter().for_each(|&result| _ = self.undefined(result));
                Some(Legalized::Replaced)
            }
            _ if let Some(image) = intrinsic.image() => self.image(node, image),
            _ if let Some(buffer) = intrinsic.buffer() => self.buffer(node, buffer),
            _ if let Some(ty) = sparsity_index_type(intrinsic) => {
                self.widen_sparsity_index(node, ty)
            }
            _ => Some(Legalized::Legal),
        }
    }

    /// Turns a call into `opcode`, on the same operands.
    pub(super) fn become_opcode(&mut self, node: &Node, opcode: Opcode) -> Legalized {
        let mut inst = self.func.inst_mut(node.id);
        inst.opcode = opcode;
        inst.operands.retain(|operand| !matches!(operand, Operand::Intrinsic(_)));
        Legalized::Changed
    }

    /// The index of a sparse matrix product follows its three matrices, and fills its registers.
    fn widen_sparsity_index(&mut self, node: &Node, ty: Type) -> Option<Legalized> {
        const INDEX: usize = 3;
        let index = node.srcs.get(INDEX).copied().filter(|index| index.ty.is_scalar())?;
        if index.ty != ty {
            let wide = self.resize(op::G_ANYEXT, ty, index);
            self.set_source(node.id, INDEX, wide);
        }
        Some(Legalized::Legal)
    }
}

fn sparsity_index_type(intrinsic: Intrinsic) -> Option<Type> {
    let shape = intrinsic.name().strip_prefix("llvm.amdgcn.swmmac.")?;
    Some(if shape.contains("x128.") { S64 } else { S32 })
}
