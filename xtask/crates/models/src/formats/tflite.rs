//! TFLite: a `FlatBuffer` with the identifier `TFL3`. The numbers of fields are their places in `schema.fbs`.

use opsheet_base::Result;

use crate::input::{ITEM_COST, Input, check_rank};
use crate::model::{Format, Graph, Model, Port, Tensor, Use, require_length};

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

/// Of a longer value in the metadata, only the length is shown.
const MAX_METADATA_BYTES: u64 = 256;

/// Tables and vectors are identified by their positions. Many offsets may lead to the same one, so each visit is charged
/// to the budget.
struct FlatBuffer<'f, 'i> {
    input: &'f mut Input<'i>,
}

pub(super) fn read(input: &mut Input<'_>) -> Result<Model> {
    let root = input.number(4)?;
    let mut file = FlatBuffer { input };
    let mut model = Model::of(Format::Tflite, "a FlatBuffer with the identifier `TFL3`");

    let buffers: Vec<_> =
        file.tables(root, 4)?.into_iter().map(|buffer| file.data(buffer)).collect::<Result<_>>()?;
    let codes: Vec<_> =
        file.tables(root, 1)?.into_iter().map(|code| file.operator(code)).collect::<Result<_>>()?;
    let subgraphs = file.tables(root, 2)?;
    if subgraphs.is_empty() {
        return Err(file.input.damaged("it has no graph"));
    }

    let mut graph = Graph::default();
    for (number, subgraph) in subgraphs.into_iter().enumerate() {
        let tensors = file.tables(subgraph, 0)?;
        file.add_weights(&tensors, &buffers, &mut model)?;
        file.add_operators(subgraph, &codes, &mut graph)?;
        if number == 0 {
            graph.inputs = file.ports(subgraph, 1, &tensors)?;
            graph.outputs = file.ports(subgraph, 2, &tensors)?;
        }
    }

    file.add_external_data(root, &mut model)?;
    file.add_metadata(root, &buffers, &mut model)?;
    Ok(Model { graph: Some(graph), ..model })
}

impl FlatBuffer<'_, '_> {
    /// Adds the tensors that have data.
    fn add_weights(&mut self, tensors: &[u64], buffers: &[(u64, u64)], model: &mut Model) -> Result<()> {
        for &tensor in tensors {
            let buffer = self.number(tensor, 2, 4)?;
            let (name, dtype, shape) = self.tensor(tensor, 0)?;
            let is_external = self.number(tensor, 10, 4)? > 0;

            // Buffer 0 means that the tensor has no data.
            if is_external || buffer > 0 && self.pick(buffers, buffer)?.1 > 0 {
                let Some(shape) = shape.into_iter().collect() else {
                    return Err(self.input.damaged("a tensor has a negative extent"));
                };
                model.tensors.push(Tensor::new(name, dtype, shape, self.input.budget)?);
            }
        }
        Ok(())
    }

    fn add_operators(&mut self, subgraph: u64, codes: &[Use], graph: &mut Graph) -> Result<()> {
        for operator in self.tables(subgraph, 3)? {
            let index = self.number(operator, 0, 4)?;
            let used = self.pick(codes, index)?;
            self.input.budget.spend(used.name.len() as u64)?;
            *graph.uses.entry(used.clone()).or_default() += 1;

            // Its inputs and outputs may be the last things in the file, so they show whether that is truncated.
            self.vector(operator, 1, 4).and(self.vector(operator, 2, 4))?;
        }
        Ok(())
    }

    fn add_metadata(&mut self, root: u64, buffers: &[(u64, u64)], model: &mut Model) -> Result<()> {
        for entry in self.tables(root, 6)? {
            let name = self.text(entry, 0)?;
            let index = self.number(entry, 1, 4)?;
            let &(start, length) = self.pick(buffers, index)?;

            self.input.at = start;
            let bytes = self.input.take(length.min(MAX_METADATA_BYTES))?;
            let value = match str::from_utf8(bytes).map(|text| text.trim_end_matches('\0')) {
                Ok(text) if length <= MAX_METADATA_BYTES && !text.contains(char::is_control) => {
                    text.to_owned()
                }
                _ => format!("[{length} bytes]"),
            };
            model.metadata.insert(name, self.input.budget.keep(&value)?);
        }

        model.metadata.insert("version".into(), self.number(root, 0, 4)?.to_string());
        let description = self.text(root, 3)?;
        if !description.is_empty() {
            model.metadata.insert("description".into(), description);
        }
        Ok(())
    }

