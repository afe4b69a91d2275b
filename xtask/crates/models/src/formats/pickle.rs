//! Reads pickles of protocols 0 to 5. The opcodes only build a graph of values: nothing is imported or called.

use std::collections::{BTreeSet, HashMap};

use opsheet_base::Result;

use crate::input::{ITEM_COST, Input, is_truncation};

/// A position in [`Pickle::nodes`].
pub(super) type Id = usize;

/// Values may be shared, and may hold themselves.
pub(super) struct Pickle {
    pub(super) nodes: Vec<Node>,
    pub(super) root: Id,
}

pub(super) struct Node {
    pub(super) kind: Kind,
    /// A sequence's items, or what was appended to an object.
    pub(super) items: Vec<Id>,
    /// The keys and values of a dictionary, or of an object that acts as one.
    pub(super) pairs: Vec<(Id, Id)>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Kind {
    /// `None`, bytes, and numbers that are too long.
    Opaque,
    Bool(bool),
    Int(i128),
    Float(f64),
    Text(String),
    Container,
    Global(String),
    /// What the loader is asked for, such as a tensor's storage.
    Persistent(Id),
    /// The result of a call.
    Object {
        callee: Id,
        arguments: Id,
        state: Option<Id>,
    },
}

struct Machine<'m, 'i> {
    input: &'m mut Input<'i>,
    globals: &'m mut BTreeSet<String>,
    nodes: Vec<Node>,
    stack: Vec<Id>,
    marks: Vec<usize>,
    /// The file picks the keys, so their hash must be one that it can't foresee.
    memo: HashMap<u64, Id>,
    has_called: bool,
}

/// Reads up to the opcode that stops. A damaged pickle would import the globals before its fault all the same.
pub(super) fn read(input: &mut Input<'_>, globals: &mut BTreeSet<String>) -> Result<Pickle> {
    Machine::new(input, globals).run()
}

/// Reads what may as well be text or numbers, since the first two protocols have no header. Without one it is a
/// pickle only if it, or one after it, imports something and then calls or ends.
pub(super) fn read_first(input: &mut Input<'_>, globals: &mut BTreeSet<String>) -> Result<Option<Pickle>> {
    let start = input.at;
    let has_header = matches!(input.peek(2)?[..], [0x80, 2..=5]);
    let (read, imports) = attempt(input, globals);
    let is_pickle = match &read {
        _ if imports => true,
        Ok(_) if has_header => true,
        Ok(_) => {
            let end = input.at;
            read_rest(input, globals)?;
            input.at = end;
            !globals.is_empty()
        }
        Err(error) => has_header && (is_truncation(error) || input.at - start > 16),
    };
    if is_pickle { read.map(Some) } else { Ok(None) }
}

/// Adds the globals of the pickles that follow. A loader may go on to them, as torch does after anything that equals
/// its magic number, but they may also be data.
pub(super) fn read_rest(input: &mut Input<'_>, globals: &mut BTreeSet<String>) -> Result<()> {
    while attempt(input, globals).0.is_ok() {}
    // What lies past the budget hasn't been seen.
    input.budget.spend(1)
}

/// Tries to read a pickle, and also returns whether it imports anything. Data that only looks like an import by chance
/// isn't added to `globals`.
fn attempt(input: &mut Input<'_>, globals: &mut BTreeSet<String>) -> (Result<Pickle>, bool) {
    let has_header = matches!(input.peek(2).as_deref(), Ok([0x80, 2..=5]));
    let mut new_globals = BTreeSet::new();
    let mut machine = Machine::new(input, &mut new_globals);
    let result = machine.run();

    let is_certain = has_header || machine.has_called;
    let is_name = |name: &String| {
        name.chars().all(|character| character.is_ascii_alphanumeric() || "._".contains(character))
    };

    let has_imports = new_globals.iter().any(|name| is_certain || result.is_ok() && is_name(name));
    if has_imports {
        globals.extend(new_globals);
    }
    (result, has_imports)
}

impl Pickle {
    pub(super) fn kind(&self, id: Id) -> &Kind {
        &self.nodes[id].kind
    }

