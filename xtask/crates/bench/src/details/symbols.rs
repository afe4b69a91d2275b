//! The sections of a program, library or object file, and the functions and data in them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use object::read::archive::ArchiveFile;
use object::{BinaryFormat, FileKind, Object, ObjectSection, ObjectSymbol, SectionIndex, SymbolKind};
use opsheet_base::{Error, Result};

use super::{MAX_FUNCTIONS, Tally, names};
use crate::Line;
use crate::metric::{BYTES, Detail, SECTION, part};

/// With `-ffunction-sections`, and always in Rust, an object file has one of these for each function or variable.
const SPLIT_SECTIONS: [&str; 10] = [
    ".bss",
    ".data.rel.ro",
    ".data",
    ".gcc_except_table",
    ".rel",
    ".rela",
    ".rodata",
    ".tbss",
    ".tdata",
    ".text",
];

#[derive(Default)]
struct Contents {
    sections: BTreeMap<String, u64>,
    symbols: Tally,
}

/// The lines of one file. An archive has the sums of its members.
pub(crate) fn lines(path: &Path, topic: &str) -> Result<Vec<Line>> {
    let bytes = fs::read(path).map_err(Error::new)?;
    let mut contents = Contents::default();
    contents.add_file(&bytes).map_err(|error| {
        Error::new(format_args!("it isn't ELF, Mach-O, COFF or an archive of those: {error}"))
    })?;
    if contents.sections.is_empty() {
        return Err(Error::new("it holds no machine code"));
    }

    let of_section =
        |(name, &size): (&String, _)| Line::bytes(&format!("{topic}{SECTION}{}", part(name)), BYTES, size);
    let mut lines: Vec<_> = contents.sections.iter().map(of_section).collect();
    lines.extend(contents.symbols.lines(topic, Detail::Symbol, MAX_FUNCTIONS));
    Ok(lines)
}

impl Contents {
    fn add_file(&mut self, bytes: &[u8]) -> object::Result<()> {
        if FileKind::parse(bytes)? != FileKind::Archive {
            self.add_object(&object::File::parse(bytes)?);
            return Ok(());
        }
        for member in ArchiveFile::parse(bytes)?.members() {
            // Other members are metadata or bitcode.
            if let Ok(object) = object::File::parse(member?.data(bytes)?) {
                self.add_object(&object);
            }
        }
        Ok(())
    }

    fn add_object(&mut self, object: &object::File<'_>) {
        for section in object.sections().filter(|section| section.size() > 0) {
            let size =
                self.sections.entry(output_section(section.name().unwrap_or("-")).to_owned()).or_default();
            *size = size.saturating_add(section.size());
        }

        // A stripped library still has those that it exports.
        let table =
            if object.symbols().next().is_some() { object.symbols() } else { object.dynamic_symbols() };
        let mut symbols: Vec<_> = table
            .filter(|symbol| matches!(symbol.kind(), SymbolKind::Text | SymbolKind::Data | SymbolKind::Tls))
            .filter_map(|symbol| {
                Some((symbol.section_index()?, symbol.address(), symbol.name().ok()?, symbol.size()))
            })
            .collect();

        symbols.sort_unstable_by_key(|&(section, address, name, size)| (section.0, address, size == 0, name));
        // Several names may refer to the same bytes.
        symbols.dedup_by_key(|&mut (section, address, ..)| (section, address));

        for (position, &(section, address, name, stated_size)) in symbols.iter().enumerate() {
            // Only ELF states sizes. Elsewhere a symbol reaches to the next.
            let size = if object.format() == BinaryFormat::Elf {
                stated_size
            } else {
                let end = match symbols.get(position + 1) {
                    Some(&(next_section, next_address, ..)) if next_section == section => Some(next_address),
                    _ => section_end(object, section),
                };
                end.unwrap_or(address).saturating_sub(address)
            };
            if size == 0 {
                continue;
            }

            // Compilers move a function's rare paths out of it.
            if name.split('.').skip(1).any(|suffix| ["cold", "part"].contains(&suffix)) {
                self.symbols.add_piece(&names::of_symbol(name), size);
            } else {
                self.symbols.add(&names::of_symbol(name), size);
            }
        }
    }
}

/// The section that a linker would put one into.
fn output_section(name: &str) -> &str {
    let is_split_from =
        |whole: &&str| name.strip_prefix(whole).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    SPLIT_SECTIONS.into_iter().find(is_split_from).unwrap_or(name)
}

fn section_end(object: &object::File<'_>, index: SectionIndex) -> Option<u64> {
    let section = object.section_by_index(index).ok()?;
    section.address().checked_add(section.size())
}
