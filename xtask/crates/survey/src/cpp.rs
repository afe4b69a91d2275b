//! Finds the tables in a project's C and C++ files. Their tokens are read as written, without a preprocessor.

mod sites;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use heck::ToSnakeCase;
use opsheet_base::{Result, files, paths, text};
use opsheet_source::cpp;
use rayon::prelude::*;

use crate::table::common_folder;
use crate::{Language, MIN_NAMES, Package, Rule, SKIPPED_FOLDERS, Table, rank};
use sites::{Scan, Site};

/// A file with this many registering calls is a table of its own.
const MANY_IN_ONE_FILE: usize = 20;

/// How the stems of tests, benchmarks and generated files end.
const TEST_ENDINGS: [&str; 6] = ["_test", "_unittest", "Test", "_benchmark", "_generated", ".pb"];

/// Much code switches over the operators, and little of it is their registry.
const SWITCH_PENALTY: usize = 4;

/// The scan of each file, by its path.
type Scans = BTreeMap<String, Scan>;

/// The sites of one table, each with its file.
type Group<'s> = Vec<(&'s str, &'s Site)>;

/// Returns `None` if the project has no C or C++ source file.
pub(crate) fn read(top: &Path) -> Option<Result<(Package, Vec<opsheet_base::Error>)>> {
    let paths = match files::walk(top, crate::is_project_folder) {
        Ok(paths) => paths,
        Err(error) => return Some(Err(error)),
    };

    let is_test = |path: &Path| {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        TEST_ENDINGS.iter().any(|ending| stem.ends_with(ending))
    };

    let (tests, code): (Vec<_>, Vec<_>) =
        paths.into_iter().filter(|path| cpp::is_code(path)).partition(|path| is_test(path));
    if !code.iter().any(|path| cpp::is_unit(path)) {
        return None;
    }

    let results: Vec<_> = code
        .par_iter()
        .map(|path| Ok((paths::relative(path, top), sites::scan(&text::read_source(path)?))))
        .collect();
    let mut scans = Scans::new();
    let mut problems = Vec::new();
    for result in results {
        match result {
            Ok((name, scan)) => _ = scans.insert(name, scan),
            Err(problem) => problems.push(problem),
        }
    }

    let tests: Vec<_> =
        tests.iter().filter(|path| cpp::is_unit(path)).map(|path| paths::relative(path, top)).collect();
    let mut tables = joined(groups(&scans).iter().filter_map(|group| table(group, &scans)).collect());
    for table in &mut tables {
        table.excluded = excluded(&table.sources, &tests, top);
    }

    let name = files::real(top).file_name().map(|name| name.to_string_lossy().into_owned());
    let package = Package {
        folder: top.to_owned(),
        name,
        language: Language::Cpp,
        tables,
        error_constructors: BTreeSet::new(),
        refusals: Vec::new(),
        special_cases: Vec::new(),
    };
    Some(Ok((package, problems)))
}

/// Groups the sites into tables. Macros of the same name belong together if they share a definition. Calls of the
/// same name do too, unless one file has many.
fn groups(scans: &Scans) -> Vec<Group<'_>> {
    let mut definitions = BTreeMap::<_, Vec<_>>::new();
    for (file, scan) in scans {
        for name in &scan.macros {
            definitions.entry(name.as_str()).or_default().push(file.as_str());
        }
    }

    let mut groups = BTreeMap::<_, Group<'_>>::new();
    for (file, scan) in scans {
        let mut counts = BTreeMap::<_, usize>::new();
        for site in &scan.sites {
            *counts.entry((&site.subject, site.position)).or_default() += 1;
        }

        for site in &scan.sites {
            let home = match site.kind {
                "macro" => match definitions.get(site.subject.as_str()) {
                    Some(files) => nearest(files, file).unwrap_or_default(),
                    None => "",
                },
                "call"
                    if site.subject.to_lowercase().contains("reg")
                        && counts[&(&site.subject, site.position)] < MANY_IN_ONE_FILE =>
                {
                    ""
                }
                _ => file,
            };
            let function = if site.kind == "match" { site.function.as_ref() } else { None };
            let key = (site.kind, &site.subject, site.position, home, function);
            groups.entry(key).or_default().push((file, site));
        }
    }
    groups.into_values().filter(|group| group.len() > 1).collect()
}

