//! Which floats cannot be NaNs.

use super::super::Legalizer;
use crate::edit::generic::{Value, low_mask};
use crate::mir::{FloatFormat, InstFlags};
use crate::target::op;

/// How many definitions one question may look at.
const MOST_STEPS: u32 = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nan {
    Any,
    Signaling,
}

impl Legalizer<'_> {
    pub(in super::super) fn is_never_nan(&self, value: Value, kind: Nan) -> bool {
        self.rules_out(value, kind, &mut { MOST_STEPS })
    }

    fn rules_out(&self, value: Value, kind: Nan, steps_left: &mut u32) -> bool {
        let Some(def) = self.func.def_of(value.reg).filter(|_| *steps_left > 0) else {
            return false;
        };
        *steps_left -= 1;
        if self.func[def].flags.contains(InstFlags::NO_NANS) {
            return true;
        }
        if let Some((format, encoding)) = self.float_number(value) {
            return !is_nan(format, encoding, kind);
        }
        let Some(node) = self.func.node(def) else { return false };
        let mut never = |src: &Value, kind| self.rules_out(*src, kind, steps_left);
        #[rustfmt::skip]
        return match (node.opcode, &node.srcs[..]) {
            (op::G_BUILD_VECTOR, srcs) => srcs.iter().all(|src| never(src, kind)),
            (op::G_FMINNUM | op::G_FMAXNUM, srcs) => srcs.iter().any(|src| never(src, kind)),
            (op::G_FMINNUM_IEEE | op::G_FMAXNUM_IEEE, [x, y]) => {
                kind == Nan::Signaling
                    || (never(x, Nan::Any) && never(y, Nan::Signaling))
                    || (never(x, Nan::Signaling) && never(y, Nan::Any))
            }
            (op::G_FADD | op::G_FSUB | op::G_FMUL | op::G_FDIV | op::G_FREM | op::G_FMA | op::G_FMAD
            | op::G_FSIN | op::G_FCOS | op::G_FPEXT | op::G_FPTRUNC | op::G_FCANONICALIZE, _) => {
                kind == Nan::Signaling
            }
            _ => false,
        };
    }
}

fn is_nan(format: FloatFormat, encoding: u64, kind: Nan) -> bool {
    let (bits, fraction) = match format {
        FloatFormat::Half => (16, 10),
        FloatFormat::BFloat => (16, 7),
        FloatFormat::Single => (32, 23),
        FloatFormat::Double => (64, 52),
    };
    let magnitude = u128::from(encoding) & low_mask(bits - 1);
    let is_quiet = magnitude >> (fraction - 1) & 1 == 1;
    magnitude > low_mask(bits - 1) - low_mask(fraction) && (kind == Nan::Any || !is_quiet)
}
