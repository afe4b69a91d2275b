//! The auto traits of the language's and the standard library's types. A test compares them with rustc's.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::item::{crate_of, split};
use crate::prelude::PRIMITIVES;

/// What a type asks of each of its arguments, for each of the auto traits in their order, with spaces between.
///
/// `+` is nothing, `-` means that it never has the trait, and `=` is the same trait. A digit is the position of another.
pub(super) type Rule = &'static str;

pub(super) const ALWAYS: Rule = "+ + + + + +";
pub(super) const HOLDS: Rule = "= = = = = +";
pub(super) const TUPLE: Rule = "= = = = = =";
pub(super) const SLICE: Rule = "= = = = = -";
pub(super) const REFERENCE: Rule = "1 1 + 4 4 +";
pub(super) const MUTABLE_REFERENCE: Rule = "= = + - = +";
pub(super) const POINTER: Rule = "- - + 4 4 +";

pub(super) const PINNED: Rule = "+ + - + + +";
const GUARD: Rule = "- 1 + + + +";
const BORROW: Rule = "- - + - - +";

/// The standard types, by rule. A name that several modules have is written with its module.
const TYPES: [(Rule, &str); 23] = [
    (
        ALWAYS,
        "CString Duration File Infallible Instant IpAddr Ipv4Addr Ipv6Addr Layout NonZero Ordering OsString \
         ParseFloatError ParseIntError PathBuf RandomState SocketAddr String SystemTime TcpStream TryFromIntError \
         TypeId Utf8Error FromUtf8Error ErrorKind Condvar sync::Once BuildHasherDefault fmt::Error fmt::Result",
    ),
    ("+ + + + + -", "CStr OsStr Path str"),
    (
        HOLDS,
        "BinaryHeap Bound Cow io::Cursor HashMap HashSet ManuallyDrop MaybeUninit Option PhantomData Pin Range RangeFrom \
         RangeInclusive RangeTo Result Reverse Vec VecDeque Wrapping vec::IntoIter",
    ),
    ("= = + = = +", "Box"),
    ("= = + 4 = +", "BTreeMap BTreeSet"),
    ("- 1 + 4 4 +", "RwLockReadGuard"),
    ("01 01 + 4 4 +", "Arc sync::Weak"),
    ("- - + 4 4 +", "NonNull Rc"),
    ("= - = = - =", "Cell RefCell UnsafeCell"),
    ("0 0 = + + =", "Mutex"),
    ("0 01 = + + =", "RwLock"),
    ("0 01 = = 34 +", "OnceLock"),
    (GUARD, "MutexGuard RwLockWriteGuard StdinLock"),
    (BORROW, "cell::Ref cell::RefMut fmt::Formatter rc::Weak"),
    ("= - + + + +", "mpsc::Receiver"),
    ("= - = = - +", "OnceCell"),
    ("0 0 + + + +", "mpsc::Sender mpsc::SyncSender"),
    (REFERENCE, "slice::Iter slice::Chunks"),
    (MUTABLE_REFERENCE, "slice::IterMut"),
    ("= = = - - +", "io::Error io::Result"),
    (PINNED, "PhantomPinned"),
    ("- - + + + +", "env::Args env::ArgsOs env::Vars env::VarsOs fmt::Arguments StderrLock StdoutLock"),
    ("+ + + 4 + +", "AtomicPtr"),
];

/// The entries of [`TYPES`] by their last names.
static BY_LAST_NAME: LazyLock<FxHashMap<&str, Vec<(&str, Rule)>>> = LazyLock::new(|| {
    let mut entries = FxHashMap::<_, Vec<_>>::default();
    for (rule, names) in TYPES {
        for name in names.split_whitespace() {
            entries.entry(split(name).1).or_default().push((name, rule));
        }
    }
    entries
});

/// The rule for a path that starts with `std`, or for a name that needs no `use`.
pub(super) fn rule(path: &str) -> Option<Rule> {
    let name = path.rsplit("::").next().unwrap_or(path);
    if name != path && !path.starts_with("std::") || path.ends_with("thread::Result") {
        return None;
    }
    let candidates = BY_LAST_NAME.get(name).map_or(&[][..], Vec::as_slice);
    let with_module = candidates.iter().find(|(known, _)| *known != name && path.ends_with(known));
    if let Some(&(_, rule)) = with_module.or_else(|| candidates.iter().find(|(known, _)| *known == name)) {
        return Some(rule);
    }

    let is_number = PRIMITIVES.contains(&name)
        || name != path && ["Atomic", "NonZero", "c_"].iter().any(|start| name.starts_with(start));
    if is_number { Some(ALWAYS) } else { None }
}

/// The rule for the result of a standard method that lacks an auto trait which its receiver has.
pub(super) fn result_of_method(name: &str, has_arguments: bool) -> Option<Rule> {
    match name {
        _ if has_arguments => None,
        "lock" | "try_lock" | "read" | "try_read" | "write" | "try_write" => Some(GUARD),
        "borrow" | "try_borrow" | "borrow_mut" | "try_borrow_mut" => Some(BORROW),
        "as_ptr" | "as_mut_ptr" | "as_ptr_range" | "as_mut_ptr_range" => Some(POINTER),
        _ => None,
    }
}

/// The same for a function, or for the methods of what it returns.
pub(super) fn result_of_function(path: &str) -> Option<Rule> {
    match path.strip_prefix("std::")? {
        "ptr::null" | "ptr::null_mut" | "ptr::from_ref" | "ptr::from_mut" | "alloc::alloc" => Some(POINTER),
        "env::args" | "env::args_os" | "env::vars" | "env::vars_os" => rule("std::env::Args"),
        "io::stdin" | "io::stdout" | "io::stderr" => rule("std::io::StdinLock"),
        "sync::mpsc::channel" | "sync::mpsc::sync_channel" => rule("std::sync::mpsc::Receiver"),
        _ => None,
    }
}

/// Whether a path leads into the standard library, or starts with a primitive type as `u8::from` does.
pub(super) fn is_standard(path: &str) -> bool {
    let first = crate_of(path);
    first == "std" || PRIMITIVES.contains(&first)
}