    /// The start and the length of a buffer's data. In a file of over 2 GiB it is outside the `FlatBuffer`.
    fn data(&mut self, buffer: u64) -> Result<(u64, u64)> {
        let offset = self.number(buffer, 1, 8)?;
        let size = self.number(buffer, 2, 8)?;
        if offset <= 1 {
            return self.vector(buffer, 0, 1);
        }
        self.input.at = offset;
        self.input.need(size).map(|()| (offset, size))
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
                require_length(&mut model.external, file, end);
            }
        }
        Ok(())
    }

    fn operator(&mut self, table: u64) -> Result<Use> {
        // Codes outgrew their first field, and writers fill either.
        let code = self.number(table, 0, 1)?.max(self.number(table, 3, 4)?);
        let known = usize::try_from(code).ok().and_then(|code| OPERATORS.split_ascii_whitespace().nth(code));
        self.input.budget.spend(16 * ITEM_COST)?;
        Ok(match code {
            CUSTOM => Use { domain: "custom".into(), name: self.text(table, 1)?, opset: None },
            _ => {
                Use { name: known.map_or_else(|| format!("BUILTIN_{code}"), str::to_owned), ..Use::default() }
            }
        })
    }

    /// Reads a tensor's name and data type, and the shape that is in `field`.
    fn tensor(&mut self, table: u64, field: u64) -> Result<(String, String, Vec<Option<u64>>)> {
        let code = self.number(table, 1, 1)?;
        let shape = self.numbers(table, field)?;
        check_rank(shape.len())?;
        let dtype = usize::try_from(code).ok().and_then(|code| TYPES.get(code));
        let dtype = dtype.map_or_else(|| format!("type {code}"), |&name| name.into());

        let is_negative = |extent: u64| extent >> 31 != 0;
        let shape = shape.into_iter().map(|extent| if is_negative(extent) { None } else { Some(extent) });
        Ok((self.text(table, 3)?, dtype, shape.collect()))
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
            .ok_or_else(|| self.input.damaged("an index is out of range"))
    }

    fn at(&mut self, position: u64, width: u64) -> Result<u64> {
        self.input.at = position;
        self.input.number(width)
    }

    /// Where a table has a field, if it does.
    fn field(&mut self, table: u64, field: u64) -> Result<Option<u64>> {
        self.input.budget.spend(ITEM_COST)?;
        let vtable_distance = (self.at(table, 4)? << 32).cast_signed() >> 32;
        let vtable = table
            .checked_add_signed(-vtable_distance)
            .ok_or_else(|| self.input.damaged("an offset leads before the file"))?;
        let slot = 4 + 2 * field;
        let offset = if slot + 2 <= self.at(vtable, 2)? { self.at(vtable + slot, 2)? } else { 0 };
        Ok(if offset > 0 { Some(table + offset) } else { None })
    }

    /// Reads a numeric field, which is zero if the table leaves it out.
    fn number(&mut self, table: u64, field: u64, width: u64) -> Result<u64> {
        self.field(table, field)?.map_or(Ok(0), |position| self.at(position, width))
    }

    /// Returns the position of a vector's first item and its length, and moves the input to that item.
    fn vector(&mut self, table: u64, field: u64, width: u64) -> Result<(u64, u64)> {
        let Some(position) = self.field(table, field)? else { return Ok((0, 0)) };
        let start = position + self.at(position, 4)?;
        let length = self.at(start, 4)?;
        self.input.need(length * width).map(|()| (start + 4, length))
    }

    fn text(&mut self, table: u64, field: u64) -> Result<String> {
        let (_, length) = self.vector(table, field, 1)?;
        self.input.text(length)
    }

    fn numbers(&mut self, table: u64, field: u64) -> Result<Vec<u64>> {
        let (_, length) = self.vector(table, field, 4)?;
        self.input.budget.spend(length * ITEM_COST)?;
        (0..length).map(|_| self.input.number(4)).collect()
    }

    fn tables(&mut self, table: u64, field: u64) -> Result<Vec<u64>> {
        let (start, _) = self.vector(table, field, 4)?;
        Ok((0..).zip(self.numbers(table, field)?).map(|(index, offset)| start + 4 * index + offset).collect())
    }
}
