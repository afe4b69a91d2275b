//! Notes the `cfg` options of the target that opsheet is built for, so that reading for it needs no rustc.

use std::error::Error;
use std::process::Command;
use std::{env, fs, path};

fn main() -> Result<(), Box<dyn Error>> {
    let target = env::var("TARGET")?;
    let printed = Command::new(env::var("RUSTC")?).args(["--print", "cfg", "--target", &target]).output()?;
    if !printed.status.success() {
        return Err(String::from_utf8_lossy(&printed.stderr).into());
    }
    fs::write(path::Path::new(&env::var("OUT_DIR")?).join("host.cfg"), printed.stdout)?;
    println!("cargo::rustc-env=HOST_TRIPLE={target}\ncargo::rerun-if-changed=build.rs");
    Ok(())
}
