//! Changes as the items of release notes: each once, and under its type or module.

use std::collections::{BTreeMap, BTreeSet};

use opsheet_base::markdown::{code, sentence};
use similar::{Algorithm, DiffTag, capture_diff_slices, group_diff_ops};

use crate::facts::{CALLS, DEPENDENCY};
use crate::item::split;
use crate::signature::{Node, Signature, shown, split_where, word_length};
use crate::{Api, Change, Kind};

/// The longest signature that is given whole.
const LONGEST_WHOLE: usize = 60;
/// A signature that differs in more places than this is given whole.
const MOST_EDITS: usize = 3;

/// Each change under the shortest of its paths, and without what is inside a module that came or went.
pub fn distinct<'c>(changes: impl IntoIterator<Item = &'c Change>, apis: &[&Api]) -> Vec<&'c Change> {
    let crates: BTreeSet<_> =
        apis.iter().flat_map(|api| &api.crates).map(|krate| &krate.library.name).collect();
    let mut changes: Vec<_> = changes.into_iter().collect();
    let is_whole =
        |change: &&&Change| change.kind == Kind::Module && (change.old.is_none() || change.new.is_none());
    let modules: BTreeSet<_> =
        changes.iter().filter(is_whole).map(|module| (&*module.path, module.new.is_some())).collect();
    changes.retain(|change| {
        change.module == change.path || !modules.contains(&(&*change.module, change.new.is_some()))
    });

    // The crates of one release rise together.
    let is_sibling = |change: &Change| {
        crates.iter().any(|name| change.path.ends_with(&format!("::<{DEPENDENCY} {name}>")))
    };
    changes.retain(|change| change.kind != Kind::Dependency || !is_sibling(change));

    changes.sort_by_key(|change| {
        (change.build.is_some(), change.path.contains("::prelude::"), change.path.matches([':', '.']).count())
    });
    let mut seen = BTreeSet::new();
    changes.retain(|change| {
        let identity = change.place.as_ref().ok_or(&change.path);
        seen.insert((identity, change.parts().1, &change.old, &change.new, change.breaking))
    });
    changes
}

/// A Markdown item for each type or module. What changed alike shares a line.
pub fn release_items(changes: &[&Change]) -> Vec<String> {
    let mut by_owner = BTreeMap::<_, Vec<_>>::new();
    for change in changes {
        by_owner.entry(change.parts().0).or_default().push(*change);
    }

    let mut groups = Vec::<(Vec<String>, Vec<String>)>::new();
    for (owner, changes) in by_owner {
        let lines = lines(changes);
        match groups.last_mut() {
            Some((owners, last_lines)) if !owners.is_empty() && *last_lines == lines => {
                owners.push(code(owner));
            }
            _ if owner.is_empty() => groups.push((Vec::new(), lines)),
            _ => groups.push((vec![code(owner)], lines)),
        }
    }

    let items = groups.into_iter().map(|(owners, lines)| match (&owners[..], &lines[..]) {
        ([], _) => lines.join("\n- "),
        (_, [only]) => format!("{}: {only}", owners.join(", ")),
        _ => format!("{}:\n  - {}", owners.join(", "), lines.join("\n  - ")),
    });
    items.collect()
}

/// The lines of one type or module: removals, additions, and then the other changes by name.
fn lines(mut changes: Vec<&Change>) -> Vec<String> {
    changes.sort_by_key(|change| (change.new.is_some(), change.old.is_some(), change.parts().1));
    let mut labels = BTreeMap::<_, (usize, Vec<_>)>::new();
    for (position, change) in changes.into_iter().enumerate() {
        labels
            .entry((change.phrase(), &change.build))
            .or_insert((position, Vec::new()))
            .1
            .push(change.label());
    }

    let mut phrases = Vec::from_iter(labels);
    phrases.sort_by_key(|(_, (position, _))| *position);
    let lines = phrases.into_iter().map(|(((verb, rest), build), (_, mut labels))| {
        labels.dedup();
        let build = build.as_ref().map(|build| format!(" (with {})", sentence(build))).unwrap_or_default();
        format!("{verb}{}{build}{rest}", labels.join(", "))
    });
    lines.collect()
}

impl Change {
    /// The item's parent and its last name.
    fn parts(&self) -> (&str, &str) {
        self.path.rsplit_once("::").or(self.path.rsplit_once('.')).unwrap_or(("", &self.path))
    }

    fn label(&self) -> String {
        let name = self.parts().1;
        let signature = self.new.as_ref().or(self.old.as_ref()).map_or(name, String::as_str);
        let bracketed = name.strip_prefix('<').and_then(|name| name.strip_suffix('>')?.split_once(' '));
        match (self.kind, bracketed) {
            (Kind::Impl, _) => code(&without_modules(&impl_label(signature, self.parts().0))),
            (_, Some((CALLS, name))) => format!("calls of {}", code(name)),
            (_, Some((word, name))) => format!("{word} {}", code(name)),
            (Kind::Module, _) => format!("module {}", code(name)),
            (Kind::Macro, _) => code(&format!("{name}!")),
            _ => code(name),
        }
    }

