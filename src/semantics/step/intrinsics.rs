//! The intrinsics of generic MIR. Most are another name for a machine instruction.

use smallvec::smallvec;

use super::Step;
use super::address::InBuffer;
use super::alu::signed_if;
use super::bits::Bits;
use super::dpp::Bounds;
use super::elementwise::float;
use crate::mir::{Operand, Preloaded};
use crate::semantics::decode::{matrix, reduction};
use crate::semantics::{
    Barrier, Flow, Given, Half, Lane, MatrixFamily, Meaning, Op, Overflow, Relation, Space, Ty,
};

use crate::target::Generation;

impl Step<'_> {
    /// `name` has neither `llvm.` nor `amdgcn.`.
    pub fn intrinsic(self, name: &str) -> Meaning {
        let all: Vec<&Operand> = self.arguments().collect();
        let argument = |index| self.typed_bits(self.argument(index)?);
        let number = |index| self.immediate(self.argument(index)?);
        if let Some(lane) = lane_operation(name) {
            return self.lane_with(lane, &all);
        }
        if let Some(stem) = machine_stem(name) {
            let is_clamped = name.contains("dot") && number(3)? != 0;
            if is_clamped && name == "fdot2" {
                return Err("its clamp is not modelled".into());
            }
            let overflow = if is_clamped { Overflow::Saturate } else { Overflow::Wrap };
            let sources: Vec<_> =
                all.iter().map(|it| Ok(self.typed_bits(it)?.value())).collect::<Meaning<_>>()?;
            let results =
                (!sources.is_empty()).then(|| self.as_machine(stem, &sources, overflow)).flatten();
            return self
                .set_typed(self.operand(0)?, results.ok_or("its types are not modelled")?[0]);
        }
        let result: Bits = match name {
            "s.barrier" => return self.barrier(Barrier::SignalAndWait),
            "s.barrier.signal" => return self.barrier(Barrier::Signal),
            "s.barrier.wait" => return self.barrier(Barrier::Wait),
            "trap" | "endpgm" => {
                self.domain.flow(if name == "trap" { Flow::Trap } else { Flow::End });
                return Ok(());
            }
            "wave.barrier"
            | "sched.barrier"
            | "sched.group.barrier"
            | "iglp.opt"
            | "s.setprio"
            | "s.sleep"
            | "s.nop"
            | "s.waitcnt"
            | "unreachable" => return Ok(()),
            _ if name.starts_with("s.wait.") => return Ok(()),
            "wavefrontsize" => self.constant(self.target.wave_size().into(), Ty::U32).into(),
            "ballot" => self.ballot(argument(0)?.value()).into(),
            "inverse.ballot" => self.lane_bit(argument(0)?.value()).into(),
            "addrspacecast.nonnull" => self.cast_pointer()?.into(),
            "is.shared" | "is.private" => {
                let space = if name == "is.shared" { Space::Lds } else { Space::Scratch };
                let aperture = self.given(Given::Aperture(space))?;
                argument(0)?.value().field(32, Ty::U32).is(Relation::EQ, aperture).into()
            }
            "div.scale" => {
                let is_numerator = number(2)? != 0;
                return self.each_element(|sources, ty| {
                    let [numerator, denominator, ..] = *sources else { return None };
                    let scaled =
                        if is_numerator { numerator } else { denominator }.cast(float(ty)?);
                    let rest = [denominator, numerator];
                    Some(smallvec![
                        scaled.apply(Op::DivScale, &rest),
                        scaled.apply(Op::DivIsScaled, &rest)
                    ])
                });
            }
            "update.dpp" | "mov.dpp" => {
                let source = usize::from(name == "update.dpp");
                let controls = [
                    number(source + 1)?,
                    number(source + 2)?,
                    number(source + 3)?,
                    number(source + 4)?,
                ];
                let (moved, enabled) = self.dpp(argument(source)?.value(), controls)?;
                Bits::from(moved).or_else(enabled, &argument(0)?)
            }
            "mov.dpp8" => {
                let bounds = Bounds { fetches_inactive: false, reads_zero: true };
                self.dpp8(argument(0)?.value(), number(1)?, bounds).0.into()
            }
            "permlane16" | "permlanex16" | "permlane16.var" | "permlanex16.var" => {
                let [old, source, ref selectors @ .., inactive, zero] = all[..] else {
                    return Err("it lacks an operand".into());
                };
                let (fetches_inactive, reads_zero) =
                    (self.immediate(inactive)? != 0, self.immediate(zero)? != 0);
                self.permute_row(
                    name.contains('x'),
                    source,
                    selectors,
                    Bounds { fetches_inactive, reads_zero },
                    old,
                )?
            }
            "make.buffer.rsrc" => {
                let [base, stride, records, flags] =
                    [argument(0)?, argument(1)?, argument(2)?, argument(3)?];
                let fields = [(base, 48), (stride, 16), (records, 32), (flags, 32)];
                fields.iter().map(|(field, bits)| field.field(0, Ty::unsigned(*bits))).collect()
            }
            _ if name.starts_with("wave.reduce.") => {
                let bits = self.ty(self.operand(0)?)?.bits().min(64) as u8;
                let lane = reduction(&name["wave.reduce.".len()..].to_uppercase(), bits);
                return self.lane_with(lane.ok_or("this intrinsic is not modelled")?, &all);
            }
            _ if name.starts_with("mfma.") => {
                let shape = matrix(&name.to_uppercase().replace('.', "_"))
                    .ok_or("this intrinsic is not modelled")?;
                let operands = [self.argument(0)?, self.argument(1)?, self.argument(2)?];
                return self.multiply_matrices(
                    shape,
                    operands,
                    [number(3)?, number(4)?, number(5)?],
                );
            }
            _ if name.starts_with("wmma.") => return self.wmma_intrinsic(name, &all),
            _ if name.contains(".buffer.") => return self.buffer_intrinsic(name, &all),
            _ => self.given(given(name).ok_or("this intrinsic is not modelled")?)?.into(),
        };
        self.set_typed(self.operand(0)?, result)
    }

    fn wmma_intrinsic(self, name: &str, all: &[&Operand]) -> Meaning {
        let shape = matrix(&name.to_uppercase().replace('.', "_"));
        let mut shape = shape.ok_or("this intrinsic is not modelled")?;
        let is_set = |operand| self.immediate(operand).map(|flag| flag != 0);
        let operands = match *all {
            [a, b, c] => [a, b, c],
            [a, b, c, is_high] => {
                shape.family =
                    MatrixFamily::WmmaGfx11(if is_set(is_high)? { Half::High } else { Half::Low });
                [a, b, c]
            }
            [a_sign, a, b_sign, b, c, clamp] if !shape.a.is_float() => {
                (shape.a, shape.b) =
                    (signed_if(is_set(a_sign)?, shape.a), signed_if(is_set(b_sign)?, shape.b));
                shape.saturates = is_set(clamp)?;
                [a, b, c]
            }
            _ => return Err("this intrinsic is not modelled".into()),
        };
        if self.target.generation() >= Generation::Gfx12 {
            shape.family = MatrixFamily::WmmaGfx12;
        }
        self.multiply_matrices(shape, operands, [0; 3])
    }

    fn buffer_intrinsic(self, name: &str, all: &[&Operand]) -> Meaning {
        let word = |operand| self.value(operand, Ty::U32);
        let (data, descriptor, index, offset, scalar) = match (name.split('.').next(), all) {
            (Some("raw"), [data @ .., descriptor, offset, scalar, _]) => {
                (data, descriptor, None, offset, scalar)
            }
            (Some("struct"), [data @ .., descriptor, index, offset, scalar, _]) => {
                (data, descriptor, Some(word(index)?), offset, scalar)
            }
            _ => return Err("this intrinsic is not modelled".into()),
        };
        let (descriptor, offset, scalar_offset) =
            (self.bits(descriptor)?, word(offset)?, word(scalar)?);
        let at = self.in_buffer(InBuffer { descriptor, index, offset, scalar_offset })?;
        let (_, access) = name.split_once(".buffer.").unwrap_or_default();
        self.buffer_access(&access.to_uppercase().replace('.', "_"), at, data)
    }
}

