//! Links the release program so that it starts quickly, since starting is most of a usual run.
//!
//! rustc's `crt-static` would do, but a package cannot ask for it. So the linker is given a folder in which the
//! libraries that rustc names are static ones. If that gives no program that runs, the linking stays rustc's own.

use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

/// Linker scripts that stand in for the shared libraries.
const STAND_INS: [(&str, &str); 3] = [
    ("libc.so", "GROUP(-l:libc.a -l:libgcc_eh.a -l:libgcc.a)"),
    ("libm.so", "GROUP(-l:libm.a)"),
    ("libgcc_s.so", "GROUP(-l:libgcc_eh.a)"),
];

/// What a usual run touches. A line that matches nothing does no harm.
const HOT_SYMBOLS: &str = include_str!("hot_symbols.txt");

pub fn choose_arguments() {
    let var = |key| env::var(key).unwrap_or_default();
    // Whoever gives rustc flags or a linker, as a packager or a sanitizer does, has plans of their own.
    let is_left_to_us = var("CARGO_ENCODED_RUSTFLAGS").is_empty() && var("RUSTC_LINKER").is_empty();
    let is_native_glibc = var("TARGET") == var("HOST") && var("TARGET").ends_with("linux-gnu");
    if var("PROFILE") != "release" || !is_left_to_us || !is_native_glibc {
        return;
    }
    let folder = Path::new(&var("OUT_DIR")).join("link");
    fs::create_dir_all(&folder).expect("OUT_DIR is writable");
    let script = hot_script();
    for (name, text) in STAND_INS.into_iter().chain([("probe.rs", "fn main() {}"), ("hot.ld", &script)]) {
        fs::write(folder.join(name), text).expect("OUT_DIR is writable");
    }
    let statically = ["-static".into(), "-no-pie".into(), format!("-L{}", folder.display())];
    // Linux caches a file that is written in order in larger pieces, as it does an installed copy. Those map faster.
    let in_order = ["-Wl,--threads=1".into()];
    let hot_together = [format!("-T{}", folder.join("hot.ld").display())];
    // A huge page must lie within one segment, so code and tables share theirs.
    let in_one_segment = ["-Wl,--no-rosegment".into()];
    for arguments in [&statically[..], &in_order, &hot_together, &in_one_segment] {
        if links_and_runs(&var("RUSTC"), &folder, arguments) {
            arguments.iter().for_each(|argument| println!("cargo::rustc-link-arg-bins={argument}"));
        }
    }
}

/// Gathers the hot code, and the hot tables, on few pages: each stretch of pages that a run touches costs a fault.
fn hot_script() -> String {
    let inputs = |kind: &str| {
        let input = |line: &str| match line.ends_with(".o") {
            true => format!("*libc.a:{line}({kind} {kind}.*)\n"),
            false => format!("*({kind}.{line} {kind}.unlikely.{line})\n"),
        };
        HOT_SYMBOLS.lines().filter(|line| !line.starts_with('#')).map(input).collect::<String>()
    };
    let (code, tables) = (inputs(".text"), inputs(".rodata"));
    format!(
        "SECTIONS {{ .text.hot : {{ *crt*.o(.text) {code} }} }} INSERT BEFORE .text;
         SECTIONS {{ .rodata.hot : {{ *(.rodata.cst* .rodata.str*) {tables} }} }} INSERT BEFORE .rodata;"
    )
}

fn links_and_runs(rustc: &str, folder: &Path, arguments: &[String]) -> bool {
    let succeeds =
        |command: &mut Command| command.current_dir(folder).stderr(Stdio::null()).status().is_ok_and(|s| s.success());
    let arguments = arguments.iter().map(|argument| format!("-Clink-arg={argument}"));
    succeeds(Command::new(rustc).arg("probe.rs").args(arguments)) && succeeds(&mut Command::new(folder.join("probe")))
}
