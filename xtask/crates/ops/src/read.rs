//! From a registry to its operators: finding the source, reading it, and adding what dependencies say.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use opsheet_base::{Error, Result, paths};
use opsheet_source::cargo::{Package, Published, Resolver};
use opsheet_source::rust::Input;

use crate::Standard;
use crate::draft::{Draft, Verdict};
use crate::limits::LoadedTypes;
use crate::wording::{Classifier, Evidence};
use crate::{Explanation, Matrix, Registry, Unread, annotations, assemble, rust};

/// The longest chain of registries through `[[dependency]]`.
const MAX_DEPENDENCY_DEPTH: usize = 8;

/// How to read a registry. Start from the default and set what you need.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// The source to read instead of the one that the registry names.
    pub source: Option<Source>,
    /// The folder to which files are relative when the registry names the source; by default the registry's own.
    pub root: Option<PathBuf>,
    /// Whether to keep input validation and internal invariants too.
    pub all: bool,
}

/// Where a runtime's source is.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Source {
    /// A package's folder, or a workspace that holds the package that the registry names.
    Folder(PathBuf),
    /// `NAME@VERSION`: a crate that Cargo downloads, or for a Python registry a wheel that pip does.
    Published(String),
}

impl Source {
    #[cfg_attr(not(feature = "python"), expect(unused_variables))]
    fn folder(&self, is_python: bool) -> Result<PathBuf> {
        match self {
            #[cfg(feature = "python")]
            Self::Published(spec) if is_python => opsheet_source::python::fetch(spec),
            Self::Folder(folder) => Ok(folder.clone()),
            Self::Published(spec) => Published::parse(spec)
                .ok_or_else(|| Error::new(format_args!("`{spec}` isn't CRATE@VERSION")))?
                .fetch(),
        }
    }
}

/// A registry's operators, before they are laid out.
#[derive(Debug, Default)]
pub(crate) struct Reading {
    pub(crate) drafts: Vec<Draft>,
    pub(crate) unread: BTreeSet<Unread>,
    /// The Cargo features that all of them need.
    pub(crate) features: Vec<String>,
    /// Those that are on by default.
    pub(crate) default_features: BTreeSet<String>,
    /// The folder of the package that was read.
    pub(crate) package: PathBuf,
    pub(crate) standard: Option<Standard>,
    /// The element types that the runtime loads.
    pub(crate) types: Option<LoadedTypes>,
    /// The name and version of what was read.
    pub(crate) release: Option<String>,
}

/// A matrix, with what is needed to link to its source and to generate code.
#[derive(Debug)]
pub struct Analysis {
    /// The operators.
    pub matrix: Matrix,
    /// The folder from which it names files.
    pub base: PathBuf,
    pub(crate) package: PathBuf,
    pub(crate) drafts: Vec<Draft>,
}

impl Analysis {
    /// The names that rules found, as the source spells them.
    pub fn registered_names(&self) -> BTreeSet<&str> {
        let found = self.drafts.iter().filter(|draft| draft.declared_at.is_none());
        found.map(|draft| draft.source_name.as_str()).collect()
    }

    /// The folder of the package that was read.
    pub fn folder(&self) -> &Path {
        &self.package
    }
}

/// What one reading is for.
#[derive(Clone, Copy)]
pub(crate) struct Request<'r> {
    pub(crate) registry: &'r Registry,
    /// The folder to which files are shown as relative.
    pub(crate) base: &'r Path,
    /// The operators whose call paths are wanted, by a name of theirs in any case.
    pub(crate) explain: &'r [String],
    pub(crate) detail: Detail,
}

/// Which messages get a sentence and a condition.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Detail {
    Limitations,
    /// Validation and invariants too.
    All,
    /// All, and each case of a condition says what is accepted.
    Verdicts,
}

impl Request<'_> {
    /// The registry's file as results name it.
    pub(crate) fn registry_name(&self) -> String {
        let path = self.registry.file.path();
        if self.registry.is_recipe { path.display().to_string() } else { paths::relative(path, self.base) }
    }

    pub(crate) fn explains(&self, draft: &Draft) -> bool {
        let names = [&draft.name, &draft.source_name].into_iter().chain(&draft.standard_name);
        names.into_iter().any(|name| self.explain.iter().any(|wanted| name.eq_ignore_ascii_case(wanted)))
    }
}

