//! Two ways in which gfx11 forwards a VALU result wrongly. A wait for `va_vdst` ends both.

use smallvec::SmallVec;

use super::pattern::{DS, EXPORT, SALU, TRANS, VALU, VMEM};
use super::reach::{Hazard, Question};
use super::search::{Site, Step};
use crate::target::{Bank, Dependency, PhysReg, reg};

/// Whether `reader` takes a result of a TRANS instruction too soon.
pub fn is_from_trans(reader: Site) -> bool {
    const MOST_VALUS_BETWEEN: u8 = 5;
    const MOST_TRANS_BETWEEN: u8 = 1;
    let follows_write = |regs: &[PhysReg]| {
        reader.is_reached(Hazard::TransUse.of(regs), |[valus, trans, _], site| {
            *valus += u8::from(site.is(VALU));
            *trans += u8::from(site.is(TRANS));
            match site {
                _ if site.is(TRANS) && regs.iter().all(|&it| site.modifies(it)) => Step::Found,
                _ if *valus > MOST_VALUS_BETWEEN || *trans > MOST_TRANS_BETWEEN => Step::EndPath,
                _ if drains_valu(site) => Step::EndPath,
                _ => Step::Onward,
            }
        })
    };
    // Most instructions follow no TRANS instruction at all.
    follows_write(&[]) && vector_sources(reader).chunks(1).any(follows_write)
}

/// Whether `reader` ends this sequence, in wave64:
///
/// ```text
/// a VALU instruction writes one source
///     at most two more, and among them the SALU writes EXEC
/// a VALU instruction writes another source
///     at most four more
/// the reader
/// ```
pub fn is_partial(reader: Site) -> bool {
    const MOST_AFTER_LATER_WRITE: u8 = 4;
    const MOST_BETWEEN_WRITES: u8 = 2;
    let writes_exec = |site: Site| site.is(SALU) && site.modifies(reg::EXEC);
    let follows_exec_write = || {
        reader.is_reached(Hazard::PartialForwarding.of(&[]), |[valus, ..], site| {
            *valus += u8::from(site.is(VALU));
            match site {
                _ if writes_exec(site) => Step::Found,
                _ if *valus > MOST_AFTER_LATER_WRITE + 1 + MOST_BETWEEN_WRITES => Step::EndPath,
                _ => Step::Onward,
            }
        })
    };
    let sources = vector_sources(reader);
    if sources.len() < 2 || !follows_exec_write() {
        return false;
    }
    // `valus` counts from the reader, and then from the later write. `passed` has a bit a source.
    reader.is_reached(Hazard::PartialForwarding.of(&sources), |[valus, passed, exec], site| {
        if drains_valu(site) {
            return Step::EndPath;
        }
        if site.is(VALU) {
            let written =
                sources.iter().fold(0, |bits, &it| bits << 1 | u8::from(site.modifies(it)));
            if written & !*passed != 0 && *exec != 0 {
                return Step::Found;
            }
            *valus = if *passed == 0 && written != 0 { 0 } else { *valus + 1 };
            *passed |= written;
        }
        *exec |= u8::from(*passed != 0 && writes_exec(site));
        let most = if *passed == 0 { MOST_AFTER_LATER_WRITE } else { MOST_BETWEEN_WRITES };
        if *valus > most { Step::EndPath } else { Step::Onward }
    })
}

fn vector_sources(site: Site) -> SmallVec<[PhysReg; Question::MOST_REGS]> {
    let sources = site.inst().explicit_uses().filter_map(|source| source.reg.phys());
    let mut sources = SmallVec::from_iter(sources.filter(|reg| reg.bank() == Bank::Vgpr));
    sources.sort_unstable();
    sources.dedup();
    sources
}

fn drains_valu(site: Site) -> bool {
    site.is(VMEM.or(DS).or(EXPORT)) || site.is(SALU) && site.drains(Dependency::VaVdst)
}
