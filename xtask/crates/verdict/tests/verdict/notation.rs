//! ONNX files from a short notation, with a line for each thing:
//!
//! ```text
//! opset 11
//! input x float32[N,3]
//! weight w float32[3,4]
//! integers axes 0 -1
//! graph body                 or `function Name`, up to a line `end`
//! y,z = Op x _ w a=1 b=0.5 c=[1,2] d=text e=@body f=$outer
//! output y                   or `declare`, and either may have a type
//! ```

use std::collections::HashMap;
use std::str::Lines;

const TYPES: [&str; 12] = [
    "?", "float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "string", "bool", "float16",
    "float64",
];

/// The domain of local functions, whose names start with `local::`.
const LOCAL: &str = "local";

pub(crate) fn model(text: &str) -> Vec<u8> {
    let mut writer = Writer { opset: 18, graphs: HashMap::new(), functions: Vec::new() };
    let graph = writer.block(&mut text.lines(), false);

    [number(1, 8), field(7, graph), writer.opsets(8), writer.functions].concat()
}

struct Writer<'t> {
    opset: i64,
    graphs: HashMap<&'t str, Vec<u8>>,
    functions: Vec<u8>,
}

impl<'t> Writer<'t> {
    fn block(&mut self, lines: &mut Lines<'t>, is_function: bool) -> Vec<u8> {
        let mut block = Vec::new();
        while let Some(line) = lines.next() {
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                [] => {}
                ["end"] => break,
                ["opset", version] => self.opset = version.parse().unwrap(),
                ["graph", name] => {
                    let graph = self.block(lines, false);
                    self.graphs.insert(name, graph);
                }
                ["function", name] => {
                    let function =
                        [field(1, name), field(10, LOCAL), self.block(lines, true), self.opsets(9)];
                    self.functions.extend(field(25, function.concat()));
                }
                ["input", name] if is_function => block.extend(field(4, name)),
                ["output", name] if is_function => block.extend(field(5, name)),
                ["input", name, ref value_type @ ..] => block.extend(field(11, declared(name, value_type))),
                ["output", name, ref value_type @ ..] => block.extend(field(12, declared(name, value_type))),
                ["declare", name, ref value_type @ ..] => block.extend(field(13, declared(name, value_type))),
                ["weight", name, value_type] => block.extend(field(5, weight(name, value_type))),
                ["integers", name, ref items @ ..] => block.extend(field(5, integers(name, items))),
                [outputs, "=", operator, ref rest @ ..] => {
                    block.extend(field(if is_function { 7 } else { 1 }, self.node(outputs, operator, rest)));
                }
                _ => panic!("`{line}` isn't in the notation"),
            }
        }
        block
    }

    fn node(&self, outputs: &str, operator: &str, rest: &[&str]) -> Vec<u8> {
        let (domain, name) = operator.split_once("::").unwrap_or(("", operator));
        let mut node = [field(4, name), field(7, domain)].concat();
        for output in outputs.split(',') {
            node.extend(field(2, output.trim_matches('_')));
        }
        for word in rest {
            node.extend(match word.split_once('=') {
                Some((name, value)) => field(5, [field(1, name), self.attribute(value)].concat()),
                None => field(1, word.trim_matches('_')),
            });
        }
        node
    }

    fn attribute(&self, value: &str) -> Vec<u8> {
        let (kind, content) = if let Some(name) = value.strip_prefix('@') {
            (5, field(6, &self.graphs[name]))
        } else if let Some(name) = value.strip_prefix('$') {
            (2, field(21, name))
        } else if value.starts_with('[') {
            (7, items(value).flat_map(|item| number(8, item.parse().unwrap())).collect())
        } else if let Ok(integer) = value.parse() {
            (2, number(3, integer))
        } else if let Ok(float) = value.parse::<f32>() {
            (1, [&[2 << 3 | 5][..], &float.to_le_bytes()].concat())
        } else {
            (3, field(4, value))
        };
        [content, number(20, kind)].concat()
    }

    fn opsets(&self, field_number: u64) -> Vec<u8> {
        let local = [field(1, LOCAL), number(2, 1)].concat();
        [field(field_number, number(2, self.opset)), field(field_number, local)].concat()
    }
}

fn declared(name: &str, value_type: &[&str]) -> Vec<u8> {
    let [value_type] = value_type else { return field(1, name) };
    let mut tensor = element(1, value_type);
    if value_type.contains('[') {
        let extent =
            |item: &str| field(1, item.parse().map_or_else(|_| field(2, item), |size| number(1, size)));
        tensor.extend(field(2, items(value_type).flat_map(extent).collect::<Vec<_>>()));
    }
    [field(1, name), field(2, field(1, tensor))].concat()
}

fn weight(name: &str, value_type: &str) -> Vec<u8> {
    let shape = items(value_type).flat_map(|item| number(1, item.parse().unwrap())).collect();
    [field(8, name), element(2, value_type), shape].concat()
}

fn integers(name: &str, items: &[&str]) -> Vec<u8> {
    let data: Vec<_> = items.iter().flat_map(|item| item.parse::<i64>().unwrap().to_le_bytes()).collect();
    [weight(name, &format!("int64[{}]", items.len())), field(9, data)].concat()
}

fn element(field_number: u64, value_type: &str) -> Vec<u8> {
    let name = value_type.split('[').next().unwrap();
    number(field_number, TYPES.iter().position(|known| *known == name).unwrap().try_into().unwrap())
}

/// What is in a text's brackets.
fn items(text: &str) -> impl Iterator<Item = &str> {
    text.split(['[', ',', ']']).skip(1).filter(|item| !item.is_empty())
}

fn varint(number: u64) -> Vec<u8> {
    let low = number.to_le_bytes()[0];
    if number < 0x80 { vec![low] } else { [vec![low | 0x80], varint(number >> 7)].concat() }
}

fn number(field: u64, value: i64) -> Vec<u8> {
    [varint(field << 3), varint(value.cast_unsigned())].concat()
}

fn field(field: u64, content: impl AsRef<[u8]>) -> Vec<u8> {
    [varint(field << 3 | 2), varint(content.as_ref().len() as u64), content.as_ref().to_vec()].concat()
}
