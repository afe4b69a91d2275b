//! Finding and reading the file behind `mod name;` and `include!`.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use opsheet_base::{Error, Result, files, paths};
use proc_macro2::Span;
use syn::punctuated::Punctuated;

use super::Scope;
use crate::rust::deferred::Stored;
use crate::rust::lookup::{Binding, Target};
use crate::rust::nodes::plain;
use crate::rust::parse::Excerpt;
use crate::rust::prepare::Prepared;
use crate::rust::{Condition, Def, File, FileId, ModuleId, Place, Tree};

/// Files in a crate. A file that is used as several modules counts once for each.
///
/// Limit on Rust: refused.
const MAX_FILES: usize = 50_000;

/// Where a module's `mod` declarations look.
pub(super) struct Folders {
    /// For `mod name;`.
    children: PathBuf,
    /// For `#[path = "..."] mod name;`.
    path_attribute: PathBuf,
    /// The files being read, outermost first.
    open: Vec<PathBuf>,
}

impl Folders {
    pub(super) fn of_root(file: &Path) -> Self {
        let folder = paths::folder(file).to_owned();
        Self { children: folder.clone(), path_attribute: folder, open: vec![file.to_owned()] }
    }
}

impl<'a> Tree<'a> {
    pub(super) fn add_submodule(
        &mut self,
        scope: &Scope<'a>,
        whole: &'a syn::Item,
        item: &'a syn::ItemMod,
    ) -> Result<()> {
        let module = self.add_module(scope.module, plain(&item.ident), &scope.features);
        self.fill_module(scope, module, item)?;
        let attrs = || item.attrs.iter().chain(&self.modules[module.0].attrs);
        if attrs().any(|attr| attr.path().is_ident("macro_use")) {
            let macros = self.modules[module.0].macros.clone();
            self.modules[scope.module.0].macros.extend(macros);
        }

        if Condition::of(&self.modules[module.0].attrs) != Condition::Never {
            self.bind(
                scope.module,
                plain(&item.ident),
                Binding::new(Target::Def(Def::Module(module)), whole),
            );
        }
        Ok(())
    }

    fn fill_module(&mut self, scope: &Scope<'a>, module: ModuleId, item: &'a syn::ItemMod) -> Result<()> {
        let name = plain(&item.ident);
        let at = item.ident.span();
        let scope = Scope { module, features: Vec::new(), ..self.deeper(scope, at)? };
        let Folders { children, path_attribute, open } = &*scope.folders;
        let named = path_attributes(&item.attrs).into_iter().map(|path| path_attribute.join(path));
        let mut named: Vec<_> = named.collect();
        if let Some((_, items)) = &item.content {
            let folder = named.pop().unwrap_or_else(|| children.join(name));
            let folders = Folders { children: folder.clone(), path_attribute: folder, open: open.clone() };
            return self.add_items(&Scope { folders: Rc::new(folders), ..scope }, items);
        }

        let mut candidates: Vec<_> =
            named.into_iter().map(|path| (paths::folder(&path).to_owned(), path)).collect();
        if !item.attrs.iter().any(|attr| attr.path().is_ident("path")) {
            let folder = children.join(&name);
            candidates.extend(
                [children.join(format!("{name}.rs")), folder.join("mod.rs")]
                    .map(|path| (folder.clone(), path)),
            );
        }

        if let Some((children, path)) = candidates.iter().find(|(_, path)| files::exists(path)) {
            return self.add_nested_file(&scope, path, children.clone(), at);
        }

        // A sibling's generated files hold nothing that the registry could name.
        if !self.is_in_main_crate(module) || candidates.iter().any(|(_, path)| self.input.excludes(path)) {
            return Ok(());
        }
        let tried: Vec<_> =
            candidates.iter().map(|(_, path)| paths::relative(path, &self.input.package)).collect();
        let cause = format!("the file of module `{name}` is missing: there is no {}", tried.join(" or "));
        Err(self.missing(at, &cause))
    }

    fn missing(&self, at: Span, cause: &str) -> Error {
        let remedy = if self.input.build.is_some() {
            "or its script chooses the path, use `--cfg` or `--expand`"
        } else {
            "list it under `exclude` in `[source]`"
        };
        self.error(self.place(at), cause).help(format_args!("if a build generates it, {remedy}"))
    }

