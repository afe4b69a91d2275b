//! TFLite: a `FlatBuffer` with the identifier `TFL3`. The numbers of fields are their places in `schema.fbs`.

use opsheet_base::Result;

use crate::input::{ITEM, Input, check_rank};
use crate::model::{Format, Graph, Model, Port, Tensor, Use, require};

/// The built-in operators, in the order of their codes.
const OPERATORS: &str = include_str!("tflite/operators.txt");
const CUSTOM: u64 = 32;
const TYPES: &[&str] = &[
    "float32",
    "float16",
    "int32",
    "uint8",
    "int64",
    "string",
    "bool",
    "int16",
    "complex64",
    "int8",
    "float64",
    "complex128",
    "uint64",
    "resource",
    "variant",
    "uint32",
    "uint16",
    "int4",
    "bfloat16",
    "int2",
    "uint4",
    "float8_e4m3fn",
    "float8_e5m2",
];

/// Tables and vectors are known by their positions. Many offsets may lead to one, so each visit is paid for.
struct Flat<'f, 'i>(&'f mut Input<'i>);

pub(super) fn read(input: &mut Input<'_>) -> Result<Model> {
    let root = input.number(4)?;
    let (mut flat, mut graph) = (Flat(input), Graph::default());
    let mut model = Model::of(Format::Tflite, "a FlatBuffer with the identifier `TFL3`");
    let buffers =
        flat.tables(root, 4)?.into_iter().map(|buffer| flat.data(buffer)).collect::<Result<Vec<_>>>()?;
    let codes =
        flat.tables(root, 1)?.into_iter().map(|code| flat.operator(code)).collect::<Result<Vec<_>>>()?;
    let subgraphs = flat.tables(root, 2)?;
    if subgraphs.is_empty() {
        return Err(flat.0.damaged("it has no graph"));
    }
    for (number, subgraph) in subgraphs.into_iter().enumerate() {
        let tensors = flat.tables(subgraph, 0)?;
        for &tensor in &tensors {
            let (buffer, (name, dtype, shape)) = (flat.number(tensor, 2, 4)?, flat.tensor(tensor, 0)?);
            // The first buffer stands for none.
            let is_external = flat.number(tensor, 10, 4)? > 0;
            if is_external || buffer > 0 && flat.pick(&buffers, buffer)?.1 > 0 {
                let shape = shape
                    .into_iter()
                    .collect::<Option<_>>()
                    .ok_or_else(|| flat.0.damaged("a tensor has a negative extent"))?;
                model.tensors.push(Tensor::new(name, dtype, shape, flat.0.budget)?);
            }
        }
        for operator in flat.tables(subgraph, 3)? {
            let index = flat.number(operator, 0, 4)?;
            let used = flat.pick(&codes, index)?;
            flat.0.budget.spend(used.name.len() as u64)?;
            *graph.uses.entry(used.clone()).or_default() += 1;
            // Its inputs and outputs may be the last things in the file.
            flat.vector(operator, 1, 4).and(flat.vector(operator, 2, 4))?;
        }
        if number == 0 {
            (graph.inputs, graph.outputs) =
                (flat.ports(subgraph, 1, &tensors)?, flat.ports(subgraph, 2, &tensors)?);
        }
    }
    flat.add_external_data(root, &mut model)?;
    for entry in flat.tables(root, 6)? {
        let (name, index) = (flat.text(entry, 0)?, flat.number(entry, 1, 4)?);
        let &(start, length) = flat.pick(&buffers, index)?;
        flat.0.at = start;
        let bytes = flat.0.take(length.min(256))?;
        let text = str::from_utf8(bytes).ok().map(|text| text.trim_end_matches('\0'));
        let text = text.filter(|text| length <= 256 && !text.contains(char::is_control));
        let value = text.map_or_else(|| format!("[{length} bytes]"), str::to_owned);
        model.metadata.insert(name, flat.0.budget.keep(&value)?);
    }
    model.metadata.insert("version".into(), flat.number(root, 0, 4)?.to_string());
    model.metadata.extend(
        Some(flat.text(root, 3)?).filter(|text| !text.is_empty()).map(|text| ("description".into(), text)),
    );
    Ok(Model { graph: Some(graph), ..model })
}

impl Flat<'_, '_> {
    /// The start and the length of a buffer's data. In a file of over 2 GiB it is outside the `FlatBuffer`.
    fn data(&mut self, buffer: u64) -> Result<(u64, u64)> {
        let (offset, size) = (self.number(buffer, 1, 8)?, self.number(buffer, 2, 8)?);
        if offset <= 1 {
            return self.vector(buffer, 0, 1);
        }
        self.0.at = offset;
        self.0.need(size).map(|()| (offset, size))
    }

