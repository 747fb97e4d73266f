//! Lays out the address of a ray's intersection with a bounding volume hierarchy (BVH).

use super::super::{Legalized, Legalizer};
use super::emit::Operands;
use crate::diagnostic::Diagnostic;
use crate::edit::generic::{DWORD, Dst, Node, S16, S32, V2S16, V2S32, Value, Values};
use crate::mir::Operand;
use crate::target::{Generation, ImageOperation, Opcode, RayIntersection, feature, op};

impl Legalizer<'_> {
    pub(super) fn intersect_ray(&mut self, node: &Node) -> Option<Legalized> {
        if !self.cx.target.has(feature::GFX10_A_ENCODING) {
            return self.unsupported(node);
        }
        let (result, [pointer, extent, origin, direction, inverse, resource]) = node.operands()?;
        let is_a16 = direction.ty.scalar_type() == S16;
        let vector = if is_a16 { S16 } else { S32 }.with_count(3);
        let types = [extent.ty, origin.ty, direction.ty, inverse.ty];
        if types != [S32, S32.with_count(3), vector, vector] || !matches!(pointer.bits(), 32 | 64) {
            return None;
        }
        let (target, is_64) = (self.cx.target, pointer.bits() > DWORD);
        let is_grouped = target.generation() >= Generation::Gfx11;
        let dwords =
            [pointer, extent, origin, direction, inverse].map(Value::bits).iter().sum::<u32>()
                / DWORD;
        let registers = if is_grouped { 5 - u32::from(is_a16) } else { dwords };
        let is_nsa = target.generation() >= Generation::Gfx12
            || (target.has(feature::NSA_ENCODING)
                && registers <= target.nsa_max_size(ImageOperation::default()));

        let mut address = if is_nsa && is_grouped {
            let mut groups = Values::from_slice(&[pointer, extent, self.rebuilt(origin)]);
            match is_a16 {
                true => groups.push(self.interleaved(direction, inverse)),
                false => groups.extend([direction, inverse].map(|it| self.rebuilt(it))),
            }
            groups
        } else {
            self.ray_dwords([pointer, extent, origin, direction, inverse])
        };
        if !is_nsa {
            address = Values::from_elem(self.merge(S32.with_count(dwords), &address), 1);
        }
        let number = target.ray_opcode_number(RayIntersection::Single { is_64, is_a16, is_nsa });
        let mut operands = Operands::from_elem(Operand::Imm(number), 1);
        operands.extend(address.into_iter().chain([resource]).map(Operand::from));
        operands.push(Operand::Imm(is_a16.into()));
        let new = self.anew(op::G_AMDGPU_BVH_INTERSECT_RAY, &[result.into()], &operands);
        self.copy_memory(node, new);
        Some(Legalized::Replaced)
    }

    /// The forms that take an instance mask, and give back the ray in the instance's space.
    pub(super) fn intersect_instance_ray(
        &mut self,
        node: &Node,
        opcode: Opcode,
    ) -> Option<Legalized> {
        if !self.cx.target.has(feature::BVH_DUAL_BVH_8_INSTS) {
            return self.unsupported(node);
        }
        let [pointer, extent, mask, origin, direction, offsets, resource] = node.srcs[..] else {
            return None;
        };
        let results: [Value; 3] = node.defs[..].try_into().ok().filter(|_| extent.ty == S32)?;
        let is_dual = opcode == op::G_AMDGPU_BVH_DUAL_INTERSECT_RAY;
        let kind = if is_dual { RayIntersection::Dual } else { RayIntersection::Eight };
        let mask = self.resize(op::G_ANYEXT, S32, mask);
        let both = self.merge(V2S32, &[extent, mask]);
        let mut operands =
            Operands::from_elem(Operand::Imm(self.cx.target.ray_opcode_number(kind)), 1);
        operands.extend([pointer, both, origin, direction, offsets, resource].map(Operand::from));
        let new = self.anew(opcode, &results.map(Dst::from), &operands);
        self.copy_memory(node, new);
        Some(Legalized::Replaced)
    }

    fn unsupported(&mut self, node: &Node) -> Option<Legalized> {
        self.report(node, Diagnostic::error("intrinsic not supported on subtarget"));
        None
    }

    /// A vector of the same elements, from which the artifact combiner may go on.
    fn rebuilt(&mut self, vector: Value) -> Value {
        let elements = self.unmerge(S32, vector);
        self.merge(vector.ty, &elements)
    }

    /// A dword for each axis, with the inverse in its low half.
    fn interleaved(&mut self, direction: Value, inverse: Value) -> Value {
        let [direction, inverse] = [direction, inverse].map(|it| self.unmerge(S16, it));
        let dwords = Values::from_iter(inverse.into_iter().zip(direction).map(|halves| {
            let pair = self.merge(V2S16, &<[Value; 2]>::from(halves));
            self.op(op::G_BITCAST, S32, &[pair])
        }));
        self.merge(S32.with_count(3), &dwords)
    }

    fn ray_dwords(&mut self, parts: [Value; 5]) -> Values {
        let (mut dwords, mut halves) = (Values::new(), Values::new());
        for part in parts {
            match part.ty.scalar_type() {
                S16 => halves.extend(self.unmerge(S16, part)),
                _ if part.bits() == DWORD => dwords.push(part),
                _ => dwords.extend(self.unmerge(S32, part)),
            }
        }
        dwords.extend(halves.chunks(2).map(|pair| self.merge(S32, pair)));
        dwords
    }
}