    /// The words before the change's label, and those after it.
    fn phrase(&self) -> (&'static str, String) {
        let reasons = self.reasons.iter().map(|reason| sentence(reason)).collect::<Vec<_>>().join("; ");
        let after = |separator: &str| {
            if reasons.is_empty() { String::new() } else { format!("{separator}{reasons}") }
        };
        let (old, new) = match (&self.old, &self.new) {
            (Some(_), None) => return ("removed ", after(", which ")),
            (None, _) => return ("added ", after(", which ")),
            (Some(old), Some(new)) => (old, new),
        };

        // A Python function's reasons say all that its long signature would.
        if old == new || new.contains("def(") && !reasons.is_empty() {
            return ("", after(" "));
        }
        if self.deprecated
            && let Some(mark) = new.strip_suffix(old)
        {
            let note = mark.split_once("note = \"").and_then(|(_, note)| note.rsplit_once('"'));
            return ("", note.map(|(note, _)| format!(": {}", sentence(note))).unwrap_or_default());
        }

        let short = [old, new].map(|signature| without_modules(signature).replace("pub ", ""));
        let [old, new] = if short[0] == short[1] { [old.clone(), new.clone()] } else { short };
        ("", format!(": {}{}", edits(&old, &new), after("; ")))
    }
}

/// How one signature became another. Of long ones, only the parts that differ are given.
fn edits(old: &str, new: &str) -> String {
    let parts = if old.len().max(new.len()) > LONGEST_WHOLE { differing_parts(old, new) } else { None };
    let parts = parts.unwrap_or_else(|| vec![[old.to_owned(), new.to_owned()]]);
    let edits = parts.iter().map(|[lost, gained]| match (&**lost, &**gained) {
        ("", gained) => format!("now with {}", code(gained)),
        (lost, "") => format!("now without {}", code(lost)),
        (lost, gained) => format!("{} → {}", code(lost), code(gained)),
    });
    edits.collect::<Vec<_>>().join(", ")
}

/// The parts in which two signatures differ, unless they are many or one would be cut inside its brackets.
fn differing_parts(old: &str, new: &str) -> Option<Vec<[String; 2]>> {
    let sides = [old, new].map(|signature| words(signature).collect::<Vec<_>>());
    let mut parts = Vec::new();
    for hunk in group_diff_ops(capture_diff_slices(Algorithm::Myers, &sides[0], &sides[1]), 1) {
        let mut changed = hunk.iter().filter(|edit| edit.tag() != DiffTag::Equal);
        let first = changed.next()?;
        let last = changed.next_back().unwrap_or(first);
        let ranges =
            [first.old_range().start..last.old_range().end, first.new_range().start..last.new_range().end];

        // A closing bracket that both sides share may belong to it.
        let with = |more: usize| {
            let [lost, gained] = [0, 1].map(|side| {
                sides[side]
                    .get(ranges[side].start..ranges[side].end + more)
                    .filter(|words| is_balanced(words))
            });
            Some([lost?, gained?].map(|words| words.concat().trim_matches([' ', ',', '+']).to_owned()))
        };
        let part = (0..=2).find_map(with)?;
        if !parts.contains(&part) {
            parts.push(part);
        }
    }

    // A word that only moved would read as two replacements.
    let has_moved =
        parts.iter().any(|[lost, _]| !lost.is_empty() && parts.iter().any(|[_, gained]| gained == lost));
    if parts.len() > MOST_EDITS || has_moved { None } else { Some(parts) }
}

fn is_balanced(words: &[&str]) -> bool {
    let depth = words.iter().try_fold(0_usize, |depth, word| match *word {
        "(" | "[" | "{" | "<" => Some(depth + 1),
        ")" | "]" | "}" | ">" => depth.checked_sub(1),
        _ => Some(depth),
    });
    depth == Some(0)
}

/// `impl From<u8>` of `impl<T> From<u8> for S<T>`. The type is named too, unless it is the `owner` that lists the block.
fn impl_label(block: &str, owner: &str) -> String {
    let signature = Signature::parse(block);
    let nodes = &signature.nodes[signature.trait_start().min(signature.nodes.len())..];
    let header = split_where(nodes).0.split(|node| node.inside('{').is_some()).next().unwrap_or_default();
    let mut parts = header.split(|node| node.is("for"));
    let of_trait = parts.next().unwrap_or_default();

    let is_owner =
        |node: &Node| node.word().is_some_and(|word| word == "Self" || split(word).1 == split(owner).1);
    match parts.next() {
        Some(ty) if !ty.first().is_some_and(is_owner) => {
            format!("impl {} for {}", shown(of_trait), shown(ty))
        }
        _ => format!("impl {}", shown(of_trait)),
    }
}

/// A signature with only the last name of each path that starts with a crate.
fn without_modules(signature: &str) -> String {
    let last = |word| if str::starts_with(word, char::is_lowercase) { split(word).1 } else { word };
    words(signature).map(last).collect()
}

/// Splits a signature into words. Each bracket and each space is a word too.
fn words(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (word, rest) = text.split_at(word_length(text));
        text = rest;
        if word.is_empty() { None } else { Some(word) }
    })
}
