//! The small text that git keeps in the place of a file in Git LFS.

/// How a pointer starts, now and in the first releases of Git LFS.
const STARTS: [&[u8]; 2] =
    [b"version https://git-lfs.github.com/spec/", b"version https://hawser.github.com/spec/"];

/// Whether a file that starts with these bytes is a pointer.
pub fn is_pointer(head: &[u8]) -> bool {
    STARTS.iter().any(|start| head.starts_with(start))
}
