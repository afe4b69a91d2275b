//! From a folder to its API: choosing the packages, their features and the target.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::env;
use std::path::Path;

use opsheet_base::{Error, Result, files, paths, program, text};
use opsheet_source::cargo::{Library, Package};
use opsheet_source::rust::{self, Build, Input};
use xshell::cmd;

use crate::crates::{Crate, ONLY_WHILE_DEVELOPING, unified};
use crate::item::passed_on;
use crate::rust::{Request, list};
use crate::settings::spelled;
use crate::{Api, Gap, Item, Settings, expand, facts, python};

/// Reads the API of the package or workspace in a folder. A package or feature that it lacks is passed over, for
/// [`Api::check_names`] to report, and all modules are kept until [`Api::narrow`].
///
/// # Errors
/// When there is no library, a file is missing or doesn't parse, or rustc doesn't know the target.
pub fn read(folder: &Path, settings: &Settings) -> Result<Api> {
    if settings.python || python::is_project(folder) {
        return python::read(folder, settings);
    }
    let target = settings.target.clone().unwrap_or_else(|| env!("HOST_TRIPLE").to_owned());
    let mut api = Api { settings: Settings { target: Some(target), ..settings.clone() }, ..Api::default() };
    api.crates = unified(choose(folder, settings, &mut api)?, folder, settings);

    for krate in &mut api.crates {
        krate.package.check_inheritance()?;
        let name = krate.package_name();
        for feature in krate.package.features().into_keys() {
            api.features.extend([feature.to_owned(), format!("{name}/{feature}")]);
        }
        if let Some(version) = krate.package.stated_version() {
            api.versions.insert(krate.library.name.clone(), version);
        }

        let (items, gaps) = read_crate(krate, settings)?;
        api.items.extend(items);
        api.gaps.extend(gaps);
    }
    api.sort();
    Ok(api)
}

/// Lists the items of one crate, and records in `krate` which options its source tests.
pub(crate) fn read_crate(krate: &mut Crate, settings: &Settings) -> Result<(Vec<Item>, Vec<Gap>)> {
    let Crate { package, library, features, base, .. } = &*krate;
    let mut options = target_options(settings.target.as_deref())?;
    // As for rustdoc, since the API is what its pages show.
    options.extend(settings.cfg.iter().map(|option| spelled(option)).chain(["doc".to_owned()]));
    options.retain(|option| !krate.without.contains(&&**option));
    let mut cfg = options.clone();
    cfg.extend(features.iter().map(|feature| format!("feature=\"{feature}\"")));
    if library.is_proc_macro {
        cfg.insert("proc_macro".to_owned());
    }

    let expansion = if settings.expand { Some(expand::expand(package, features, settings)?) } else { None };
    let input = Input {
        postpones_impls: false,
        siblings: Vec::new(),
        root: expansion.as_ref().map_or_else(|| paths::clean(&library.root), expand::Expansion::file),
        package: base.clone(),
        exclude: Vec::new(),
        build: Some(Build { cfg: cfg.clone(), is_2015: library.is_2015, is_expansion: settings.expand }),
    };

    let request = Request {
        library: library.clone(),
        show_all: settings.show_all,
        is_expansion: settings.expand,
        hidden_names: RefCell::default(),
    };
    let (mut items, mut gaps, asked, hidden_names) = rust::read(input, move |tree| {
        let (items, gaps) = list(tree, &request)?;
        Ok((items, gaps, tree.asked_options().clone(), request.hidden_names.take()))
    })?;

    let unset =
        asked.difference(&cfg).filter_map(|option| option.split('=').next()).map(str::to_owned).collect();
    gaps.extend(set_by_script(base, library, &unset, &options));
    let facts = krate.facts(&items);
    if let Some(root) = items.iter_mut().find(|item| item.path == library.name) {
        root.facts.extend(facts);
    }

    for item in &mut items {
        facts::make_printable(&mut item.facts);
    }
    let features = asked.iter().filter_map(|option| option.strip_prefix("feature=\"")?.strip_suffix('"'));
    krate.asked = features.map(str::to_owned).collect();
    krate.hidden_names = hidden_names;
    krate.asked_options =
        ONLY_WHILE_DEVELOPING.iter().copied().filter(|option| asked.contains(*option)).collect();
    krate.passes_on = items.iter().filter_map(passed_on).map(str::to_owned).collect();
    Ok((items, gaps))
}

/// The packages that a folder gives. As in Cargo, a member's folder gives access to the others, if they are asked for.
pub(crate) fn members(folder: &Path, with_others: bool) -> Result<Vec<Package>> {
    let package = Package::find(folder, None)?;
    if package.library().is_some() && !with_others {
        return Ok(vec![package]);
    }

    let members = match package.workspace()? {
        Some(root) if with_others && files::real(&root.folder) != files::real(folder) => {
            Package::find(&root.folder, None)?.members()?
        }
        _ => Vec::new(),
    };
    if members.iter().any(|member| member.name() == package.name()) { Ok(members) } else { package.members() }
}

/// Chooses the libraries to read, and records the names of all packages in `api`.
pub(crate) fn choose(folder: &Path, settings: &Settings, api: &mut Api) -> Result<Vec<(Package, Library)>> {
    let members = members(folder, settings.workspace || !settings.packages.is_empty())?;
    let mut found: Vec<_> =
        members.into_iter().filter_map(|member| member.library().map(|library| (member, library))).collect();
    if found.is_empty() {
        let error = Error::new("there is no Rust library here").in_file(folder);
        return Err(error.help("name the folder of a package that has src/lib.rs, or of its workspace"));
    }

    let name = |package: &Package| package.name().unwrap_or_default().to_owned();
    for (package, library) in &mut found {
        let from_package = name(package).replace('-', "_");
        // A library for C may have the name of the one that it wraps, and their paths mustn't mix.
        let is_taken =
            |other: &Package| name(other).replace('-', "_") == library.name && other.library().is_some();
        if library.name != from_package
            && self::members(&package.folder, true).unwrap_or_default().iter().any(is_taken)
        {
            library.name = from_package;
        }
    }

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

/// A target's `cfg` options. rustc knows them without having the target installed.
fn target_options(triple: Option<&str>) -> Result<BTreeSet<String>> {
    let lines = |printed: &str| printed.lines().map(str::to_owned).collect();
    let Some(triple) = triple.filter(|&triple| triple != env!("HOST_TRIPLE")) else {
        return Ok(lines(include_str!(concat!(env!("OUT_DIR"), "/host.cfg"))));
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
    Ok(lines(&printed))
}

/// Reports the options that the source tests and the build script mentions. They were assumed to be off.
fn set_by_script(
    folder: &Path,
    library: &Library,
    unset: &BTreeSet<String>,
    set: &BTreeSet<String>,
) -> Vec<Gap> {
    const NOT_SET_BY_SCRIPTS: [&str; 8] =
        ["docsrs", "doctest", "feature", "loom", "miri", "test", "unix", "windows"];
    let Some(script) = &library.build_script else { return Vec::new() };
    let text = text::read_source(script).unwrap_or_default();
    let words: BTreeSet<_> = text.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    let is_given = |name: &str| {
        name.starts_with("target_") || set.iter().any(|option| option.split('=').next() == Some(name))
    };

    let names = unset.iter().filter(|name| {
        words.contains(name.as_str()) && !NOT_SET_BY_SCRIPTS.contains(&name.as_str()) && !is_given(name)
    });
    let file = paths::relative(script, folder);
    names
        .map(|name| Gap { cause: format!("#[cfg({name})]"), file: file.clone(), line: None, count: 1 })
        .collect()
}
