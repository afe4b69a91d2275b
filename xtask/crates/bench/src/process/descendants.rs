//! Ending all that this process has started. A process group wouldn't do: Ninja gives each command its own.

/// A process may start another while they are listed, so this repeats until none is left.
#[cfg(unix)]
pub(crate) fn kill_descendants() {
    const MAX_ROUNDS: usize = 200;

    for _ in 0..MAX_ROUNDS {
        let processes = running();
        let mut family = vec![std::process::id()];
        let mut done = 0;
        while let Some(&member) = family.get(done) {
            family.extend(processes.iter().filter(|(_, parent)| *parent == member).map(|(id, _)| id));
            done += 1;
        }

        if family.len() == 1 {
            return;
        }
        family.into_iter().skip(1).for_each(super::signals::kill);
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
}

/// This ends the process itself too.
#[cfg(not(unix))]
pub(crate) fn kill_descendants() {
    super::Invocation::new(["taskkill", "/T", "/F", "/PID", &std::process::id().to_string()]).output();
}

/// Each process that hasn't ended, with its parent.
#[cfg(target_os = "linux")]
fn running() -> Vec<(u32, u32)> {
    let read = |entry: std::fs::DirEntry| {
        let id = entry.file_name().to_str()?.parse().ok()?;
        let status = std::fs::read(entry.path().join("stat")).ok()?;
        // The program's name comes before these, in brackets, and may hold any byte.
        let status = String::from_utf8_lossy(&status);
        let mut fields = status.rsplit_once(") ")?.1.split(' ');
        let is_zombie = fields.next()? == "Z";
        if is_zombie {
            return None;
        }
        Some((id, fields.next()?.parse().ok()?))
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read).collect()
}

#[cfg(all(unix, not(target_os = "linux")))]
fn running() -> Vec<(u32, u32)> {
    let listing =
        super::Invocation::new(["ps", "-A", "-o", "pid=,ppid=,stat=,comm="]).output().unwrap_or_default();
    let read = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [id, parent, state, program, ..] if !state.starts_with('Z') && program != "ps" => {
            Some((id.parse().ok()?, parent.parse().ok()?))
        }
        _ => None,
    };
    listing.lines().filter_map(read).collect()
}
