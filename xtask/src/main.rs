//! The `opsheet` command, which is also this repository's `cargo xtask`.

#[cfg(feature = "full")]
use opsheet_allocator as _;

fn main() -> std::process::ExitCode {
    opsheet::main()
}