impl Registry {
    /// Reads the source, and returns its operators with their limitations.
    ///
    /// # Errors
    /// When the source can't be had or doesn't parse, or the registry doesn't fit it.
    pub fn matrix(&self, options: &Options) -> Result<Matrix> {
        self.analyse(options).map(|analysis| analysis.matrix)
    }

    /// The same, with more than the matrix.
    ///
    /// # Errors
    /// As for [`matrix`](Self::matrix).
    #[doc(hidden)]
    pub fn analyse(&self, options: &Options) -> Result<Analysis> {
        let (reading, base) =
            self.reading(options, &[], if options.all { Detail::All } else { Detail::Limitations })?;
        let matrix = assemble::matrix(self, &reading, options.all);
        Ok(Analysis { matrix, base, package: reading.package, drafts: reading.drafts })
    }

    /// Every message of the operators of one name, with the calls that reach it. The name may be the standard one,
    /// and its case doesn't matter. If there is no such operator, the inner error has the names that there are.
    ///
    /// # Errors
    /// As for [`matrix`](Self::matrix).
    #[doc(hidden)]
    pub fn explain(&self, name: &str, options: &Options) -> Result<Result<Vec<Explanation>, Vec<String>>> {
        let explain = [name.to_owned()];
        let (reading, base) = self.reading(options, &explain, Detail::All)?;
        let request = Request { registry: self, base: &base, explain: &explain, detail: Detail::All };
        let found = assemble::explanations(self, &reading, |draft| request.explains(draft));
        if found.is_empty() {
            return Ok(Err(reading.drafts.into_iter().map(|draft| draft.name).collect()));
        }
        Ok(Ok(found))
    }

    /// The folder to read, and the one from which files are named.
    fn folders(&self, options: &Options) -> Result<(PathBuf, PathBuf)> {
        let version = self.schema.source.version.as_ref();
        let published = version.map(|version| self.release(version.get_ref())).transpose()?;
        if let Some(source) = options.source.as_ref().or(published.as_ref()) {
            return source.folder(self.is_python()).map(|folder| (folder.clone(), folder));
        }
        let base = options.root.clone().unwrap_or_else(|| paths::folder(self.file.path()).to_owned());
        Ok((self.own_folder(), base))
    }

    fn own_folder(&self) -> PathBuf {
        self.file.resolve(self.schema.source.path.as_deref().unwrap_or(Path::new(".")))
    }

    /// The operators, and the folder from which their files are named.
    pub(crate) fn reading(
        &self,
        options: &Options,
        explain: &[String],
        detail: Detail,
    ) -> Result<(Reading, PathBuf)> {
        #[cfg(not(feature = "python"))]
        if self.is_python() {
            return Err(Error::new("reading Python needs the feature `python` of opsheet-ops")
                .in_file(self.file.path()));
        }

        #[cfg(not(feature = "cpp"))]
        if self.is_cpp() {
            return Err(
                Error::new("reading C++ needs the feature `cpp` of opsheet-ops").in_file(self.file.path())
            );
        }

        let (folder, base) = self.folders(options)?;
        let reading = read(Request { registry: self, base: &base, explain, detail }, &folder, None, 0)?;
        Ok((reading, base))
    }
}

