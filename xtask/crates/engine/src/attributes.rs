//! What a standard says of attributes by their names alone, whichever operator has them.

use rustc_hash::FxHashMap;

use crate::Name;

/// What sort of value an attribute has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AttributeForm {
    /// A number that may have a fraction.
    Float,
    /// A list.
    List,
    /// Anything else, or different things for different operators.
    Other,
}

/// The attributes of a standard, by their names in lower case and without underscores.
#[derive(Default)]
pub struct KnownAttributes(FxHashMap<String, (Name, AttributeForm)>);

impl KnownAttributes {
    /// Adds an attribute of one operator. If operators disagree on its form, the form that assumes least is kept.
    pub fn add(&mut self, name: &str, form: AttributeForm) {
        let (_, known) = self.0.entry(simplified(name)).or_insert_with(|| (name.into(), form));
        if *known != form {
            let may_be_float = [*known, form].contains(&AttributeForm::Float);
            *known = if may_be_float { AttributeForm::Float } else { AttributeForm::Other };
        }
    }

    pub(crate) fn form(&self, name: &str) -> AttributeForm {
        self.0.get(&simplified(name)).map_or(AttributeForm::Other, |&(_, form)| form)
    }

    /// The attribute that a variant such as `KernelShape` refers to.
    pub(crate) fn named_like(&self, variant: &str) -> Option<&Name> {
        self.0.get(&simplified(variant.rsplit('.').next()?)).map(|(name, _)| name)
    }
}

fn simplified(name: &str) -> String {
    name.chars()
        .filter(|&character| character != '_')
        .map(|character| character.to_ascii_lowercase())
        .collect()
}
