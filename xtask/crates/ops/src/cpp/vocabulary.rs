//! Recognises the names that mean something to the engine: element types, operators and statuses.

use opsheet_engine::{Name, data_type_named};
use opsheet_source::cpp::{Names, Program, ScopeId, Ty, without_prefix};
use rustc_hash::{FxHashMap, FxHashSet};

/// The endings of the names of status types, in lower case and without underscores.
const STATUSES: [&str; 6] = ["errorcode", "orerror", "status", "statuscode", "statusor", "statust"];

/// The methods that change a container.
pub(super) const CHANGING: [&str; 16] = [
    "append",
    "assign",
    "begin",
    "clear",
    "data",
    "emplace",
    "emplace_back",
    "erase",
    "insert",
    "pop_back",
    "push_back",
    "push_front",
    "rbegin",
    "reset",
    "resize",
    "swap",
];

#[derive(Default)]
pub(super) struct Vocabulary<'a> {
    /// The element type that each enumerator of an enum of types means.
    pub(super) types: FxHashMap<(ScopeId, usize), Name>,
    /// The element types that the engine doesn't know, such as formats of quantised blocks.
    pub(super) other_types: FxHashSet<Name>,
    /// The operator that each enumerator names. Its enum may be in a header that a build makes.
    pub(super) operators: FxHashMap<(Option<ScopeId>, &'a str), Name>,
    /// The enumerators that each represent all operators of another enum.
    pub(super) groups: FxHashMap<String, Vec<Name>>,
}

impl<'a> Vocabulary<'a> {
    pub(super) fn new(program: &'a Program<'a>) -> Self {
        let mut vocabulary = Self::default();
        for (id, scope) in program.scopes().filter(|(_, scope)| !scope.enumerators.is_empty()) {
            let written: Vec<_> = scope.enumerators.iter().map(|(name, _)| name.text).collect();
            let names = without_prefix(&written);
            let is_type = |name: &&&str| data_type_named(name).is_some();
            let is_named_for_types =
                [scope.name, written[0]].iter().any(|name| name.to_lowercase().contains("type"));
            // An enum of attributes' types has `FLOAT` and `STRING` too.
            if !is_named_for_types || names.iter().filter(is_type).count() < 3.min(names.len()) {
                continue;
            }

            for (position, name) in names.into_iter().enumerate() {
                let name = if let Some(known) = data_type_named(name) {
                    Name::from(known)
                } else {
                    let other = Name::from(name.to_lowercase());
                    vocabulary.other_types.insert(other.clone());
                    other
                };
                vocabulary.types.insert((id, position), name);
            }
        }
        vocabulary
    }

    /// Whether an enum's names are types or operators.
    pub(super) fn has_words_for(&self, scope: ScopeId) -> bool {
        self.types.contains_key(&(scope, 0)) || self.operators.keys().any(|(known, _)| *known == Some(scope))
    }
}

/// The element type of a constant that no header declares, such as `TensorProto_DataType_FLOAT` or `DataType::kHALF`.
pub(super) fn type_of_constant(qualifier: &str, name: &str) -> Option<&'static str> {
    let lower = name.to_lowercase();
    let rest = match lower.rsplit_once("type_") {
        Some((before, rest)) if !before.contains("attribute") => rest,
        None if qualifier.ends_with("DataType") || qualifier == "TensorProto" => name.trim_start_matches('k'),
        _ => return None,
    };
    data_type_named(rest)
}

/// The element type that a type of C++ holds, such as `int64_t` or `MLFloat16`.
pub(super) fn element_type<'a>(names: &Names<'a>, ty: &Ty<'a>) -> Option<&'static str> {
    match names.name_of(ty) {
        "int" => Some("int32"),
        "map" | "optional" | "sequence" => None,
        name => data_type_named(name.trim_start_matches("ML").trim_end_matches("_t").trim_end_matches("x2")),
    }
}

pub(super) fn is_status<'a>(names: &Names<'a>, ty: &Ty<'a>) -> bool {
    let name = names.name_of(ty).as_bytes();
    let ends_with = |ending: &&str| {
        let letters = name.iter().rev().filter(|&&byte| byte != b'_').map(u8::to_ascii_lowercase);
        letters.take(ending.len()).eq(ending.bytes().rev())
    };
    let has_success = || match ty {
        Ty::Enum(scope) => names.program[*scope].enumerators.iter().any(|(name, _)| means_success(name.text)),
        other => !matches!(other, Ty::Pointer(_)),
    };
    STATUSES.iter().any(ends_with) && has_success()
}

/// Whether a status, or the method that asks for one, is named as that of success.
pub(super) fn means_success(name: &str) -> bool {
    let word = name.to_lowercase().replace('_', "");
    ["ok", "okstatus", "noerror", "success"].iter().any(|ending| word.ends_with(ending))
        || ["none", "supported"].contains(&word.trim_start_matches('k'))
}
