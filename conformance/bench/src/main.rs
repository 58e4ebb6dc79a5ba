//! The `scoria-bench` command.

fn main() -> std::process::ExitCode {
    scoria_bench::main()
}