fn given(name: &str) -> Option<Given> {
    Some(Given::Preloaded(match name {
        "groupstaticsize" => return Some(Given::DynamicLds),
        "wave.id" => return Some(Given::WaveInGroup),
        "workitem.id.x" => Preloaded::WorkItemIdX,
        "workitem.id.y" => Preloaded::WorkItemIdY,
        "workitem.id.z" => Preloaded::WorkItemIdZ,
        "workgroup.id.x" => Preloaded::WorkGroupIdX,
        "workgroup.id.y" => Preloaded::WorkGroupIdY,
        "workgroup.id.z" => Preloaded::WorkGroupIdZ,
        "kernarg.segment.ptr" => Preloaded::KernargSegmentPtr,
        "implicitarg.ptr" => Preloaded::ImplicitArgPtr,
        "dispatch.ptr" => Preloaded::DispatchPtr,
        "dispatch.id" => Preloaded::DispatchId,
        "queue.ptr" => Preloaded::QueuePtr,
        "lds.kernel.id" => Preloaded::LdsKernelId,
        _ => return None,
    }))
}

fn lane_operation(name: &str) -> Option<Lane> {
    Some(match name {
        "readlane" => Lane::Read,
        "readfirstlane" => Lane::ReadFirst,
        "writelane" => Lane::Write,
        "mbcnt.lo" => Lane::CountBelow(Half::Low),
        "mbcnt.hi" => Lane::CountBelow(Half::High),
        "permlane64" => Lane::OtherHalf,
        "permlane16.swap" => Lane::SwapRows(16),
        "permlane32.swap" => Lane::SwapRows(32),
        "ds.bpermute" => Lane::Gather,
        "ds.permute" => Lane::Scatter,
        "ds.swizzle" => Lane::Swizzle,
        _ => return None,
    })
}