    pub(super) fn item(&self, id: Id, at: usize) -> Option<Id> {
        self.nodes[id].items.get(at).copied()
    }

    /// A text, or a global's name.
    pub(super) fn name(&self, id: Id) -> Option<&str> {
        if let Kind::Text(name) | Kind::Global(name) = self.kind(id) { Some(name) } else { None }
    }

    pub(super) fn count(&self, id: Id) -> Option<u64> {
        if let Kind::Int(number) = self.kind(id) { u64::try_from(*number).ok() } else { None }
    }

    /// A text, a number or a truth value, as text.
    pub(super) fn shown(&self, id: Id) -> Option<String> {
        match self.kind(id) {
            Kind::Bool(value) => Some(value.to_string()),
            Kind::Int(value) => Some(value.to_string()),
            Kind::Float(value) => Some(format!("{value:?}")),
            Kind::Text(text) => Some(text.clone()),
            _ => None,
        }
    }
}

impl<'m, 'i> Machine<'m, 'i> {
    fn new(input: &'m mut Input<'i>, globals: &'m mut BTreeSet<String>) -> Self {
        Self {
            input,
            globals,
            nodes: Vec::new(),
            stack: Vec::new(),
            marks: Vec::new(),
            memo: HashMap::new(),
            has_called: false,
        }
    }

    fn run(&mut self) -> Result<Pickle> {
        loop {
            self.input.budget.spend(16)?;
            match self.input.byte()? {
                b'.' => return Ok(Pickle { root: self.pop()?, nodes: std::mem::take(&mut self.nodes) }),
                opcode => match self.scalar(opcode)? {
                    Some(kind) => self.push(kind, Vec::new())?,
                    None => self.step(opcode)?,
                },
            }
        }
    }

    /// Returns the value if the opcode pushes a literal.
    fn scalar(&mut self, opcode: u8) -> Result<Option<Kind>> {
        Ok(Some(match opcode {
            // NONE and NEXT_BUFFER
            b'N' | 0x97 => Kind::Opaque,
            0x88 | 0x89 => Kind::Bool(opcode == 0x88),
            b'K' => Kind::Int(self.input.number(1)?.into()),
            b'M' => Kind::Int(self.input.number(2)?.into()),
            b'J' => self.long(4)?,
            0x8a | 0x8b => {
                let length = self.input.number(if opcode == 0x8a { 1 } else { 4 })?;
                self.long(length)?
            }
            b'I' | b'L' => self.line()?.trim_end_matches('L').parse().map_or(Kind::Opaque, Kind::Int),
            b'F' => self.line()?.parse().map_or(Kind::Opaque, Kind::Float),
            b'G' => Kind::Float(f64::from_bits(self.input.number(8)?.swap_bytes())),
            b'S' => Kind::Text(self.line()?.trim_matches(['\'', '"']).into()),
            b'V' => Kind::Text(self.line()?),
            // Texts, also those of Python 2, and then bytes.
            b'U' | 0x8c | b'T' | b'X' | 0x8d => {
                let length = self.length(opcode)?;
                Kind::Text(self.input.text(length)?)
            }
            b'C' | b'B' | 0x8e | 0x96 => {
                let length = self.length(opcode)?;
                self.input.skip(length).map(|()| Kind::Opaque)?
            }
            // The empty tuple, list, dictionary and set.
            b')' | b']' | b'}' | 0x8f => Kind::Container,
            _ => return Ok(None),
        }))
    }

