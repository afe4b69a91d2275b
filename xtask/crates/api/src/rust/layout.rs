//! The facts that come from a type's or trait's own declaration: orders, hidden fields, and what methods need.

use opsheet_source::rust::{is_hidden, last_segment, plain};
use syn::{Attribute, Field, Fields, Item, ItemEnum, ItemStruct, ItemTrait, TraitItem, Visibility};

use super::attributes::{derives, is_built, named, shown, target_features};
use super::types::Printer;
use crate::Facts;
use crate::facts::{HIDDEN, LAYOUT, PROCESSOR, RANKED, UPDATABLE, VALUES};

impl Printer<'_, '_> {
    pub(super) fn layout(&mut self, item: &Item) -> Facts {
        match item {
            Item::Struct(item) => of_struct(item),
            Item::Enum(item) => self.of_enum(item),
            Item::Trait(item) => of_trait(item),
            _ => Facts::new(),
        }
    }

    fn of_enum(&mut self, item: &ItemEnum) -> Facts {
        let variants: Vec<_> = item.variants.iter().filter(|variant| is_built(&variant.attrs)).collect();
        let attributes = shown(&item.attrs);
        let has_layout =
            attributes.split(['(', ',', ' ', ')']).any(|hint| hint == "C" || hint.starts_with(['i', 'u']));
        let can_be_cast =
            variants.iter().all(|variant| variant.fields.is_empty() && is_exhaustive(&variant.attrs));

        let mut facts = Facts::new();
        if (has_layout || can_be_cast) && !variants.is_empty() {
            facts.insert(VALUES.into(), self.discriminants(&variants));
        }
        if derives_order(&item.attrs) && !can_be_cast {
            facts.insert(
                RANKED.into(),
                variants.iter().map(|variant| plain(&variant.ident)).collect::<Vec<_>>().join(", "),
            );
        }

        for variant in variants {
            let name = plain(&variant.ident);
            if has_layout && matches!(variant.fields, Fields::Named(_)) {
                facts.insert(format!("{LAYOUT} {name}"), names(&variant.fields, |_| true));
            }
            facts.insert(format!("{HIDDEN} {name}"), names(&variant.fields, |field| is_hidden(&field.attrs)));
        }
        facts.retain(|_, value| !value.is_empty());
        facts
    }

    /// As in `A = 0, B = 1`. One that follows a computed value is like `C = N + 1`.
    fn discriminants(&mut self, variants: &[&syn::Variant]) -> String {
        let mut base = "0".to_owned();
        let mut offset = 0;
        let mut values = Vec::new();
        for variant in variants {
            if let Some((_, written)) = &variant.discriminant {
                base = self.value(written).replace(", ", ",");
                offset = 0;
            }
            let value = match base.parse::<i128>() {
                Ok(number) => number.saturating_add(offset).to_string(),
                Err(_) if offset == 0 => base.clone(),
                Err(_) => format!("{base} + {offset}"),
            };
            if !is_hidden(&variant.attrs) {
                values.push(format!("{} = {value}", plain(&variant.ident)));
            }
            offset += 1;
        }
        values.join(", ")
    }
}

fn of_trait(item: &ItemTrait) -> Facts {
    let mut facts = Facts::new();
    for member in &item.items {
        if let TraitItem::Fn(method) = member
            && is_built(&method.attrs)
        {
            let features =
                target_features(&method.attrs).split('"').skip(1).step_by(2).collect::<Vec<_>>().join(", ");
            facts.insert(format!("{PROCESSOR} {}", plain(&method.sig.ident)), features);
        }
    }
    facts.retain(|_, features| !features.is_empty());
    facts
}

fn of_struct(item: &ItemStruct) -> Facts {
    let is_public = |field: &Field| matches!(field.vis, Visibility::Public(_));
    let mut fields = item.fields.iter().filter(|field| is_built(&field.attrs));
    let mut facts = Facts::new();
    if is_exhaustive(&item.attrs)
        && fields.clone().all(is_public)
        && fields.any(|field| is_hidden(&field.attrs))
    {
        facts.insert(UPDATABLE.into(), String::new());
    }

    let public = names(&item.fields, is_public);
    if derives_order(&item.attrs) && matches!(item.fields, Fields::Named(_)) && public.contains(',') {
        facts.insert(RANKED.into(), public);
    }
    facts
}

/// The names or the positions of some fields.
fn names(fields: &Fields, is_wanted: impl Fn(&Field) -> bool) -> String {
    let built = fields.iter().filter(|field| is_built(&field.attrs)).enumerate();
    let wanted = built.filter(|(_, field)| is_wanted(field));
    let names: Vec<_> =
        wanted.map(|(at, field)| field.ident.as_ref().map_or_else(|| at.to_string(), plain)).collect();
    names.join(", ")
}

fn is_exhaustive(attrs: &[Attribute]) -> bool {
    named(attrs, "non_exhaustive").next().is_none()
}

fn derives_order(attrs: &[Attribute]) -> bool {
    derives(attrs).iter().any(|path| last_segment(path) == "PartialOrd")
}
