fn main() -> std::process::ExitCode {
    plugdeck::run().into()
}
