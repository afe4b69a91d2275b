//! Caches the limits of a published release. They never change, so an entry is valid until opsheet itself does.

use std::fmt::Write;
use std::path::PathBuf;
use std::time::SystemTime;

use opsheet_base::{Result, atomic, paths};
use opsheet_ops::internal::Limits;

/// The limits of a recipe's release, from the user's cache or else from `read`. A cache that is damaged or can't be
/// written only costs time.
///
/// # Errors
/// Those of `read`.
pub fn limits(name: &str, read: impl FnOnce() -> Result<Limits>) -> Result<Limits> {
    let Some(build) = build_id() else { return read() };
    let file = file(name);
    if let Ok(bytes) = std::fs::read(&file)
        && let Ok((writer, limits)) = serde_json::from_slice::<(String, Limits)>(&bytes)
        && writer == build
    {
        return Ok(limits);
    }

    let limits = read()?;
    // A version such as `0.28` may come to mean a later release.
    let read_version = limits.release.as_ref().and_then(|release| release.rsplit(' ').next());
    let is_fixed = name.split_once('@').is_none_or(|(_, version)| Some(version) == read_version);
    if is_fixed && let Ok(bytes) = serde_json::to_vec(&(build, &limits)) {
        let _ = atomic::write(&file, bytes);
    }
    Ok(limits)
}

/// What tells this program from every other build, with its engine and its recipes.
fn build_id() -> Option<String> {
    let program = std::env::current_exe().ok()?.metadata().ok()?;
    let modified = program.modified().ok()?.duration_since(SystemTime::UNIX_EPOCH).ok()?;

    Some(format!("{} {} {}", env!("CARGO_PKG_VERSION"), program.len(), modified.as_nanos()))
}

fn file(name: &str) -> PathBuf {
    let mut escaped = String::new();
    for byte in name.bytes() {
        if byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-.@".contains(&byte) {
            escaped.push(byte.into());
        } else {
            let _ = write!(escaped, "%{byte:02x}");
        }
    }
    paths::user_cache().join("opsheet").join("limits").join(escaped + ".json")
}