fn nearest<'f>(files: &[&'f str], from: &str) -> Option<&'f str> {
    let shared =
        |file: &&&str| file.split('/').zip(from.split('/')).take_while(|(left, right)| left == right).count();
    files.iter().rev().max_by_key(shared).copied()
}

fn table(group: &Group<'_>, scans: &Scans) -> Option<Table> {
    let (_, first) = group[0];
    let written: BTreeSet<_> = group.iter().map(|(_, site)| site.name.as_str()).collect();
    let written = Vec::from_iter(written);

    // A registry names most operators once, and a name that its file defines is that of the code.
    let is_code =
        |&&(file, site): &&(&str, &Site)| !site.is_quoted && scans[file].functions.contains(&site.name);
    if first.kind != "match"
        && (written.len() * 2 < group.len() || group.iter().filter(is_code).count() * 2 > group.len())
    {
        return None;
    }

    let names = if first.is_quoted { written.clone() } else { cpp::without_prefix(&written) };
    if names_types(&written[0][..written[0].len() - names[0].len()]) {
        return None;
    }

    let files: BTreeSet<_> = group.iter().map(|&(file, _)| file).collect();
    let mut table = Table {
        rules: vec![rule(first, &files)],
        names: names.into_iter().filter(|name| crate::is_name(name)).map(str::to_owned).collect(),
        files: files.iter().map(|&file| file.to_owned()).collect(),
        has_quoted_names: first.is_quoted,
        line: first.line,
        sources: sources(group, &files, scans),
        with_code: group.iter().filter(|(_, site)| site.has_code).count(),
        function: if files.len() == 1 { first.function.clone() } else { None },
        ..Table::default()
    };

    table.score = match rank::score(&table) {
        Some(score) => score,
        // A macro with few uses may still join a larger table.
        None if first.kind == "macro" && table.names.len() < MIN_NAMES => 0,
        None => return None,
    };

    let function = first.function.as_deref().unwrap_or_default().to_lowercase();
    let is_check = function.contains("support") || function.contains("valid");
    if first.kind == "match" && !is_check {
        table.score = table.score.div_ceil(SWITCH_PENALTY);
    }
    Some(table)
}

/// Returns the rule that reads the sites like this one in some files.
fn rule(site: &Site, files: &BTreeSet<&str>) -> Rule {
    let mut rule = Rule::new(site.kind, &site.subject);
    if site.position > 0 {
        rule.set("arguments.name", [site.position.to_string()]);
    }

    if site.kind != "macro" {
        if files.len() == 1 {
            rule.set("file", files.iter().copied());
        } else {
            rule.set("file", [common_folder(files) + "*"]);
        }
    }

    if site.kind == "match" {
        rule.set("function", &site.function);
        rule.within.clone_from(&site.within);
    }
    rule
}

/// Whether some constants are those of element types, by how all of them start.
fn names_types(prefix: &str) -> bool {
    let words = prefix.to_snake_case();
    let has = |wanted: &[&str]| words.split('_').any(|word| wanted.contains(&word));
    has(&["type", "dtype"]) && !has(&["layer", "node", "op", "operation", "operator"])
}

/// The globs of the folder that has a table, and of those that define the code that it names.
fn sources(group: &Group<'_>, files: &BTreeSet<&str>, scans: &Scans) -> Vec<String> {
    let named: BTreeSet<_> = group.iter().flat_map(|(_, site)| &site.code).collect();
    let mut definitions = BTreeMap::<_, Vec<_>>::new();
    for (file, scan) in scans {
        for name in scan.functions.iter().filter(|name| named.contains(name)) {
            definitions.entry(name).or_default().push(file.as_str());
        }
    }

    // Of two files that define a name, the one counts whose folder defines more of the others.
    let mut counts = BTreeMap::<_, usize>::new();
    for file in definitions.values().flatten() {
        *counts.entry(folder(file)).or_default() += 1;
    }

    let table_folders: BTreeSet<_> = files.iter().map(|file| folder(file)).collect();
    let mut folders = table_folders.clone();
    for defining_files in definitions.values() {
        let is_covered =
            defining_files.iter().any(|file| table_folders.iter().any(|folder| file.starts_with(folder)));
        if !is_covered {
            folders
                .extend(defining_files.iter().map(|file| folder(file)).max_by_key(|folder| counts[folder]));
        }
    }

    let outermost = folders
        .iter()
        .filter(|inner| !folders.iter().any(|outer| outer != *inner && inner.starts_with(outer)));

    // A header is read only if it is included, or named in full.
    let headers = files.iter().filter(|file| !cpp::is_unit(Path::new(file))).map(|&file| file.to_owned());
    outermost.map(|folder| format!("{folder}*")).chain(headers).collect()
}

