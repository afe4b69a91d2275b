//! Reads the operators that a runtime adds to ONNX, from chains such as `OpSchema("Name").Attr(..).Input(..)`.
//!
//! They tell which nodes are valid, and what the defaults are, as the standard does for its own operators.

use std::collections::BTreeMap;

use opsheet_engine::{DATA_TYPES, data_type_named};
use opsheet_source::cpp::{Context, Names, Token, TokenKind, tokens};

use crate::standard::StandardOperator;

type Tokens<'a> = &'a [Token<'a>];

/// One version of an operator, in the words of a standard's list.
#[derive(Default)]
struct Schema {
    name: Option<String>,
    domain: String,
    version: u32,
    attributes: Vec<String>,
    inputs: BTreeMap<i64, String>,
    outputs: BTreeMap<i64, String>,
    types: Vec<String>,
}

/// Reads every schema. One with a part that can't be read is left out.
pub(super) fn read(names: &Names<'_>) -> Vec<StandardOperator> {
    let program = names.program;
    let all = &program.source.tokens;
    let mut histories = BTreeMap::<_, BTreeMap<_, _>>::new();

    for (at, pair) in all.windows(2).enumerate() {
        if pair[0].is("OpSchema") && pair[1].is("(") && program.file(&pair[0]).is_listed {
            let context = Context::new(program.namespace_at(at), pair[0].file);
            let reader = Reader { names, context };
            if let Some(Schema { name: Some(name), domain, version, attributes, inputs, outputs, types }) =
                reader.chain(&all[at..])
            {
                let ports = |side: BTreeMap<_, String>| side.into_values().collect::<Vec<_>>().join(" ");
                let cells = [attributes.join(" "), ports(inputs), ports(outputs), types.join(" ")];
                histories.entry((name, domain)).or_default().insert(version, cells);
            }
        }
    }

    histories
        .into_iter()
        .map(|((name, domain), versions)| StandardOperator::of_versions(name, domain, &versions))
        .collect()
}

struct Reader<'n, 'a> {
    names: &'n Names<'a>,
    context: Context<'a>,
}

impl<'a> Reader<'_, 'a> {
    fn chain(&self, mut rest: Tokens<'a>) -> Option<Schema> {
        let mut schema = Schema { version: 1, ..Schema::default() };
        loop {
            let arguments = tokens::split(tokens::inside(rest, 1));
            self.add(&mut schema, rest[0].text, &arguments)?;

            rest = match &rest[tokens::closing(rest, 1) + 1..] {
                [dot, next @ ..] if dot.is(".") && next.get(1)?.is("(") => next,
                _ if schema.outputs.is_empty() => return None,
                _ => return Some(schema),
            };
        }
    }

    fn add(&self, schema: &mut Schema, method: &str, arguments: &[Tokens<'a>]) -> Option<()> {
        match (method, arguments) {
            ("OpSchema" | "SetName", [name, ..]) => schema.name = self.text(name),
            // The standard's own is in a header that may be missing.
            ("SetDomain", [domain]) if domain.last()?.is("ONNX_DOMAIN") => {}
            ("SetDomain", [domain]) => schema.domain = self.text(domain)?,
            ("SinceVersion", [version]) => schema.version = self.integer(version)?.try_into().ok()?,
            ("Attr", [name, _, kind, default @ ..]) => {
                let name = self.word(name)?;
                let suffix = self.attribute(kind.last()?.text, default.first().copied())?;
                schema.attributes.push(name + &suffix);
            }
            ("Input" | "Output", [index, name, _, ty, options @ ..]) => {
                let mark = match options.first().and_then(|option| option.last()).map(|word| word.text) {
                    Some("Optional") => "?",
                    Some("Variadic") => "*",
                    _ => "",
                };
                let ty = self.text(ty)?;
                let ty = if ty.contains('(') { element(&ty)? } else { &ty };
                let side = if method == "Input" { &mut schema.inputs } else { &mut schema.outputs };
                side.insert(self.integer(index)?, format!("{}{mark}:{ty}", self.word(name)?));
            }
            ("TypeConstraint", [name, list, ..]) => {
                let listed = list.iter().filter(|token| token.kind == TokenKind::Text);
                let mut types: Vec<_> = listed.filter_map(|text| element(&text.characters())).collect();
                if types.is_empty() {
                    types.extend(DATA_TYPES.iter().map(|&(name, ..)| name));
                }
                schema.types.push(format!("{}={}", self.word(name)?, types.join(",")));
            }
            ("AllowUncheckedAttributes" | "FillUsing", _) => return None,
            _ => {}
        }
        Some(())
    }

    /// Returns what follows an attribute's name in a standard's list: its kind, and its default or that it is required.
    fn attribute(&self, kind: &str, default: Option<Tokens<'a>>) -> Option<String> {
        let form = match kind.rsplit('_').next()? {
            "FLOAT" => ":float",
            plural if plural.ends_with('S') => ":list",
            _ => "",
        };

        let mut default = match default {
            Some(default) if !default[0].is("true") => default,
            _ => return Some(format!("{form}!")),
        };
        if default[0].is("false") || default.last()?.is("OPTIONAL_VALUE") {
            return Some(form.to_owned());
        }

        // A cast or a string's constructor is dropped.
        while let Some(open @ 1..) = tokens::find(default, "(") {
            default = tokens::inside(default, open);
        }

        let value = match form {
            ":list" => return None,
            ":float" => tokens::shown(default).trim_end_matches('f').parse::<f64>().ok()?.to_string(),
            _ => match self.integer(default) {
                Some(number) => number.to_string(),
                None => format!("\"{}\"", self.word(default)?),
            },
        };
        Some(format!("{form}={value}"))
    }

    fn integer(&self, written: Tokens<'a>) -> Option<i64> {
        self.names.integer(written, &self.context)
    }

    fn text(&self, written: Tokens<'a>) -> Option<String> {
        self.names.text(written, &self.context)
    }

    /// A text that a list can hold as one word.
    fn word(&self, written: Tokens<'a>) -> Option<String> {
        Some(self.text(written)?.replace(|character: char| !character.is_alphanumeric(), "_"))
    }
}

/// The element type of `tensor(float)`, or what holds the tensors of `seq(tensor(float))`.
fn element(written: &str) -> Option<&'static str> {
    let (outer, inner) = written.split_once('(')?;
    match outer {
        "tensor" | "sparse_tensor" => data_type_named(inner.trim_end_matches(')')),
        "seq" => Some("sequence"),
        _ => data_type_named(outer),
    }
}