/// `resolver` is that of the outermost package, whose lock file and patches hold for its dependencies too.
fn read(request: Request<'_>, folder: &Path, resolver: Option<&Resolver>, depth: usize) -> Result<Reading> {
    let registry = request.registry;
    let keys = &registry.schema.source;
    let package = Package::find(folder, keys.package.as_deref())?;
    let input = || {
        let siblings = rust::siblings(registry, &package, resolver)?;
        let root =
            keys.root.as_ref().map_or_else(|| package.root_file(), |root| Ok(package.folder.join(root)))?;
        Ok(Input {
            postpones_impls: true,
            root,
            package: package.folder.clone(),
            exclude: keys.exclude.to_vec(),
            build: None,
            siblings,
        })
    };
    let standard = Standard::of(registry)?;
    let mut reading = match () {
        #[cfg(feature = "python")]
        () if registry.is_python() => crate::python::read(request, folder, standard.as_ref())?,
        #[cfg(feature = "cpp")]
        () if registry.is_cpp() => crate::cpp::read(request, folder, standard.as_ref())?,
        () => rust::read(request, standard.as_ref(), input)?,
    };
    reading.standard = standard;
    reading.package.clone_from(&package.folder);
    if !registry.is_python() && !registry.is_cpp() {
        reading.default_features = package.enabled(["default"]);
        reading.release =
            package.name().zip(package.stated_version()).map(|(name, version)| format!("{name} {version}"));
    }

    let is_outermost = resolver.is_none() && !registry.schema.dependency.is_empty();
    let own_resolver = if is_outermost { Some(Resolver::new(&package)?) } else { None };
    if let Some(resolver) = resolver.or(own_resolver.as_ref()) {
        add_dependencies(&mut reading, request, &package, resolver, depth)?;
    }

    registry.check_sections_against(&reading.drafts)?;

    annotations::reword(&mut reading.drafts, registry)?;
    annotations::add_notes(&mut reading.drafts, registry, &package.folder)?;
    Ok(reading)
}

fn add_dependencies(
    reading: &mut Reading,
    request: Request<'_>,
    package: &Package,
    resolver: &Resolver,
    depth: usize,
) -> Result<()> {
    let registry = request.registry;
    for entry in &registry.schema.dependency {
        if depth == MAX_DEPENDENCY_DEPTH {
            let cause = format!(
                "registries depend on each other in a cycle, or more than {MAX_DEPENDENCY_DEPTH} deep"
            );
            return Err(registry.file.error(entry, cause));
        }

        let dependency = entry.get_ref();
        let other = registry.dependency(entry)?;
        let explained = reading.drafts.iter().filter(|draft| request.explains(draft));
        let explain: Vec<_> =
            explained.flat_map(|draft| [draft.source_name.clone(), draft.name.clone()]).collect();
        let request = Request {
            registry: &other,
            base: request.base,
            explain: &explain,
            detail: request.detail.max(Detail::All),
        };
        let folder = resolver
            .find(package, &dependency.package)
            .map_err(|error| registry.file.locate(entry, error))?;
        let theirs = read(request, &folder, Some(resolver), depth + 1)?;

        if !merge(reading, &theirs, &dependency.package, registry) {
            let cause =
                format!("no operator of `{}` has the name and domain of one here", dependency.package);
            return Err(registry.file.error(entry, cause));
        }
    }
    Ok(())
}

/// Gives each operator what the dependency says about the one of the same name, and returns whether there was any.
fn merge(reading: &mut Reading, theirs: &Reading, dependency: &str, registry: &Registry) -> bool {
    let mut classifier = Classifier::new(registry);
    let mut merged = false;
    reading.types = reading.types.take().or_else(|| theirs.types.clone());

    let by_name: HashMap<_, _> =
        theirs.drafts.iter().map(|draft| ((&draft.name, &draft.domain), draft)).collect();
    for draft in &mut reading.drafts {
        let other = [&draft.source_name, &draft.name]
            .into_iter()
            .flat_map(|name| [(name, &draft.domain), (name, &None)])
            .find_map(|key| by_name.get(&key).copied());
        let Some(other) = other else { continue };
        merged = true;
        draft.standard_name = draft.standard_name.take().or_else(|| other.standard_name.clone());
        draft.opsets = draft.opsets.into_iter().chain(other.opsets).reduce(crate::Opsets::and);
        draft.stub = draft.stub.or(other.stub);
        draft.is_incomplete |= other.is_incomplete;
        if let Some(theirs) = &other.types {
            draft.types.get_or_insert_with(|| theirs.clone()).retain(|name| theirs.contains(name));
        }
        draft.notes.extend(other.notes.iter().cloned());
        for mut finding in other.findings.iter().cloned() {
            finding.verdict = Verdict::Dependency(finding.traced.message.kind);
            finding.traced.message.dependency.get_or_insert_with(|| dependency.to_owned());
            if let Some(kind) = classifier.kind(&finding, Evidence::None, draft) {
                finding.traced.message.kind = kind;
                draft.findings.push(finding);
            }
        }
    }
    merged
}
