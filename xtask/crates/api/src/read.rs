//! From a folder to its API: choosing the packages, their features and the target.

use std::collections::BTreeSet;
use std::env;
use std::path::Path;

use opsheet_base::{Error, Result, files, paths, program, text};
use opsheet_source::cargo::{Library, Package};
use opsheet_source::rust::{self, Build, Input};
use xshell::cmd;

use crate::rust::{Request, list};
use crate::{Api, Gap, Settings, expand};

/// Reads the API of the package or workspace in a folder. A package or feature that it lacks is passed over, for
/// [`Api::check_names`] to report, and all modules are kept until [`Api::narrow`].
///
/// # Errors
/// When there is no library, a file is missing or doesn't parse, or rustc doesn't know the target.
pub fn read(folder: &Path, settings: &Settings) -> Result<Api> {
    let (target, mut options) = target(settings.target.as_deref())?;
    // As for rustdoc, since the API is what its pages show.
    options.extend(settings.cfg.iter().map(|option| spelled(option)).chain(["doc".to_owned()]));
    let mut api = Api { settings: Settings { target: Some(target), ..settings.clone() }, ..Api::default() };
    for (package, library) in choose(folder, settings, &mut api)? {
        package.check_inheritance()?;
        let name = package.name().unwrap_or_default();
        let known: Vec<_> = package.features().into_keys().collect();
        api.features
            .extend(known.iter().flat_map(|feature| [(*feature).to_owned(), format!("{name}/{feature}")]));
        let named = settings.features.iter().map(|feature| match feature.split_once('/') {
            Some((package, own)) if package == name => own,
            _ => feature,
        });
        let all = known.iter().copied().filter(|_| settings.all_features);
        let features =
            package.enabled(named.chain(all).chain((!settings.no_default_features).then_some("default")));
        let mut cfg = options.clone();
        cfg.extend(features.iter().map(|feature| format!("feature=\"{feature}\"")));
        cfg.extend(library.is_proc_macro.then(|| "proc_macro".to_owned()));
        let expansion = settings.expand.then(|| expand::expand(&package, &features, settings)).transpose()?;
        let input = Input {
            postpones_impls: false,
            siblings: Vec::new(),
            root: expansion.as_ref().map_or_else(|| paths::clean(&library.root), expand::Expansion::file),
            package: folder.to_owned(),
            exclude: Vec::new(),
            build: Some(Build { cfg, is_2015: library.is_2015, is_expansion: settings.expand }),
        };
        let request =
            Request { library: library.clone(), show_all: settings.show_all, is_expansion: settings.expand };
        let (items, gaps, unset) = rust::read(input, move |tree| {
            list(tree, &request).map(|(items, gaps)| (items, gaps, tree.unset_options().clone()))
        })?;
        api.items.extend(items);
        api.gaps.extend(gaps.into_iter().chain(set_by_script(folder, &library, &unset, &options)));
    }
    api.sort();
    Ok(api)
}

/// The packages that a folder gives. As in Cargo, a member's folder gives access to the others, if they are asked for.
pub(crate) fn members(folder: &Path, with_others: bool) -> Result<Vec<Package>> {
    let own = Package::find(folder, None)?;
    if own.library().is_some() && !with_others {
        return Ok(vec![own]);
    }
    let members = match own.workspace()? {
        Some(root) if with_others && files::real(&root.folder) != files::real(folder) => {
            Package::find(&root.folder, None)?.members()?
        }
        _ => Vec::new(),
    };
    if members.iter().any(|member| member.name() == own.name()) { Ok(members) } else { own.members() }
}

/// The libraries to read. `api` learns of the others.
pub(crate) fn choose(folder: &Path, settings: &Settings, api: &mut Api) -> Result<Vec<(Package, Library)>> {
    let members = members(folder, settings.workspace || !settings.packages.is_empty())?;
    let mut found: Vec<_> =
        members.into_iter().filter_map(|member| member.library().map(|library| (member, library))).collect();
    if found.is_empty() {
        let error = Error::new("there is no Rust library here").in_file(folder);
        return Err(error.help("name the folder of a package that has src/lib.rs, or of its workspace"));
    }
    let name = |package: &Package| package.name().unwrap_or_default().to_owned();
    api.packages = found.iter().map(|(package, _)| name(package)).collect();
    if !settings.packages.is_empty() {
        found.retain(|(package, _)| settings.packages.contains(&name(package)));
    } else if found.iter().any(|(package, _)| package.is_published()) {
        api.unpublished = found
            .extract_if(.., |(package, _)| !package.is_published())
            .map(|(package, _)| name(&package))
            .collect();
    }
    Ok(found)
}

/// A target's triple and its `cfg` options. rustc knows them without having the target installed.
fn target(triple: Option<&str>) -> Result<(String, BTreeSet<String>)> {
    let lines = |printed: &str| printed.lines().map(str::to_owned).collect();
    let Some(triple) = triple.filter(|&triple| triple != env!("HOST_TRIPLE")) else {
        return Ok((
            env!("HOST_TRIPLE").to_owned(),
            lines(include_str!(concat!(env!("OUT_DIR"), "/host.cfg"))),
        ));
    };
    let shell = program::shell()?;
    // In a project's folder, rustup would install the toolchain that it pins.
    shell.change_dir(env::temp_dir());
    let rustc = env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
    let is_file = Path::new(triple).extension().is_some_and(|extension| extension == "json");
    let named =
        if is_file { files::real(Path::new(triple)).display().to_string() } else { triple.to_owned() };
    let printed = program::text(cmd!(shell, "{rustc} --print cfg --target={named}")).map_err(|error| {
        error
            .map_cause(|cause| format!("can't ask rustc about the target: {cause}"))
            .help("`rustc --print target-list` lists the targets, and `RUSTC` names the compiler")
    })?;
    Ok((triple.to_owned(), lines(&printed)))
}

/// `name=value` as rustc takes it.
pub(crate) fn spelled(option: &str) -> String {
    match option.split_once('=') {
        Some((name, value)) => format!("{}=\"{}\"", name.trim(), value.trim().trim_matches('"')),
        None => option.trim().to_owned(),
    }
}

/// The options that the source asks for and the build script speaks of. They were taken to be off.
fn set_by_script(
    folder: &Path,
    library: &Library,
    unset: &BTreeSet<String>,
    set: &BTreeSet<String>,
) -> Vec<Gap> {
    const NEVER_ITS: [&str; 8] = ["docsrs", "doctest", "feature", "loom", "miri", "test", "unix", "windows"];
    let Some(script) = &library.build_script else { return Vec::new() };
    let text = text::read_source(script).unwrap_or_default();
    let words: BTreeSet<_> = text.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    let is_given = |name: &str| {
        name.starts_with("target_") || set.iter().any(|option| option.split('=').next() == Some(name))
    };
    let names = unset.iter().filter(|name| {
        words.contains(name.as_str()) && !NEVER_ITS.contains(&name.as_str()) && !is_given(name)
    });
    let file = paths::relative(script, folder);
    names
        .map(|name| Gap { cause: format!("#[cfg({name})]"), file: file.clone(), line: None, count: 1 })
        .collect()
}