    /// Reads `include!("file.rs")`. A computed path is into a build's output, which may not exist yet.
    pub(super) fn add_include(&mut self, scope: &Scope<'a>, call: &'a syn::Macro) -> Result<()> {
        let Ok(name) = call.parse_body::<syn::LitStr>() else {
            self.unexpanded.push(call);
            return Ok(());
        };

        let path = paths::folder(&self[self.place(name.span()).file].path).join(name.value());
        if !files::exists(&path) && !self.is_in_main_crate(scope.module) {
            return Ok(());
        }
        if !files::exists(&path) && !self.input.excludes(&path) {
            return Err(
                self.missing(name.span(), &format!("the included file `{}` is missing", name.value()))
            );
        }

        let scope = self.deeper(scope, name.span())?;
        self.add_nested_file(&scope, &path, paths::folder(&path).to_owned(), name.span())
    }

    fn add_nested_file(&mut self, scope: &Scope<'a>, path: &Path, children: PathBuf, at: Span) -> Result<()> {
        if self.input.excludes(path) {
            return Ok(());
        }

        // Links are slow to follow, and a cycle through them comes back to a name that it has had.
        let is_this_file =
            |open: &PathBuf| open.file_name() == path.file_name() && files::real(open) == files::real(path);
        if scope.folders.open.iter().any(is_this_file) {
            let name = paths::relative(path, &self.input.package);
            return Err(self.error(
                self.place(at),
                format_args!("the modules form a cycle: {name} ends up inside itself"),
            ));
        }

        if self.files.len() == MAX_FILES {
            return Err(self.error(
                self.place(at),
                format_args!("the crate has more than the limit of {MAX_FILES} files"),
            ));
        }
        let open = [scope.folders.open.clone(), vec![path.to_owned()]].concat();
        let folders = Folders { children, path_attribute: paths::folder(path).to_owned(), open };
        self.add_file(&Scope { folders: Rc::new(folders), ..scope.clone() }, path)
    }

    pub(super) fn add_file(&mut self, scope: &Scope<'a>, path: &Path) -> Result<()> {
        let prepared = self.ahead.get(path, &self.input)?;
        let Prepared { outline, functions, comments, changed_fields, dynamic_traits } = &*prepared;
        let file = FileId(self.files.len());
        let scope = &Scope { first_deferred: self.deferred.len(), ..scope.clone() };
        self.changed_fields.extend(changed_fields.iter().cloned());
        for name in dynamic_traits {
            self.dynamic_traits.add(name);
        }

        let sibling = self.sibling_name(scope.module).map(str::to_owned);
        self.deferred.extend(functions.iter().map(|function| Stored::Written(file, function.clone())));
        if self.input.build.as_ref().is_some_and(|build| !build.is_expansion) {
            // The checker hangs up once it has an error to report.
            let _ = self.to_check.send((path.to_owned(), functions.clone()));
        }

        let outline = Excerpt { path, text: outline, line: 1 };
        let tokens = self.register(outline.lex()?, Place { file, line: 1 });
        outline.check_nesting(&tokens)?;
        let parsed: syn::File = outline.parse(self.configure(tokens))?;
        let name = paths::relative(path, &self.input.package);
        self.files.push(File {
            sibling,
            path: path.to_owned(),
            name,
            comments: comments.clone(),
            first_deferred: scope.first_deferred,
        });

        let features = Condition::of(&parsed.attrs).features();
        self.modules[scope.module.0].attrs.extend(parsed.attrs);
        let Some(features) = features else { return Ok(()) };
        self.modules[scope.module.0].features.extend(features);
        self.add_items(scope, self.arena.items.alloc(parsed.items))
    }
}

/// The values of `#[path = "..."]`, and of those inside `#[cfg_attr]` that can apply.
fn path_attributes(attrs: &[syn::Attribute]) -> Vec<String> {
    let metas = attrs.iter().flat_map(|attr| match &attr.meta {
        syn::Meta::List(list) if list.path.is_ident("cfg_attr") => {
            let applies = Condition::of_predicate(list.tokens.clone()) != Condition::Never;
            let inner = list.parse_args_with(Punctuated::<syn::Meta, syn::Token![,]>::parse_terminated);
            inner.into_iter().flatten().skip(1).filter(|_| applies).collect()
        }
        meta => vec![meta.clone()],
    });

    let value = |meta| match meta {
        syn::Meta::NameValue(syn::MetaNameValue {
            path,
            value: syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }),
            ..
        }) if path.is_ident("path") => Some(text.value()),
        _ => None,
    };
    metas.filter_map(value).collect()
}
