//! The system calls of Unix: passing signals on to a command, ending as it ended, and watching its pipes.
#![expect(unsafe_code, reason = "the standard library has none of these calls")]

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::io::{self, PipeReader};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use super::Exit;

/// The signals that one process sends another, and that would end this one.
const FORWARDED: [c_int; 7] =
    [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2, libc::SIGALRM];

/// The running command, a signal that came before it was known, and the last signal. Each is 0 for none.
static CHILD: AtomicI32 = AtomicI32::new(0);
static PENDING: AtomicI32 = AtomicI32::new(0);
static CAUGHT: AtomicI32 = AtomicI32::new(0);
/// Whether the caller ignores `SIGCHLD`, which would make the kernel discard the command's status.
static IGNORES_CHILDREN: OnceLock<bool> = OnceLock::new();

/// From now on signals don't end this process. One that its caller ignores, as `nohup` does, stays ignored.
pub(crate) fn catch_signals() {
    IGNORES_CHILDREN.get_or_init(|| {
        // With `SIGXFSZ` caught, a write past the limit on a file's size only fails, and can be undone.
        for signal in FORWARDED.into_iter().chain([libc::SIGXFSZ]) {
            // SAFETY: all zeros is a valid action, and the handler only uses atomics and `kill`.
            unsafe {
                let mut action: libc::sigaction = std::mem::zeroed();
                libc::sigaction(signal, ptr::null(), &raw mut action);
                if action.sa_sigaction != libc::SIG_IGN {
                    action.sa_sigaction = handle as *const () as usize;
                    action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
                    libc::sigaction(signal, &raw const action, ptr::null_mut());
                }
            }
        }
        // SAFETY: the default action runs no code of ours.
        unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) == libc::SIG_IGN }
    });
}

/// The last signal that came since this process began to run commands.
pub fn caught_signal() -> Option<Exit> {
    match CAUGHT.load(SeqCst) {
        0 => None,
        signal => Some(Exit::Signal(signal)),
    }
}

extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    if signal == libc::SIGXFSZ {
        return;
    }
    CAUGHT.store(signal, SeqCst);
    // SAFETY: with `SA_SIGINFO` the kernel passes a valid pointer.
    let is_from_kernel =
        unsafe { if cfg!(target_os = "linux") { (*info).si_code > 0 } else { (*info).si_pid() == 0 } };

    // A terminal sends its keys to the whole group, so the command has this one already.
    let is_key = is_from_kernel && matches!(signal, libc::SIGINT | libc::SIGQUIT);
    match CHILD.load(SeqCst) {
        0 => PENDING.store(signal, SeqCst),
        _ if is_key => {}
        // SAFETY: `kill` takes no pointers, and may be called in a handler.
        child => _ = unsafe { libc::kill(child, signal) },
    }
}

/// Makes a command start with the caller's signal settings and, on Linux, die if this process is killed.
pub(super) fn prepare(command: &mut Command) {
    catch_signals();
    let ignores_children = IGNORES_CHILDREN.get() == Some(&true);
    #[cfg(target_os = "linux")]
    let parent = std::process::id();

    let before_exec = move || {
        if ignores_children {
            // SAFETY: ignoring runs no code.
            unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
        }
        #[cfg(target_os = "linux")]
        {
            // SAFETY: this option takes only a signal's number.
            unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
            if std::os::unix::process::parent_id() != parent {
                return Err(io::ErrorKind::Interrupted.into());
            }
        }
        Ok(())
    };
    // SAFETY: the closure allocates nothing, and makes only calls that are allowed after a fork.
    unsafe { command.pre_exec(before_exec) };
}

/// Sets the process that signals are passed on to.
pub(super) fn forward_to(child: Option<u32>) {
    let child = child.map_or(0, u32::cast_signed);
    CHILD.store(child, SeqCst);
    if child != 0
        && let signal @ 1.. = PENDING.swap(0, SeqCst)
    {
        // SAFETY: `kill` takes no pointers.
        unsafe { libc::kill(child, signal) };
    }
}

/// Ends this process if a signal that was sent to it has ended the command, or came after the command's end.
pub(super) fn die_if_signalled(exit: Exit) {
    match (PENDING.load(SeqCst), exit) {
        (0, Exit::Signal(signal)) if caught_signal().is_some() => die(signal),
        (0, _) => {}
        (signal, _) => die(signal),
    }
}

/// Ends this process by a signal, without a core dump that would replace the command's.
pub(super) fn die(signal: c_int) {
    // SAFETY: the pointer is to a live value, and the default action runs no code of ours.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

pub(super) fn exit(status: ExitStatus) -> Exit {
    match status.signal() {
        Some(signal) => Exit::Signal(signal),
        None => Exit::Code(status.code().unwrap_or(1)),
    }
}

pub(super) fn replace_with(mut command: Command) -> io::Result<Exit> {
    Err(command.exec())
}

/// Whether standard output and standard error are one file, pipe or terminal.
pub(super) fn are_outputs_joined() -> bool {
    let output = device_and_inode(io::stdout());
    output.is_some() && output == device_and_inode(io::stderr())
}

fn device_and_inode(stream: impl AsFd) -> Option<(u64, u64)> {
    let file = File::from(stream.as_fd().try_clone_to_owned().ok()?);
    let metadata = file.metadata().ok()?;
    Some((metadata.dev(), metadata.ino()))
}

/// Waits until `pipe` can be read or `ended` is closed. In that case it returns how many bytes the pipe holds: a server
/// that the command left behind may keep it open, and write to it, for hours.
pub(super) fn bytes_left_after_exit(pipe: &PipeReader, ended: &PipeReader) -> Option<usize> {
    let mut both =
        [pipe, ended].map(|end| libc::pollfd { fd: end.as_raw_fd(), events: libc::POLLIN, revents: 0 });
    // SAFETY: the array has as many entries.
    while unsafe { libc::poll(both.as_mut_ptr(), 2, -1) } < 0 {
        if io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
            return None;
        }
    }

    let mut left: c_int = 0;
    // SAFETY: this request writes one integer.
    let is_known =
        both[1].revents != 0 && unsafe { libc::ioctl(pipe.as_raw_fd(), libc::FIONREAD, &raw mut left) } == 0;
    if is_known { usize::try_from(left).ok() } else { None }
}

/// Makes this process the parent of each descendant whose own parent ends, so that it can still be found.
pub(crate) fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    // SAFETY: this option takes only a number.
    unsafe {
        libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1);
    }
}

pub(super) fn kill(process: u32) {
    // SAFETY: `kill` takes no pointers.
    unsafe { libc::kill(process.cast_signed(), libc::SIGKILL) };
}