/// Returns a file's folder, with its trailing slash.
fn folder(file: &str) -> &str {
    &file[..file.rfind('/').map_or(0, |slash| slash + 1)]
}

/// Returns globs for the tests and the third-party code among some sources.
fn excluded(sources: &[String], tests: &[String], top: &Path) -> Vec<String> {
    let mut globs = BTreeSet::new();
    for folder in sources.iter().map(|glob| glob.trim_end_matches('*')) {
        let foreign = SKIPPED_FOLDERS.iter().filter(|name| files::is_folder(&top.join(folder).join(name)));
        globs.extend(foreign.map(|name| format!("{folder}{name}/*")));

        let has = |ending: &&&str| {
            tests.iter().any(|test| test.starts_with(folder) && test.contains(&format!("{ending}.")))
        };
        globs.extend(TEST_ENDINGS.iter().filter(has).map(|ending| format!("*{ending}.*")));
    }
    globs.into_iter().collect()
}

/// Joins the macros that fill one table, and those that give its operators more code.
fn joined(mut tables: Vec<Table>) -> Vec<Table> {
    tables.sort_by_key(|table| std::cmp::Reverse(table.score));

    let mut joined: Vec<Table> = Vec::new();
    for mut table in tables {
        let rule = &table.rules[0];
        let is_beside = |main: &&mut Table| {
            let is_inside =
                |file: &String| main.sources.iter().any(|glob| file.starts_with(glob.trim_end_matches('*')));
            rule.kind == "macro" && main.rules[0].kind == "macro" && table.files.iter().all(is_inside)
        };
        let is_sibling = |main: &Table| {
            let first = main.rules[0].subject.split('|').next().unwrap_or_default();
            main.rules[0].keys == rule.keys && rule.subject.starts_with(&format!("{first}_"))
        };
        let adds_code = |main: &Table| {
            let is_other_macro = main.rules.iter().all(|known| known.subject != rule.subject);
            is_other_macro
                && table.sources == main.sources
                && main.names.intersection(&table.names).count() >= MIN_NAMES
        };

        // Only one of the arguments is the name.
        let is_at_same_place = |known: &Table| known.files == table.files && known.line == table.line;
        if joined.iter().any(|known| is_at_same_place(known) && known.rules[0].subject == rule.subject) {
            continue;
        }

        match joined.iter_mut().filter(is_beside).find(|main| is_sibling(main) || adds_code(main)) {
            Some(main) if is_sibling(main) => {
                main.rules[0].subject = format!("{}|{}", main.rules[0].subject, rule.subject);
                main.names.append(&mut table.names);
            }
            Some(main) => {
                main.rules.extend(table.rules.into_iter().map(|rule| Rule { extends: true, ..rule }));
            }
            None if table.score > 0 => joined.push(table),
            None => {}
        }
    }
    with_inner_switches(joined)
}

/// Joins a `switch` that makes up a whole arm of another to that outer one. Unary operators are often handled this
/// way.
fn with_inner_switches(tables: Vec<Table>) -> Vec<Table> {
    let (inner, mut outer): (Vec<_>, Vec<_>) =
        tables.into_iter().partition(|table| table.rules[0].within.is_some());

    for mut table in inner {
        let is_around = |main: &&mut Table| {
            main.rules[0].kind == "match" && main.files == table.files && main.function == table.function
        };
        if let Some(main) = outer.iter_mut().find(is_around) {
            let mut rule = table.rules.swap_remove(0);
            rule.set("within", rule.within.clone());
            main.rules.push(rule);
            main.names.append(&mut table.names);
        } else {
            outer.push(table);
        }
    }
    outer
}
