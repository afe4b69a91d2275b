//! What a standard says of attributes by their names alone, whichever operator has them.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Name;
use crate::names::simplified;

/// What sort of value an attribute has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AttributeForm {
    /// A number that may have a fraction.
    Float,
    /// A list.
    List,
    /// A tensor, a graph or a type, which protobuf has as a message.
    Message,
    /// Anything else, or different things for different operators.
    Other,
}

/// The attributes of a standard.
#[derive(Default)]
pub struct KnownAttributes {
    /// By their names in lower case and without underscores.
    forms: FxHashMap<String, (Name, AttributeForm)>,
    /// Those that are a message for some operator.
    messages: FxHashSet<Name>,
}

impl KnownAttributes {
    /// Adds an attribute of one operator. If operators disagree on its form, the form that assumes least is kept.
    pub fn add(&mut self, name: &str, form: AttributeForm) {
        if form == AttributeForm::Message {
            self.messages.insert(name.into());
        }

        let (_, known) = self.forms.entry(simplified(name)).or_insert_with(|| (name.into(), form));
        if *known != form {
            let may_be_float = [*known, form].contains(&AttributeForm::Float);
            *known = if may_be_float { AttributeForm::Float } else { AttributeForm::Other };
        }
    }

    /// Whether some operator has an attribute of this name.
    pub fn contains(&self, name: &str) -> bool {
        self.forms.contains_key(&simplified(name))
    }

    pub(crate) fn form(&self, name: &str) -> AttributeForm {
        self.forms.get(&simplified(name)).map_or(AttributeForm::Other, |&(_, form)| form)
    }

    /// Whether an attribute is a message for no operator. A list that marks no message doesn't tell.
    pub(crate) fn is_never_message(&self, name: &str) -> bool {
        !self.messages.is_empty() && !self.messages.contains(name) && self.contains(name)
    }

    /// The attribute that a variant such as `KernelShape` refers to.
    pub(crate) fn named_like(&self, variant: &str) -> Option<&Name> {
        self.forms.get(&simplified(variant.rsplit('.').next()?)).map(|(name, _)| name)
    }
}
