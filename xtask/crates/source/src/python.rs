//! A Python package as modules, with imports resolved. Nothing is imported: a file is parsed when a name leads to it.

mod module;
mod order;
mod published;

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use opsheet_base::{Error, Result, Wildcard, files, paths, text};
pub use ruff_python_ast as ast;
pub use ruff_text_size::{Ranged, TextRange};
use rustc_hash::{FxHashMap, FxHashSet};
use typed_arena::Arena;

pub use module::Module;
use module::{Binding, Parsed};
pub use order::ImportOrder;
pub use published::{fetch, release};

/// The most modules in which one name is looked for. Past that, it isn't resolved.
const MAX_HOPS: usize = 10_000;

/// A module with at least this many star imports gets an index of them.
const MANY_STARS: usize = 16;

/// Where a package is.
#[derive(Debug, Clone)]
pub struct Input {
    /// The folder from which modules are named.
    root: PathBuf,
    /// The folder whose files are searched.
    top: PathBuf,
    exclude: Vec<Wildcard>,
    /// Whether it is read as its users see it: with a folder such as `test_utils`, which a package offers to their tests,
    /// and with the `.pyi` file of a module that has no source.
    pub is_interface: bool,
}

/// What a name refers to.
#[derive(Clone)]
pub enum Item<'a> {
    /// One of the package's modules.
    Module(&'a Module<'a>),
    /// Something of another package, or a built-in, by its dotted name.
    External(Rc<str>),
    /// A function.
    Function(&'a Module<'a>, &'a ast::StmtFunctionDef),
    /// A class.
    Class(&'a Module<'a>, &'a ast::StmtClassDef),
    /// A variable's name, its last value, and whether the module's top gives it no other.
    Value(&'a Module<'a>, Rc<str>, &'a ast::Expr, bool),
}

/// The modules that have been asked for.
pub struct Tree<'a> {
    input: Input,
    parsed: &'a Arena<Parsed>,
    arena: &'a Arena<Module<'a>>,
    modules: RefCell<FxHashMap<String, Option<&'a Module<'a>>>>,
    /// For each module with star imports, the positions of those that may give each name.
    starred: RefCell<FxHashMap<&'a str, Rc<Starred<'a>>>>,
    /// The files that may be searched, each with its name from the root.
    sources: OnceCell<Result<Vec<(PathBuf, String)>>>,
    error: RefCell<Option<Error>>,
}

/// For each name, the positions of a module's star imports that lead to a binding of it, last first.
type Starred<'a> = FxHashMap<&'a str, Vec<usize>>;

impl Input {
    /// Finds a package in a folder or its `src`, or takes the folder for it. Without a name, all of the folder is read.
    ///
    /// # Errors
    /// When it isn't there.
    pub fn find(folder: &Path, package: Option<&str>, exclude: Vec<Wildcard>) -> Result<Self> {
        if !files::is_folder(folder) {
            return Err(Error::new("there is no such folder").in_file(folder));
        }

        let mut above = folder.to_owned();
        while files::exists(&above.join("__init__.py")) && files::real(&above).parent().is_some() {
            above = paths::clean(&above.join(".."));
        }

        let Some(package) = package else {
            let has_src = above == folder
                && files::is_folder(&folder.join("src"))
                && !files::exists(&folder.join("src/__init__.py"));
            let (root, top) =
                if has_src { (folder.join("src"), folder.join("src")) } else { (above, folder.to_owned()) };
            return Ok(Self { root, top, exclude, is_interface: false });
        };

        let inside = package.replace('.', "/");
        let roots = [above, folder.join("src"), folder.join("python")];
        let tops = [inside.clone(), format!("{inside}.py"), format!("{inside}.pyi")];
        let mut places =
            tops.iter().flat_map(|top| roots.iter().map(move |root| (root.clone(), root.join(top))));
        let (root, top) = places.find(|(_, top)| files::exists(top)).ok_or_else(|| {
            Error::new(format_args!("there is no Python package `{package}` here")).in_file(folder).help(
                "give the folder of its checkout with `--source`, or as `path` in the registry's `[source]`",
            )
        })?;
        Ok(Self { top: paths::clean(&top), root, exclude, is_interface: false })
    }
}

/// Whether a package has a stub, and an `__init__.py` that only passes on an extension's names or loads them lazily.
fn is_described_by_stub(folder: &Path) -> bool {
    let defines =
        |text: String| text.lines().any(|line| line.starts_with("def ") || line.starts_with("class "));
    files::is_file(&folder.join("__init__.pyi"))
        && !text::read_source(&folder.join("__init__.py")).is_ok_and(defines)
}

/// The dotted name of the module in a file, which is named from the folder that holds the package.
pub fn module_name(file: &str) -> String {
    let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    stem.trim_end_matches("/__init__").replace('/', ".")
}

/// Runs `work` on a thread with a deep stack. If a module that it asked for doesn't parse, that is the result.
///
/// # Errors
/// That, or the error of `work`.
pub fn read<T: Send>(input: Input, work: impl for<'a> FnOnce(&Tree<'a>) -> Result<T> + Send) -> Result<T> {
    crate::stack::run(|| {
        let parsed = Arena::new();
        let arena = Arena::new();
        let tree = Tree {
            input,
            parsed: &parsed,
            arena: &arena,
            modules: RefCell::default(),
            starred: RefCell::default(),
            sources: OnceCell::new(),
            error: RefCell::default(),
        };
        let result = work(&tree);
        tree.error.take().map_or(result, Err)
    })
}

