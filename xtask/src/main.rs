//! The `opsheet` command, which is also this repository's `cargo xtask`.

#[cfg(feature = "full")]
mod allocator;

fn main() -> std::process::ExitCode {
    opsheet::main()
}