    fn step(&mut self, opcode: u8) -> Result<()> {
        match opcode {
            // PROTO, FRAME and READONLY_BUFFER
            0x80 => self.input.skip(1)?,
            0x95 => self.input.skip(8)?,
            0x98 => {}
            b'(' => self.marks.push(self.stack.len()),
            // POP, which also takes a mark, POP_MARK and DUP
            b'0' if self.marks.last() != Some(&self.stack.len()) => _ = self.pop()?,
            b'0' | b'1' => _ = self.pop_to_mark()?,
            b'2' => self.stack.push(self.top()?),
            // The PUT opcodes and MEMOIZE
            b'p' | b'q' | b'r' | 0x94 => {
                let top = self.top()?;
                let key = self.key(opcode)?;
                self.input.budget.spend(ITEM_COST)?;
                self.memo.insert(key, top);
            }
            // The GET opcodes
            b'g' | b'h' | b'j' => {
                let key = self.key(opcode)?;
                let Some(&id) = self.memo.get(&key) else {
                    return Err(self.input.damaged("its pickle recalls what it never stored"));
                };
                self.stack.push(id);
            }
            // TUPLE, LIST and FROZENSET
            b't' | b'l' | 0x91 => {
                let items = self.pop_to_mark()?;
                self.push(Kind::Container, items)?;
            }
            // TUPLE1 to TUPLE3
            0x85..=0x87 => {
                let items = self.pop_many(usize::from(opcode - 0x84))?;
                self.push(Kind::Container, items)?;
            }
            // APPEND, APPENDS and ADDITEMS
            b'a' | b'e' | 0x90 => {
                let items = if opcode == b'a' { self.pop_many(1) } else { self.pop_to_mark() }?;
                let top = self.top()?;
                self.nodes[top].items.extend(items);
            }
            // DICT, SETITEM and SETITEMS
            b'd' | b's' | b'u' => {
                let items = if opcode == b's' { self.pop_many(2) } else { self.pop_to_mark() }?;
                if opcode == b'd' {
                    self.push(Kind::Container, Vec::new())?;
                }
                let top = self.top()?;
                self.nodes[top].pairs.extend(items.chunks_exact(2).map(|pair| (pair[0], pair[1])));
            }
            _ => return self.call(opcode),
        }
        Ok(())
    }

    /// Handles the opcodes with which Python would import or run something.
    fn call(&mut self, opcode: u8) -> Result<()> {
        let kind = match opcode {
            // GLOBAL, and INST, which also calls it
            b'c' | b'i' => {
                let name = format!("{}.{}", self.line()?, self.line()?);
                self.global(name)?;
                if opcode == b'c' {
                    return Ok(());
                }
                let callee = self.pop()?;
                let arguments = self.pop_to_mark()?;
                self.push(Kind::Container, arguments)?;
                Kind::Object { callee, arguments: self.pop()?, state: None }
            }
            // STACK_GLOBAL, whose names may be the results of calls
            0x93 => {
                let text = |&id: &Id| {
                    if let Kind::Text(text) = &self.nodes[id].kind { text.as_str() } else { "<computed>" }
                };
                let name = self.stack.last_chunk::<2>().map(|parts| parts.each_ref().map(text).join("."));
                self.pop_many(2)?;
                return self.global(name.unwrap_or_default());
            }
            0x82..=0x84 => {
                let code = self.input.number(1 << (opcode - 0x82))?;
                return self.global(format!("<extension {code}>"));
            }
            // REDUCE, NEWOBJ and NEWOBJ_EX
            b'R' | 0x81 | 0x92 => {
                let parts = self.pop_many(if opcode == 0x92 { 3 } else { 2 })?;
                Kind::Object { callee: parts[0], arguments: parts[1], state: None }
            }
            // OBJ
            b'o' => {
                let parts = self.pop_to_mark()?;
                let (&callee, arguments) = parts.split_first().ok_or_else(|| self.underflow())?;
                self.push(Kind::Container, arguments.to_vec())?;
                Kind::Object { callee, arguments: self.pop()?, state: None }
            }
            // BUILD
            b'b' => {
                let new_state = self.pop()?;
                let top = self.top()?;
                if let Kind::Object { state, .. } = &mut self.nodes[top].kind {
                    *state = Some(new_state);
                }
                return Ok(());
            }
            // Loaders take no such id before anything else, and many a safetensors file starts with this byte.
            b'P' if self.nodes.is_empty() && self.marks.is_empty() => {
                return Err(self.input.damaged("its pickle starts with an id"));
            }
            b'P' => self.line().map(|_| Kind::Opaque)?,
            b'Q' => Kind::Persistent(self.pop()?),
            _ => {
                return Err(self
                    .input
                    .damaged(format_args!("its pickle has the unknown opcode {opcode:#04x}")));
            }
        };
        self.has_called |= matches!(kind, Kind::Object { .. });
        self.push(kind, Vec::new())
    }

