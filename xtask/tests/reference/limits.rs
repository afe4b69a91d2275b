//! The tables of input limits, from the constants that enforce them.
//!
//! A constant is listed if its doc comment has a paragraph `Limit on AREA: WHAT HAPPENS PAST IT.` Its first paragraph
//! says what is counted, and it goes between the markers `limits-AREA`. A name that ends in `_BYTES` is a size.

use std::collections::BTreeMap;

use opsheet_base::generated::Output;
use opsheet_base::markdown::table;
use syn::{BinOp, Expr, ItemConst, Lit};

use crate::Manual;
use crate::items::{Items, paragraphs};

pub(crate) fn outputs(manual: &Manual, items: &Items) -> Vec<Output> {
    let mut rows_by_area: BTreeMap<String, Vec<Vec<String>>> = BTreeMap::new();
    for area in manual.markers_after("limits-") {
        rows_by_area.entry(area.to_owned()).or_default();
    }

    for constant in &items.constants {
        let paragraphs = paragraphs(&constant.item.attrs);
        let Some(tag) = paragraphs.iter().find_map(|paragraph| paragraph.strip_prefix("Limit on ")) else {
            continue;
        };
        let (area, effect) = tag.split_once(": ").expect("a colon follows the area");
        let row = vec![as_cell(&paragraphs[0]), shown_value(&constant.item), as_cell(effect)];
        rows_by_area.entry(area.replace(' ', "-").to_lowercase()).or_default().push(row);
    }

    let block =
        |(area, rows)| manual.block(&format!("limits-{area}"), table(&["What", "Limit", "Past it"], rows));
    rows_by_area.into_iter().map(block).collect()
}

/// A sentence with a capital and without its last full stop.
fn as_cell(sentence: &str) -> String {
    let mut characters = sentence.trim_end_matches('.').chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

fn shown_value(constant: &ItemConst) -> String {
    let name = constant.ident.to_string();
    if let Expr::Call(call) = &*constant.expr
        && let Expr::Path(function) = &*call.func
        && function.path.segments.last().unwrap().ident == "from_secs"
    {
        return format!("{} s", evaluate(&call.args[0], &name));
    }

    let value = evaluate(&constant.expr, &name);
    if !name.ends_with("BYTES") {
        return with_commas(value);
    }
    for (unit, bytes) in [("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)] {
        if value.is_multiple_of(bytes) {
            return format!("{} {unit}", with_commas(value / bytes));
        }
    }
    format!("{} bytes", with_commas(value))
}

fn evaluate(expression: &Expr, name: &str) -> u128 {
    match expression {
        Expr::Lit(literal) => match &literal.lit {
            Lit::Int(number) => number.base10_parse().unwrap(),
            _ => panic!("`{name}` isn't an integer"),
        },
        Expr::Paren(inner) => evaluate(&inner.expr, name),
        Expr::Binary(binary) => {
            let left = evaluate(&binary.left, name);
            let right = evaluate(&binary.right, name);
            match binary.op {
                BinOp::Shl(_) => left << right,
                BinOp::Mul(_) => left * right,
                BinOp::Sub(_) => left - right,
                _ => panic!("`{name}` may use only `<<`, `*` and `-`"),
            }
        }
        _ => panic!("`{name}` must be written with numbers alone"),
    }
}

fn with_commas(number: u128) -> String {
    if number < 1000 {
        return number.to_string();
    }
    format!("{},{:03}", with_commas(number / 1000), number % 1000)
}