/// A `#` stands for the width of the first source.
fn machine_stem(name: &str) -> Option<&'static str> {
    Some(match name {
        "rcp" => "RCP_F#",
        "rsq" => "RSQ_F#",
        "sqrt" => "SQRT_F#",
        "exp2" => "EXP_F#",
        "log" => "LOG_F#",
        "sin" => "SIN_F#",
        "cos" => "COS_F#",
        "fract" => "FRACT_F#",
        "frexp.mant" => "FREXP_MANT_F#",
        "frexp.exp" => "FREXP_EXP_I32_F#",
        "class" => "CMP_CLASS_F#",
        "fmed3" => "MED3_F#",
        "fmad.ftz" => "MAD_F#",
        "fmul.legacy" => "MUL_LEGACY_F#",
        "fma.legacy" => "FMA_LEGACY_F#",
        "div.fmas" => "DIV_FMAS_F#",
        "div.fixup" => "DIV_FIXUP_F#",
        "cubeid" => "CUBEID_F32",
        "cubesc" => "CUBESC_F32",
        "cubetc" => "CUBETC_F32",
        "cubema" => "CUBEMA_F32",
        "mul.u24" => "MUL_U64_U24",
        "mul.i24" => "MUL_I64_I24",
        "mulhi.u24" => "MUL_HI_U32_U24",
        "mulhi.i24" => "MUL_HI_I32_I24",
        "ubfe" => "BFE_U#",
        "sbfe" => "BFE_I#",
        "sffbh" => "FFBH_I32",
        "perm" => "PERM_B32",
        "alignbyte" => "ALIGNBYTE_B32",
        "bitop3" => "BITOP3_B#",
        "lerp" => "LERP_U8",
        "sad.u8" => "SAD_U8",
        "sad.u16" => "SAD_U16",
        "sad.hi.u8" => "SAD_HI_U8",
        "msad.u8" => "MSAD_U8",
        "cvt.pkrtz" => "CVT_PKRTZ_F16_F32",
        "cvt.pk.i16" => "CVT_PK_I16_I32",
        "cvt.pk.u16" => "CVT_PK_U16_U32",
        "cvt.pknorm.i16" => "CVT_PKNORM_I16_F32",
        "cvt.pknorm.u16" => "CVT_PKNORM_U16_F32",
        "cvt.pk.u8.f32" => "CVT_PK_U8_F32",
        "fdot2" => "DOT2_F32_F16",
        "sdot2" => "DOT2_I32_I16",
        "udot2" => "DOT2_U32_U16",
        "sdot4" => "DOT4_I32_I8",
        "udot4" => "DOT4_U32_U8",
        "sdot8" => "DOT8_I32_I4",
        "udot8" => "DOT8_U32_U4",
        _ => return None,
    })
}