    fn global(&mut self, name: String) -> Result<()> {
        self.input.budget.spend(2 * name.len() as u64)?;
        self.globals.insert(name.clone());
        self.push(Kind::Global(name), Vec::new())
    }

    fn push(&mut self, kind: Kind, items: Vec<Id>) -> Result<()> {
        self.input.budget.spend(2 * ITEM_COST)?;
        self.stack.push(self.nodes.len());
        self.nodes.push(Node { kind, items, pairs: Vec::new() });
        Ok(())
    }

    fn top(&self) -> Result<Id> {
        self.stack.last().copied().ok_or_else(|| self.underflow())
    }

    fn pop(&mut self) -> Result<Id> {
        Ok(self.pop_many(1)?[0])
    }

    /// Pops some values, none of which may be below a mark.
    fn pop_many(&mut self, count: usize) -> Result<Vec<Id>> {
        let floor = self.marks.last().copied().unwrap_or(0);
        match self.stack.len().checked_sub(count) {
            Some(start) if start >= floor => Ok(self.stack.split_off(start)),
            _ => Err(self.underflow()),
        }
    }

    fn pop_to_mark(&mut self) -> Result<Vec<Id>> {
        let from = self.marks.pop().ok_or_else(|| self.underflow())?;
        Ok(self.stack.split_off(from))
    }

    fn underflow(&self) -> opsheet_base::Error {
        self.input.damaged("its pickle takes a value that isn't there")
    }

    /// The place in the memo that an opcode names.
    fn key(&mut self, opcode: u8) -> Result<u64> {
        match opcode {
            b'p' | b'g' => {
                self.line()?.parse().map_err(|_| self.input.damaged("its pickle has a bad number"))
            }
            b'q' | b'h' => self.input.number(1),
            b'r' | b'j' => self.input.number(4),
            _ => Ok(self.memo.len() as u64),
        }
    }

    fn length(&mut self, opcode: u8) -> Result<u64> {
        self.input.number(match opcode {
            b'U' | b'C' | 0x8c => 1,
            b'T' | b'X' | b'B' => 4,
            _ => 8,
        })
    }

    /// Reads a little-endian number in two's complement. The value of one that doesn't fit in 16 bytes is unknown.
    fn long(&mut self, length: u64) -> Result<Kind> {
        if length > 16 {
            return self.input.skip(length).map(|()| Kind::Opaque);
        }
        let bytes = self.input.take(length)?;
        let sign = if bytes.last().is_some_and(|&byte| byte >= 0x80) { -1 } else { 0 };
        Ok(Kind::Int(bytes.iter().rev().fold(sign, |number, &byte| number << 8 | i128::from(byte))))
    }

    fn line(&mut self) -> Result<String> {
        let start = self.input.at;
        while self.input.byte()? != b'\n' {
            self.input.budget.spend(4)?;
        }
        let length = self.input.at - start - 1;

        self.input.at = start;
        let line = self.input.text(length)?;
        self.input.skip(1)?;
        Ok(line)
    }
}
