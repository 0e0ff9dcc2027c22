fn main() -> std::process::ExitCode {
    asdlc::main()
}
