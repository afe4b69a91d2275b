//! The first format of `torch.save`: a tar of the object's pickle, its tensors' shapes, and their storages.

use std::collections::BTreeSet;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use opsheet_base::Result;

use super::tensors::{self, TensorsByKey};
use super::with_globals;
use crate::formats::pickle::{self, Pickle};
use crate::input::{Input, check_length, check_rank, damaged, truncated, within};
use crate::model::{Format, Model};

/// The members of the tar, in the order in which torch loads them.
const MEMBERS: [&str; 3] = ["storages", "tensors", "pickle"];

/// The oldest tars have no magic, but only a checksum of each header.
pub(in crate::formats) fn is_tar(head: &[u8]) -> bool {
    let has_checksum = |bytes: &[u8]| {
        let stored = tar::Header::from_byte_slice(bytes);
        let mut header = stored.clone();
        header.set_cksum();
        stored.cksum().is_ok_and(|sum| header.cksum().is_ok_and(|right| right == sum))
    };
    head.get(257..262) == Some(b"ustar") || head.get(..512).is_some_and(has_checksum)
}

/// Returns `None` if the tar is of another kind.
pub(in crate::formats) fn read(input: &mut Input<'_>) -> Result<Option<Model>> {
    let (members, is_whole) = list(input)?;
    if !members.iter().any(|(name, _)| name == "sys_info" || name == "pickle") {
        return Ok(None);
    }

    let mut globals = BTreeSet::new();
    let model = read_members(input, &members, is_whole, &mut globals)
        .map_err(|error| with_globals(error, &globals))?;
    let mut model = Model { globals: Some(globals), ..model };
    super::add_imports_as_pickle(&mut model, input);
    Ok(Some(model))
}

type Member = (String, Range<u64>);

fn read_members(
    input: &Input<'_>,
    members: &[Member],
    is_whole: bool,
    globals: &mut BTreeSet<String>,
) -> Result<Model> {
    let mut tensors_by_key = TensorsByKey::new();
    let mut object = None;
    for wanted in MEMBERS {
        // Of two members with one name, torch takes the last, but another program may not.
        for (_, part) in members.iter().filter(|(name, _)| name == wanted) {
            check_length(input.end, part.end)?;
            let mut member = Input::new(input.data, part.clone(), input.budget);
            match wanted {
                "storages" => skip_storages(&mut member, globals),
                "tensors" => read_tensors(&mut member, globals, &mut tensors_by_key),
                _ => pickle::read(&mut member, globals).map(|pickle| object = Some(pickle)),
            }
            .map_err(within(wanted))?;
        }
    }

    let lacks = |wanted: &&str| members.iter().all(|(name, _)| name != wanted);
    match (MEMBERS.into_iter().find(lacks), object) {
        (None, Some(object)) if is_whole => {
            let model = Model::of(Format::Torch, "a tar with `pickle`, `tensors` and `storages`");
            tensors::collect_with(&object, &tensors_by_key, model, input.budget)
        }
        (lacking, _) => Err(truncated(
            lacking.map_or_else(|| "the end of its tar".into(), |name| format!("its `{name}`")),
        )),
    }
}

/// Skips the storages. Each is a pickle of its key, device and class, then an element count and the elements. A
/// pickle of views follows the last.
fn skip_storages(input: &mut Input<'_>, globals: &mut BTreeSet<String>) -> Result<()> {
    for _ in 0..count(input, globals)? {
        let (_, bytes) = element(&pickle::read(input, globals)?)?;
        let elements = input.number(8)?;
        input.skip(elements.saturating_mul(bytes))?;
    }
    pickle::read(input, globals).map(drop)
}

/// Reads the tensors. Each is a pickle of its key, storage and class, then its rank, extents, strides and offset.
fn read_tensors(
    input: &mut Input<'_>,
    globals: &mut BTreeSet<String>,
    tensors_by_key: &mut TensorsByKey,
) -> Result<()> {
    for _ in 0..count(input, globals)? {
        let header = pickle::read(input, globals)?;
        let rank = input.number(8)? & u64::from(u32::MAX);
        check_rank(usize::try_from(rank).unwrap_or(usize::MAX))?;
        let shape: Vec<_> = (0..rank).map(|_| input.number(8)).collect::<Result<_>>()?;
        input.skip(8 * (rank + 1))?;

        // There were no scalars yet, so a tensor without dimensions is empty.
        let shape = if shape.is_empty() { vec![0] } else { shape };
        let key = header.item(header.root, 0).and_then(|key| header.shown(key)).unwrap_or_default();
        tensors_by_key.insert(key, (element(&header)?.0, shape));
    }
    Ok(())
}

fn count(input: &mut Input<'_>, globals: &mut BTreeSet<String>) -> Result<u64> {
    let number = pickle::read(input, globals)?;
    number.count(number.root).ok_or_else(|| damaged("it doesn't start with a count"))
}

/// The type and the bytes of an element, by the class that is the third item of a header.
fn element(header: &Pickle) -> Result<(&'static str, u64)> {
    let class = header.item(header.root, 2).and_then(|class| header.name(class));
    class.and_then(tensors::dtype).ok_or_else(|| damaged("a tensor or storage is of no known class"))
}

/// The members that torch may read, and whether the list came to a proper end.
fn list(input: &mut Input<'_>) -> Result<(Vec<Member>, bool)> {
    input.at = 0;
    let mut archive = tar::Archive::new(BudgetedStream(input));
    let mut members = Vec::new();
    let mut is_whole = true;
    for entry in archive.entries_with_seek().into_iter().flatten() {
        let Ok(entry) = entry else {
            is_whole = false;
            break;
        };
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        if name == "sys_info" || MEMBERS.contains(&name.as_str()) {
            let start = entry.raw_file_position();
            members.push((name, start..start.saturating_add(entry.size())));
        }
    }

    // What lies past the budget hasn't been seen.
    input.budget.spend(1)?;
    Ok((members, is_whole))
}

/// An input as a stream, whose bytes are charged to the budget.
struct BudgetedStream<'p, 'i>(&'p mut Input<'i>);

impl Read for BudgetedStream<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.left().min(buffer.len() as u64);
        if length == 0 {
            return Ok(0);
        }
        self.0.budget.spend(length).map_err(io::Error::other)?;
        let bytes = self.0.take(length).map_err(io::Error::other)?;
        buffer[..bytes.len()].copy_from_slice(bytes);
        Ok(bytes.len())
    }
}

impl Seek for BudgetedStream<'_, '_> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        let target = match position {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(offset) => self.0.at.checked_add_signed(offset),
            SeekFrom::End(offset) => self.0.end.checked_add_signed(offset),
        };
        self.0.at = target.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.0.at)
    }
}
