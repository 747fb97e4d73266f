//! The `mirpass` program.

fn main() -> std::process::ExitCode {
    mirpass::main()
}
