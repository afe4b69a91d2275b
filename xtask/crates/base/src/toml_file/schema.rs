//! The JSON Schemas of the wrappers for TOML values.

use std::borrow::Cow;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use super::{OneOrMany, Spanned, TextOrTable};

/// The schema of a file, in the draft that editors of TOML understand.
pub fn schema_of<T: JsonSchema>() -> Schema {
    SchemaSettings::draft07().into_generator().into_root_schema_for::<T>()
}

macro_rules! wrapper_schema {
    ($wrapper:ident, |$inner:ident| $schema:expr) => {
        impl<T: JsonSchema> JsonSchema for $wrapper<T> {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                format!("{}_{}", stringify!($wrapper), T::schema_name()).into()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                let $inner = generator.subschema_for::<T>();
                $schema
            }
        }
    };
}

wrapper_schema!(Spanned, |value| value);
wrapper_schema!(OneOrMany, |item| json_schema!({ "anyOf": [item, { "type": "array", "items": item }] }));
wrapper_schema!(TextOrTable, |table| json_schema!({ "anyOf": [table, { "type": "string" }] }));