impl<'a> Tree<'a> {
    /// The package's modules whose files pass a test and hold a word, in the order of their names. Tests are left out.
    ///
    /// # Errors
    /// When a folder or a file can't be read.
    pub fn search(
        &self,
        wanted: impl Fn(&str) -> bool,
        holds: impl Fn(&str) -> bool,
    ) -> Result<Vec<&'a Module<'a>>> {
        let sources = self.sources.get_or_init(|| self.list_sources()).as_ref().map_err(Clone::clone)?;
        let mut found = Vec::new();
        for (path, file) in sources.iter().filter(|(_, file)| wanted(file)) {
            let name = module_name(file);
            let parsed = self.modules.borrow().get(&name).copied().flatten();
            let has_word = match parsed {
                Some(module) => holds(module.text),
                None => holds(&text::read_source(path)?),
            };
            if has_word {
                found.extend(self.module(&name));
            }
        }
        Ok(found)
    }

    fn list_sources(&self) -> Result<Vec<(PathBuf, String)>> {
        let is_source = |path: &Path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let is_test = ["test", "tests", "conftest.py"].contains(&&*name)
                || name.starts_with("test_") && !(self.input.is_interface && name.starts_with("test_util"))
                || name.ends_with("_test.py");
            !is_test && !name.starts_with('.')
        };
        let is_searched = |folder: &Path| is_source(folder) && !files::exists(&folder.join("pyvenv.cfg"));

        let top = &self.input.top;
        let all = if files::is_file(top) { vec![top.clone()] } else { files::walk(top, is_searched)? };

