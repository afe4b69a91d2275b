//! The auto traits that a listing gives, against those that rustc does.

use std::fmt::Write;
use std::process::Command;

use crate::diff::check;
use crate::{folder_of, read};

const TRAITS: [&str; 5] = ["Send", "Sync", "Unpin", "UnwindSafe", "RefUnwindSafe"];
/// Each lacks other traits.
const ARGUMENTS: [&str; 6] = [
    "u8",
    "*const u8",
    "cell::Cell<u8>",
    "marker::PhantomPinned",
    "&'static mut u8",
    "sync::MutexGuard<'static, u8>",
];
const GENERIC: &str = "&'static X; &'static mut X; *mut X; [X; 2]; (X, u8); fn(X); Box<[X]>; Option<X>; Result<X, u8>; Vec<X>; \
    borrow::Cow<'static, str>; cell::Cell<X>; cell::RefCell<X>; cell::UnsafeCell<X>; cmp::Reverse<X>; collections::BTreeMap<u8, X>; \
    collections::BTreeSet<X>; collections::BinaryHeap<X>; collections::HashMap<u8, X>; collections::HashSet<X>; \
    collections::VecDeque<X>; io::Cursor<X>; io::Result<X>; marker::PhantomData<X>; mem::ManuallyDrop<X>; mem::MaybeUninit<X>; \
    num::Wrapping<X>; ops::Bound<X>; ops::Range<X>; ops::RangeInclusive<X>; pin::Pin<Box<X>>; ptr::NonNull<X>; rc::Rc<X>; \
    slice::Chunks<'static, X>; slice::Iter<'static, X>; slice::IterMut<'static, X>; sync::Arc<X>; sync::Mutex<X>; \
    sync::MutexGuard<'static, X>; sync::OnceLock<X>; sync::RwLock<X>; sync::RwLockReadGuard<'static, X>; \
    sync::RwLockWriteGuard<'static, X>; sync::Weak<X>; sync::mpsc::Sender<X>; sync::mpsc::SyncSender<X>; vec::IntoIter<X>; \
    sync::atomic::AtomicPtr<X>; cell::OnceCell<X>; cell::Ref<'static, X>; cell::RefMut<'static, X>; rc::Weak<X>; \
    sync::mpsc::Receiver<X>; Wrapped<X>; Shared<X>; Vouched<X>";
const PLAIN: &str = "String; Box<str>; Box<dyn Fn() + Send>; Box<dyn Above>; alloc::Layout; any::TypeId; ffi::CString; ffi::c_int; \
    fmt::Error; fmt::Result; fs::File; hash::RandomState; io::Error; io::ErrorKind; net::TcpStream; num::NonZeroU8; \
    num::ParseIntError; path::PathBuf; sync::Condvar; sync::Once; sync::atomic::AtomicU8; time::Instant; Wrapped; \
    std::env::Args; std::env::Vars; fmt::Formatter<'static>; io::StdinLock<'static>; io::StdoutLock<'static>";
const DEFINITIONS: &str = "use std::{alloc, any, borrow, cell, cmp, collections, ffi, fmt, fs, hash, io, marker, mem, net, num, ops};
    use std::{path, pin, ptr, rc, slice, sync, time, vec};
    trait Base: Sync {} trait Above: Base + Unpin {}
    enum Wrapped<T = cell::Cell<u8>> { End(T), More(Box<Self>) }
    type Shared<T> = sync::Arc<sync::Mutex<T>>;
    struct Vouched<T>(*mut T); unsafe impl<U> Send for Vouched<U> where U: Sync {}";

#[test]
fn they_are_those_of_rustc() {
    let mut types: Vec<_> = PLAIN.split("; ").map(str::to_owned).collect();
    for generic in GENERIC.replace("X; 2", "X;2").split("; ") {
        types.extend(ARGUMENTS.map(|argument| generic.replace('X', argument)));
    }
    types.dedup();

    // An inherent constant goes before a trait's, where its bound is met.
    let mut library = DEFINITIONS.to_owned();
    let mut program = "use std::panic::*; struct Has<T>(T);".to_owned();
    let mut prints = String::new();
    for name in TRAITS {
        write!(program, "trait No{name} {{ const {name}: bool = false; }} impl<T> No{name} for T {{}}")
            .unwrap();
        write!(program, "impl<T: {name}> Has<T> {{ const {name}: bool = true; }}").unwrap();
    }
    for (number, ty) in types.iter().enumerate() {
        write!(library, "pub struct S{number}({ty});").unwrap();
        let each = TRAITS.map(|name| format!("Has::<S{number}>::{name}"));
        write!(prints, "[{}],", each.join(", ")).unwrap();
    }
    let folder = folder_of(&format!(
        "main.rs\n{library} {program} fn main() {{ for row in [{prints}] {{ println!(\"{{row:?}}\") }} }}"
    ));
    let built = Command::new("rustc")
        .current_dir(folder.path())
        .args(["--edition=2021", "-Awarnings", "main.rs"])
        .output()
        .unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    let printed =
        String::from_utf8(Command::new(folder.path().join("main")).output().unwrap().stdout).unwrap();
    assert_eq!(printed.lines().count(), types.len());

    let api = read(&library);
    let mut wrong = Vec::new();
    for (number, (ty, expected)) in types.iter().zip(printed.lines()).enumerate() {
        let facts = &api.items.iter().find(|item| item.path == format!("demo::S{number}")).unwrap().facts;
        let listed = format!("{:?}", TRAITS.map(|name| !facts.contains_key(name)));
        if listed != expected || facts.values().any(|value| value != "never") {
            wrong.push(format!("{ty}: {expected} {facts:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn what_they_depend_on_is_listed() {
    let api = read(
        "pub struct S<T, U: Send>(std::sync::Mutex<U>, std::rc::Rc<u8>, T); pub struct V<T>(std::sync::Mutex<T>, other::X);",
    );
    let lines: Vec<_> =
        api.to_text(None).lines().filter_map(|line| line.strip_prefix("  // ")).map(str::to_owned).collect();
    let expected = [
        "Send, Sync: never",
        "Unpin: if T and U",
        "UnwindSafe, RefUnwindSafe: if T",
        "invariant: U",
        "Send, Unpin: if T and other::X",
        "Sync: if T: Send and other::X",
        "UnwindSafe, RefUnwindSafe: if other::X",
        "invariant: T",
    ];
    assert_eq!(lines, expected);
}

#[test]
fn cycles_and_deep_types_come_to_an_end() {
    let deep = format!("{}*const u8{}", "std::sync::Arc<".repeat(40), ">".repeat(40));
    let api = read(&format!("pub struct A<T = A>(Box<T>); pub struct S(A, {deep});"));
    assert_eq!(api.items.last().unwrap().facts["Send"], "never");
}

#[test]
fn an_unknown_condition_is_another_for_other_arguments() {
    let with = |argument: &str| {
        format!("struct I<T>(*mut T); unsafe impl<T: Copy> Send for I<T> {{}} pub struct S(I<{argument}>);")
    };
    check(&with("u8"), &with("String"), "~S?");
    let one = "pub struct S<T>(*mut T); unsafe impl Send for S<u8> {}";
    check(&format!("{one} unsafe impl Send for S<u16> {{}}"), one, "~S?");
}
