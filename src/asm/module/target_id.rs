//! The processor and the settings under which a code object runs, as in
//! `amdgcn-amd-amdhsa--gfx90a:xnack-`.

use std::fmt::{self, Display};

use crate::asm::{Listing, Result};
use crate::diagnostic::Diagnostic;
use crate::mir::IrFunction;
use crate::target::{Feature, Os, Target, feature};
use crate::text::File;

const SETTINGS: [(&str, Feature); 2] =
    [("sramecc", feature::SRAMECC_SUPPORT), ("xnack", feature::XNACK_SUPPORT)];

pub struct TargetId<'a> {
    pub target: &'a Target,
    pub version: i64,
    triple: &'a str,
    /// For each of `SETTINGS`.
    settings: [Setting; 2],
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Setting {
    Unsupported,
    /// The code runs either way.
    Any,
    Stated(bool),
}

impl<'a> TargetId<'a> {
    /// The options settle each setting, or else the first function that takes a side.
    pub fn of(file: &'a File, target: &'a Target, listings: &[Listing]) -> Result<Self> {
        let of_function = |function: &IrFunction, name| {
            request(&file.options().features, name)
                .or_else(|| request(function.attributes.get("target-features")?, name))
        };
        let settings = SETTINGS.map(|(name, support)| {
            let mut targets = file.entries().map(|entry| entry.1);
            let of_functions = file.module().functions.iter().find_map(|function| {
                let own = if function.is_declaration { None } else { targets.next() };
                match own.unwrap_or(target).has(support) {
                    true => of_function(function, name).map(Setting::Stated),
                    false => Some(Setting::Unsupported),
                }
            });
            match request(&file.options().features, name).map(Setting::Stated).or(of_functions) {
                _ if !target.has(support) => Setting::Unsupported,
                setting => setting.unwrap_or(Setting::Any),
            }
        });
        let version = file.module().code_object_version(file.release());
        if target.os() == Os::AmdHsa && !(4..=6).contains(&version) {
            return Err(Diagnostic::error(format!(
                "the code object version is {version}, and must be 4, 5 or 6"
            ))
            .at(file.ir().place_of(file.release().code_object_version_flag())));
        }
        for Listing { profile, .. } in listings {
            let (cx, name) = (profile.cx, &profile.cx.ir.name);
            let clash =
                SETTINGS.into_iter().zip(settings).find(|&((setting, support), of_module)| {
                    cx.target.has(support)
                        && of_function(cx.ir, setting)
                            .is_some_and(|own| Setting::Stated(own) != of_module)
                });
            let error = match clash {
                Some(((setting, _), _)) => format!("'{name}' and its module differ in {setting}"),
                None if version < 6 && cx.target.has(feature::REQUIRES_COV6) => {
                    format!("{} needs code object version 6", cx.target.cpu())
                }
                None => continue,
            };
            return Err(Diagnostic::error(error).at(profile.span));
        }
        Ok(Self { target, version, triple: file.triple(), settings })
    }

    pub fn has_xnack(&self) -> bool {
        self.settings[1] != Setting::Unsupported
    }

    /// Whether memory accesses may be replayed.
    pub fn may_replay(&self) -> bool {
        matches!(self.settings[1], Setting::Any | Setting::Stated(true))
    }
}

/// Whether a list of features last turns `name` on or off.
fn request(features: &str, name: &str) -> Option<bool> {
    let item = features.rsplit(',').find(|item| item.strip_prefix(['+', '-']) == Some(name))?;
    Some(item.starts_with('+'))
}

impl Display for TargetId<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut parts = Vec::from_iter(self.triple.splitn(4, '-'));
        if parts.get(1).is_some_and(|vendor| ["amdhsa", "amdpal", "mesa3d"].contains(vendor)) {
            parts.insert(1, "");
        }
        for at in 0..4 {
            write!(
                f,
                "{}-",
                parts.get(at).map_or("", |&part| if part.is_empty() { "unknown" } else { part })
            )?;
        }
        f.write_str(numbered(self.target.cpu()))?;
        for ((name, _), setting) in SETTINGS.into_iter().zip(self.settings) {
            if let (Os::AmdHsa, Setting::Stated(is_on)) = (self.target.os(), setting) {
                write!(f, ":{name}{}", if is_on { '+' } else { '-' })?;
            }
        }
        Ok(())
    }
}

/// Processors before gfx9 also go by the names of their products.
fn numbered(cpu: &str) -> &str {
    match cpu {
        "generic" | "tahiti" => "gfx600",
        "pitcairn" | "verde" => "gfx601",
        "hainan" | "oland" => "gfx602",
        "generic-hsa" | "kaveri" => "gfx700",
        "hawaii" => "gfx701",
        "kabini" | "mullins" => "gfx703",
        "bonaire" => "gfx704",
        "carrizo" => "gfx801",
        "iceland" | "tonga" => "gfx802",
        "fiji" | "polaris10" | "polaris11" => "gfx803",
        "tongapro" => "gfx805",
        "stoney" => "gfx810",
        _ => cpu,
    }
}

/// The major and minor version and the stepping: 9, 0 and 10 for gfx90a.
pub fn isa_version(cpu: &str) -> [u32; 3] {
    let digits = numbered(cpu).trim_start_matches("gfx");
    let parts = match digits.strip_suffix("-generic") {
        Some(family) => {
            family.split_once('-').map_or([family, "0", "0"], |(major, minor)| [major, minor, "0"])
        }
        None => {
            let (major, rest) = digits.split_at(digits.len().saturating_sub(2));
            [major, &rest[..1], &rest[1..]]
        }
    };
    std::array::from_fn(|at| {
        u32::from_str_radix(parts[at], if at == 2 { 16 } else { 10 }).unwrap_or(0)
    })
}
