fn main() -> std::process::ExitCode {
    mirpass::main()
}