        let mut sources = Vec::new();
        for path in all.into_iter().filter(|path| is_source(path)) {
            let file = paths::relative(&path, &self.input.root);
            let is_module = match file.split_once('.') {
                Some((_, "py")) => true,
                Some((_, "pyi")) => self.input.is_interface && !files::exists(&path.with_extension("py")),
                _ => false,
            };
            if is_module && !self.is_excluded(&file) {
                sources.push((path, file));
            }
        }
        Ok(sources)
    }

    /// The names that a module's top may have, by its star imports too.
    pub fn names(&self, module: &'a Module<'a>) -> BTreeSet<&'a str> {
        let mut names = BTreeSet::new();
        let mut seen = FxHashSet::default();
        let mut waiting = vec![module];
        while let Some(module) = waiting.pop() {
            if seen.insert(&module.name) {
                names.extend(module.bindings.keys());
                waiting.extend(module.stars.iter().filter_map(|(_, from)| self.module(from)));
            }
        }
        names
    }

    /// A module by its absolute name, if it is the package's.
    pub fn module(&self, name: &str) -> Option<&'a Module<'a>> {
        if let Some(known) = self.modules.borrow().get(name) {
            return *known;
        }

        let stem = name.replace('.', "/");
        let root = &self.input.root;
        let parsed = match self.file_of(&stem) {
            _ if name.is_empty() || name.split('.').any(str::is_empty) => None,
            Some(file) if self.is_excluded(&file) => None,
            Some(file) => match Parsed::read(paths::clean(&root.join(&file)), file) {
                Ok(parsed) => Some(parsed),
                Err(error) => {
                    self.error.borrow_mut().get_or_insert(error);
                    None
                }
            },
            // A folder without `__init__.py` is a namespace package.
            None if files::is_folder(&root.join(&stem)) => Some(Parsed::default()),
            None => None,
        };

        let module = parsed.map(|parsed| &*self.arena.alloc(Module::new(name, self.parsed.alloc(parsed))));
        self.modules.borrow_mut().insert(name.to_owned(), module);
        module
    }

    /// The file of a module, given its path from the root without an extension.
    fn file_of(&self, stem: &str) -> Option<String> {
        let root = &self.input.root;
        let endings: &[&str] = if !self.input.is_interface {
            &["/__init__.py", ".py"]
        } else if is_described_by_stub(&root.join(stem)) {
            &["/__init__.pyi", ".py", "/__init__.py", ".pyi"]
        } else {
            &["/__init__.py", ".py", "/__init__.pyi", ".pyi"]
        };
        endings.iter().map(|ending| format!("{stem}{ending}")).find(|file| files::is_file(&root.join(file)))
    }

    /// What a top-level name of a module refers to, before some offset in the module.
    pub fn lookup(&self, module: &'a Module<'a>, name: &str, before: usize) -> Option<Item<'a>> {
        self.find(module, name, before, &mut FxHashSet::default())
    }

    /// `module.name`, which may be a submodule.
    pub fn member(&self, module: &'a Module<'a>, name: &str) -> Option<Item<'a>> {
        self.lookup(module, name, usize::MAX)
            .or_else(|| self.module(&format!("{}.{name}", module.name)).map(Item::Module))
    }

    /// The error of the first module that didn't parse, which is then no longer the result of [`read`].
    pub fn take_error(&self) -> Option<Error> {
        self.error.take()
    }

    fn is_excluded(&self, file: &str) -> bool {
        Wildcard::any(&self.input.exclude, file)
    }

    /// The positions of the star imports to try for a name, in that order. A few are simply all tried, which parses no
    /// module that isn't needed.
    fn stars_for(&self, module: &'a Module<'a>, name: &str, before: usize) -> impl Iterator<Item = usize> {
        let count = module.stars.len();
        if count < MANY_STARS || module.stars[count - 1].0 > before {
            return Vec::new().into_iter().chain((0..count).rev());
        }

        let known = self.starred.borrow().get(&*module.name).cloned();
        let starred = known.unwrap_or_else(|| {
            let starred = Rc::new(self.index_stars(module));
            Rc::clone(self.starred.borrow_mut().entry(&module.name).or_insert(starred))
        });
        // An `__all__` on the likely way may hold the name back, and another way not.
        let likely = starred.get(name).cloned().unwrap_or_default();
        let others = if likely.is_empty() { 0 } else { count };
        likely.into_iter().chain((0..others).rev())
    }

    /// Each module is listed once, under the last import that leads to it.
    fn index_stars(&self, module: &'a Module<'a>) -> Starred<'a> {
        let mut starred = Starred::default();
        let mut seen = FxHashSet::from_iter([&*module.name]);
        for (position, (_, first)) in module.stars.iter().enumerate().rev() {
            let mut waiting = vec![first];
            while let Some(next) = waiting.pop() {
                let Some(from) = self.module(next) else { continue };
                if !seen.insert(&from.name) {
                    continue;
                }
                for name in from.bindings.keys() {
                    starred.entry(name).or_default().push(position);
                }
                waiting.extend(from.stars.iter().map(|(_, further)| further));
            }
        }
        starred
    }

    /// `seen` ends cycles of imports.
    fn find(
        &self,
        module: &'a Module<'a>,
        name: &str,
        before: usize,
        seen: &mut FxHashSet<(&'a str, String)>,
    ) -> Option<Item<'a>> {
        if seen.len() > MAX_HOPS || before == usize::MAX && !seen.insert((&module.name, name.to_owned())) {
            return None;
        }
        let all = module.bindings.get(name).map_or(&[][..], Vec::as_slice);
        let earlier = || all.iter().rev().filter(|(at, _)| *at <= before);

        // `x = None` in a branch is only a placeholder for an import that fails.
        let is_placeholder = |at: usize, binding: &Binding<'_>| {
            let Binding::Value(none @ ast::Expr::NoneLiteral(_)) = binding else { return false };
            let statement = module.body.partition_point(|statement| usize::from(statement.end()) < at);
            !matches!(module.body.get(statement), Some(ast::Stmt::Assign(assign)) if assign.value.range() == none.range())
        };
        let direct = earlier().find(|(at, binding)| !is_placeholder(*at, binding)).or(earlier().next());

        // A later star import overrides the module's own binding.
        for position in self.stars_for(module, name, before) {
            let (at, from) = &module.stars[position];
            if *at > before || direct.is_some_and(|(bound_at, _)| at <= bound_at) {
                continue;
            }

            if let Some(from) = self.module(from)
                && from.exports(name)
                && let Some(item) = self.find(from, name, usize::MAX, seen)
            {
                return Some(item);
            }
        }

        let module_or_external =
            |name: &str| self.module(name).map_or_else(|| Item::External(name.into()), Item::Module);
        Some(match &direct?.1 {
            Binding::Function(function) => Item::Function(module, function),
            Binding::Class(class) => Item::Class(module, class),
            Binding::Value(value) => Item::Value(module, name.into(), value, all.len() == 1),
            Binding::Module(name) => module_or_external(name),
            Binding::From(from, name) => {
                let found = self.module(from).and_then(|from| self.find(from, name, usize::MAX, seen));
                found.unwrap_or_else(|| module_or_external(&format!("{from}.{name}")))
            }
        })
    }
}
