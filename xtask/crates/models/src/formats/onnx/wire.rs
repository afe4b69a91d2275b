//! Protobuf's wire format, read as it comes. A field that isn't asked for is skipped, however large.

use opsheet_base::Result;

use crate::input::Input;

/// A field's value. For one that has a length, the input is positioned at its start.
#[derive(Debug, Clone, Copy)]
pub(super) enum Value {
    Number(u64),
    /// A string, a message or a packed list that ends at this offset.
    Until(u64),
}

/// Gives `visit` each field's number and value, up to the end of a message.
pub(super) fn fields<'i>(
    input: &mut Input<'i>,
    end: u64,
    mut visit: impl FnMut(&mut Input<'i>, u64, Value) -> Result<()>,
) -> Result<()> {
    while input.at < end {
        let (number, value) = field(input)?;
        let next = if let Value::Until(next) = value { next } else { input.at };
        if next > end {
            return Err(input.damaged("a field is longer than its message"));
        }
        visit(input, number, value)?;
        input.at = next;
    }
    Ok(())
}

/// The next field, which may end beyond the file.
pub(super) fn field(input: &mut Input<'_>) -> Result<(u64, Value)> {
    // This bounds the time that a file of tiny fields can take.
    input.budget.spend(2)?;
    let key = varint(input)?;
    let value = match key & 7 {
        _ if key >> 3 == 0 => return Err(input.damaged("a field has the number 0")),
        0 => Value::Number(varint(input)?),
        1 => Value::Number(input.number(8)?),
        2 => Value::Until(varint(input)?.saturating_add(input.at)),
        5 => Value::Number(input.number(4)?),
        _ => return Err(input.damaged("a field has an unknown type")),
    };
    Ok((key >> 3, value))
}

fn varint(input: &mut Input<'_>) -> Result<u64> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let byte = input.byte()?;
        number |= u64::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return Ok(number);
        }
    }
    Err(input.damaged("a number is too long"))
}

/// Gives `visit` the number in a field, or each of those that it packs.
pub(super) fn varints<'i>(
    input: &mut Input<'i>,
    value: Value,
    mut visit: impl FnMut(&mut Input<'i>, u64) -> Result<()>,
) -> Result<()> {
    match value {
        Value::Number(number) => visit(input, number),
        Value::Until(end) => {
            while input.at < end {
                let number = varint(input)?;
                visit(input, number)?;
            }
            Ok(())
        }
    }
}

pub(super) fn text(input: &mut Input<'_>, end: u64) -> Result<String> {
    input.text(end - input.at)
}

/// Reads a key and a value, which are the strings in fields 1 and 2.
pub(super) fn pair(input: &mut Input<'_>, end: u64) -> Result<(String, String)> {
    let mut pair = (String::new(), String::new());
    fields(input, end, |input, number, value| {
        match (number, value) {
            (1, Value::Until(end)) => pair.0 = text(input, end)?,
            (2, Value::Until(end)) => pair.1 = text(input, end)?,
            _ => {}
        }
        Ok(())
    })?;
    Ok(pair)
}
