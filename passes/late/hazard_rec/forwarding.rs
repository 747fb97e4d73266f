//! Two ways in which gfx11 forwards a VALU result wrongly. A wait for `va_vdst` ends both.

use smallvec::SmallVec;

use super::pattern::{DS, EXPORT, SALU, TRANS, VALU, VMEM};
use super::search::{Reenter, Site, Step};
use crate::target::{Bank, Dependency, PhysReg, reg};

/// Whether `reader` takes a result of a TRANS instruction too soon.
pub fn is_from_trans(reader: Site) -> bool {
    const MOST_VALUS_BETWEEN: u8 = 5;
    const MOST_TRANS_BETWEEN: u8 = 1;
    let sources = vector_sources(reader);
    let visit = |(valus, trans): &mut (u8, u8), site: Site| {
        *valus += u8::from(site.is(VALU));
        *trans += u8::from(site.is(TRANS));
        match site {
            _ if site.is(TRANS) && sources.iter().any(|&it| site.modifies(it)) => Step::Found,
            _ if *valus > MOST_VALUS_BETWEEN || *trans > MOST_TRANS_BETWEEN => Step::EndPath,
            _ if drains_valu(site) => Step::EndPath,
            _ => Step::Onward,
        }
    };
    !sources.is_empty() && reader.walk_back(Reenter::InNewState, (0, 0), visit).has_found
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
    #[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
    struct Path {
        /// A bit for each source whose write has been passed.
        written: u32,
        has_changed_exec: bool,
        /// Since the reader, and then since the later write.
        valus: u8,
    }
    let sources = vector_sources(reader);
    let visit = |path: &mut Path, site: Site| {
        if drains_valu(site) {
            return Step::EndPath;
        }
        if site.is(VALU) {
            let written =
                sources.iter().fold(0, |bits, &it| bits << 1 | u32::from(site.modifies(it)));
            if written & !path.written != 0 && path.has_changed_exec {
                return Step::Found;
            }
            path.valus = if path.written == 0 && written != 0 { 0 } else { path.valus + 1 };
            path.written |= written;
        } else if site.is(SALU) && path.written != 0 {
            path.has_changed_exec |= site.modifies(reg::EXEC);
        }
        let most = if path.written == 0 { MOST_AFTER_LATER_WRITE } else { MOST_BETWEEN_WRITES };
        if path.valus > most { Step::EndPath } else { Step::Onward }
    };
    sources.len() > 1 && reader.walk_back(Reenter::InNewState, Path::default(), visit).has_found
}

fn vector_sources(site: Site) -> SmallVec<[PhysReg; 8]> {
    let sources = site.inst().explicit_uses().filter_map(|source| source.reg.phys());
    let mut sources = SmallVec::from_iter(sources.filter(|reg| reg.bank() == Bank::Vgpr));
    sources.sort_unstable();
    sources.dedup();
    sources
}

fn drains_valu(site: Site) -> bool {
    site.is(VMEM.or(DS).or(EXPORT)) || site.is(SALU) && site.drains(Dependency::VaVdst)
}
