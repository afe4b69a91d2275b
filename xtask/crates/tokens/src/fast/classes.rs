//! The classes of characters that the splitting rules tell apart.

use regex_syntax::hir::{self, HirKind};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Other,
    Letter,
    Number,
    Space,
}

pub(super) struct Classes {
    /// For the characters below [`TABLE`].
    table: Vec<Class>,
    /// The ranges of the later ones that aren't [`Class::Other`], sorted.
    later: Vec<(u32, u32, Class)>,
    has_rust_numbers: bool,
}

const TABLE: u32 = 0x1_0000;

impl Classes {
    /// The library's `Digits` step asks Rust what a number is, whose Unicode may be newer than that of its patterns.
    pub(super) fn new(has_rust_numbers: bool) -> Self {
        let (mut table, mut later) = (vec![Class::Other; TABLE as usize], Vec::new());
        for (pattern, class) in [(r"\p{L}", Class::Letter), (r"\p{N}", Class::Number), (r"\s", Class::Space)]
        {
            let Ok(HirKind::Class(hir::Class::Unicode(ranges))) =
                regex_syntax::parse(pattern).map(hir::Hir::into_kind)
            else {
                unreachable!("`{pattern}` is a class");
            };
            for (first, last) in ranges.iter().map(|range| (u32::from(range.start()), u32::from(range.end())))
            {
                table[first.min(TABLE) as usize..(last + 1).min(TABLE) as usize].fill(class);
                later.extend((last >= TABLE).then_some((first, last, class)));
            }
        }
        later.sort_unstable_by_key(|&(first, ..)| first);
        Self { table, later, has_rust_numbers }
    }

    /// The class and the length of the character at an offset.
    #[inline]
    pub(super) fn at(&self, text: &str, at: usize) -> Option<(Class, usize)> {
        let byte = *text.as_bytes().get(at)?;
        if byte.is_ascii() {
            return Some((self.table[usize::from(byte)], 1));
        }
        self.beyond_ascii(text, at)
    }

    #[inline(never)]
    fn beyond_ascii(&self, text: &str, at: usize) -> Option<(Class, usize)> {
        let character = text[at..].chars().next()?;
        Some((self.of(character), character.len_utf8()))
    }

    fn of(&self, character: char) -> Class {
        let code = u32::from(character);
        let class = self.table.get(code as usize).copied().unwrap_or_else(|| {
            let range = self.later.get(self.later.partition_point(|&(_, last, _)| last < code));
            range.filter(|(first, ..)| *first <= code).map_or(Class::Other, |&(.., class)| class)
        });
        if class == Class::Other && self.has_rust_numbers && character.is_numeric() {
            Class::Number
        } else {
            class
        }
    }
}

#[cfg(test)]
mod tests {
    use tokenizers_reference::utils::SysRegex;

    use super::{Class, Classes};

    /// The library's patterns have Unicode tables of their own.
    #[test]
    fn every_character_has_the_class_that_the_library_gives_it() {
        let (classes, all) = (Classes::new(false), (char::MIN..=char::MAX).collect::<String>());
        for (pattern, class) in
            [(r"\p{L}+", Class::Letter), (r"\p{N}+", Class::Number), (r"\s+", Class::Space)]
        {
            let regex = SysRegex::new(pattern).unwrap();
            let theirs: Vec<_> =
                regex.find_iter(&all).flat_map(|(start, end)| all[start..end].chars()).collect();
            let ours: Vec<_> = all.chars().filter(|&character| classes.of(character) == class).collect();
            assert_eq!(ours.iter().zip(&theirs).find(|(a, b)| a != b), None, "{pattern}");
            assert_eq!(ours.len(), theirs.len(), "{pattern}");
        }
    }
}