    /// An external buffer is a part of the file that its group names.
    fn add_external_data(&mut self, root: u64, model: &mut Model) -> Result<()> {
        let groups = self.tables(root, 8)?;
        for buffer in self.tables(root, 9)? {
            let index = self.number(buffer, 1, 4)?;
            let file = self.text(*self.pick(&groups, index)?, 0)?;
            let end = self.number(buffer, 2, 8)?.saturating_add(self.number(buffer, 3, 8)?);

            // Without a name, the application hands the data to the runtime.
            if !file.is_empty() {
                require(&mut model.external, file, end);
            }
        }
        Ok(())
    }

    fn operator(&mut self, table: u64) -> Result<Use> {
        // Codes outgrew their first field, and writers fill either.
        let code = self.number(table, 0, 1)?.max(self.number(table, 3, 4)?);
        let known = usize::try_from(code).ok().and_then(|code| OPERATORS.split_ascii_whitespace().nth(code));
        self.0.budget.spend(16 * ITEM)?;
        Ok(match code {
            CUSTOM => Use { domain: "custom".into(), name: self.text(table, 1)?, opset: None },
            _ => {
                Use { name: known.map_or_else(|| format!("BUILTIN_{code}"), str::to_owned), ..Use::default() }
            }
        })
    }

    /// A name, a data type, and the shape in some field.
    fn tensor(&mut self, table: u64, field: u64) -> Result<(String, String, Vec<Option<u64>>)> {
        let (code, shape) = (self.number(table, 1, 1)?, self.numbers(table, field)?);
        check_rank(shape.len())?;
        let dtype = usize::try_from(code).ok().and_then(|code| TYPES.get(code));
        let dtype = dtype.map_or_else(|| format!("type {code}"), |&name| name.into());
        Ok((
            self.text(table, 3)?,
            dtype,
            shape.into_iter().map(|extent| (extent >> 31 == 0).then_some(extent)).collect(),
        ))
    }

    fn ports(&mut self, subgraph: u64, field: u64, tensors: &[u64]) -> Result<Vec<Port>> {
        let mut ports = Vec::new();
        for index in self.numbers(subgraph, field)? {
            let table = *self.pick(tensors, index)?;
            // The signature has -1 where an extent can change.
            let has_signature = self.vector(table, 7, 4)?.1 > 0;
            let (name, dtype, shape) = self.tensor(table, if has_signature { 7 } else { 0 })?;
            ports.push(Port { name, dtype, shape: Some(shape.into_iter().map(Into::into).collect()) });
        }
        Ok(ports)
    }

    fn pick<'l, T>(&self, list: &'l [T], index: u64) -> Result<&'l T> {
        usize::try_from(index)
            .ok()
            .and_then(|index| list.get(index))
            .ok_or_else(|| self.0.damaged("an index is out of range"))
    }

    fn at(&mut self, position: u64, width: u64) -> Result<u64> {
        self.0.at = position;
        self.0.number(width)
    }

    /// Where a table has a field, if it does.
    fn field(&mut self, table: u64, field: u64) -> Result<Option<u64>> {
        self.0.budget.spend(ITEM)?;
        let back = (self.at(table, 4)? << 32).cast_signed() >> 32;
        let places = table
            .checked_add_signed(-back)
            .ok_or_else(|| self.0.damaged("an offset leads before the file"))?;
        let slot = 4 + 2 * field;
        let offset = if slot + 2 <= self.at(places, 2)? { self.at(places + slot, 2)? } else { 0 };
        Ok((offset > 0).then_some(table + offset))
    }

    /// Zero if it is left out.
    fn number(&mut self, table: u64, field: u64, width: u64) -> Result<u64> {
        self.field(table, field)?.map_or(Ok(0), |position| self.at(position, width))
    }

    /// The position of its first item, where the input then stands, and their number.
    fn vector(&mut self, table: u64, field: u64, width: u64) -> Result<(u64, u64)> {
        let Some(position) = self.field(table, field)? else { return Ok((0, 0)) };
        let start = position + self.at(position, 4)?;
        let length = self.at(start, 4)?;
        self.0.need(length * width).map(|()| (start + 4, length))
    }

    fn text(&mut self, table: u64, field: u64) -> Result<String> {
        let (_, length) = self.vector(table, field, 1)?;
        self.0.text(length)
    }

    fn numbers(&mut self, table: u64, field: u64) -> Result<Vec<u64>> {
        let (_, length) = self.vector(table, field, 4)?;
        self.0.budget.spend(length * ITEM)?;
        (0..length).map(|_| self.0.number(4)).collect()
    }

    fn tables(&mut self, table: u64, field: u64) -> Result<Vec<u64>> {
        let (start, _) = self.vector(table, field, 4)?;
        Ok((0..).zip(self.numbers(table, field)?).map(|(index, offset)| start + 4 * index + offset).collect())
    }
}
