//! The steps from a registry to its matrix: finding the source, reading it, and adding what dependencies say.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use opsheet_base::{Result, paths};
use opsheet_source::cargo::{Package, Resolver};
use opsheet_source::rust::Input;

use crate::draft::{Draft, Verdict};
use crate::read::{Detail, Reading, Request};
use crate::wording::{Classifier, Evidence};
use crate::{
    Explanation, Matrix, Opsets, Registry, Source, Standard, annotations, assemble, catch_all, machinery,
    rust,
};

/// Registries in a chain of `[[dependency]]` entries.
///
/// Limit on operators: refused.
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

impl Registry {
    /// Reads the source, and returns its operators with their limitations.
    ///
    /// # Errors
    /// When the source can't be had or doesn't parse, or the registry doesn't fit it.
    pub fn matrix(&self, options: &Options) -> Result<Matrix> {
        self.analyse(options).map(|analysis| analysis.matrix)
    }

    /// Reads the source, and returns the matrix with the folders that it was read from.
    ///
    /// # Errors
    /// As for [`matrix`](Self::matrix).
    #[doc(hidden)]
    pub fn analyse(&self, options: &Options) -> Result<Analysis> {
        let detail = if options.all { Detail::All } else { Detail::Limitations };
        let (reading, base) = self.reading(options, &[], detail)?;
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
        let published = match &self.schema.source.version {
            Some(version) => Some(self.release(version.get_ref())?),
            None => None,
        };
        if let Some(source) = options.source.as_ref().or(published.as_ref()) {
            let folder = source.folder(self.is_python())?;
            return Ok((folder.clone(), folder));
        }

        let folder = self.file.resolve(self.schema.source.path.as_deref().unwrap_or(Path::new(".")));
        let base = options.root.clone().unwrap_or_else(|| paths::folder(self.file.path()).to_owned());
        Ok((folder, base))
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
            return Err(opsheet_base::Error::new("reading Python needs the feature `python` of opsheet-ops")
                .in_file(self.file.path()));
        }

        #[cfg(not(feature = "cpp"))]
        if self.is_cpp() {
            return Err(opsheet_base::Error::new("reading C++ needs the feature `cpp` of opsheet-ops")
                .in_file(self.file.path()));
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
        let root = match &keys.root {
            Some(root) => package.folder.join(root),
            None => package.root_file()?,
        };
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

    catch_all::reclassify(&mut reading.drafts);

    reading.standard = standard;
    reading.package.clone_from(&package.folder);
    if !registry.is_python() && !registry.is_cpp() {
        reading.default_features = package.enabled(["default"]);
        reading.release =
            package.name().zip(package.stated_version()).map(|(name, version)| format!("{name} {version}"));
    }

    let is_outermost = resolver.is_none() && !registry.schema.dependency.is_empty();
    let new_resolver = if is_outermost { Some(Resolver::new(&package)?) } else { None };
    if let Some(resolver) = resolver.or(new_resolver.as_ref()) {
        add_dependencies(&mut reading, request, &package, resolver, depth)?;
    }

    registry.check_sections_against(&reading.drafts)?;

    annotations::reword(&mut reading.drafts, registry)?;
    // The outermost registry has the last word on its dependencies' messages.
    if depth == 0 {
        machinery::reclassify(&mut reading.drafts);
    }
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
        let dependency_registry = registry.dependency(entry)?;
        let explained = reading.drafts.iter().filter(|draft| request.explains(draft));
        let explain: Vec<_> =
            explained.flat_map(|draft| [draft.source_name.clone(), draft.name.clone()]).collect();
        let request = Request {
            registry: &dependency_registry,
            base: request.base,
            explain: &explain,
            detail: request.detail.max(Detail::All),
        };

        let folder = resolver
            .find(package, &dependency.package)
            .map_err(|error| registry.file.locate(entry, error))?;
        let dependency_reading = read(request, &folder, Some(resolver), depth + 1)?;

        if !merge(reading, &dependency_reading, &dependency.package, registry) {
            let cause =
                format!("no operator of `{}` has the name and domain of one here", dependency.package);
            return Err(registry.file.error(entry, cause));
        }
    }
    Ok(())
}

/// Gives each operator what the dependency says about the operator of the same name. Returns whether any name matched.
fn merge(reading: &mut Reading, dependency_reading: &Reading, dependency: &str, registry: &Registry) -> bool {
    if reading.types.is_none() {
        reading.types.clone_from(&dependency_reading.types);
    }

    let by_name: HashMap<_, _> =
        dependency_reading.drafts.iter().map(|draft| ((&draft.name, &draft.domain), draft)).collect();
    let mut classifier = Classifier::new(registry);
    let mut has_match = false;
    for draft in &mut reading.drafts {
        let keys = [
            (&draft.source_name, &draft.domain),
            (&draft.source_name, &None),
            (&draft.name, &draft.domain),
            (&draft.name, &None),
        ];
        if let Some(inherited) = keys.iter().find_map(|key| by_name.get(key).copied()) {
            inherit(draft, inherited, dependency, &mut classifier);
            has_match = true;
        }
    }
    has_match
}

/// A model must get through both crates, so opsets and types are intersected, and messages are added.
fn inherit(draft: &mut Draft, inherited: &Draft, dependency: &str, classifier: &mut Classifier<'_>) {
    if draft.standard_name.is_none() {
        draft.standard_name.clone_from(&inherited.standard_name);
    }
    draft.opsets = draft.opsets.into_iter().chain(inherited.opsets).reduce(Opsets::and);
    draft.stub = draft.stub.or(inherited.stub);
    draft.is_incomplete |= inherited.is_incomplete;
    if let Some(types) = &inherited.types {
        draft.types.get_or_insert_with(|| types.clone()).retain(|name| types.contains(name));
    }
    draft.notes.extend(inherited.notes.iter().cloned());

    for mut finding in inherited.findings.iter().cloned() {
        finding.verdict = Verdict::Dependency(finding.traced.message.kind);
        finding.traced.message.dependency.get_or_insert_with(|| dependency.to_owned());
        if let Some(kind) = classifier.kind(&mut finding, Evidence::None, draft) {
            finding.traced.message.kind = kind;
            draft.findings.push(finding);
        }
    }
}
