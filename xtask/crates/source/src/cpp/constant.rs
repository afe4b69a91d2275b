//! Evaluates the integer expressions of `#if`, enumerators and template arguments.

use super::tokens::{self, Token, TokenKind};

/// Nested brackets and unary operators in the expression of an `#if`.
///
/// In an enumerator or a template argument, the value of a deeper expression is unknown.
///
/// Limit on cpp: refused.
const MAX_DEPTH: usize = 200;

/// The binary operators, from the loosest to the tightest.
const LEVELS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

/// Gives the value of the name with which some tokens start, and how many of them it takes.
type Lookup<'l, 'a> = &'l dyn Fn(&'a [Token<'a>]) -> Option<(i64, usize)>;

struct Reader<'l, 'a> {
    rest: &'a [Token<'a>],
    lookup: Lookup<'l, 'a>,
}

/// The value of an integer expression, or `None` if the tokens aren't one.
pub(super) fn value<'a>(tokens: &'a [Token<'a>], lookup: Lookup<'_, 'a>) -> Option<i64> {
    let mut reader = Reader { rest: tokens, lookup };
    let value = reader.conditional(0)?;
    if reader.rest.is_empty() { Some(value) } else { None }
}

impl Token<'_> {
    /// The value of a whole number or of a plain character.
    pub fn integer(&self) -> Option<i64> {
        if self.kind == TokenKind::Character {
            let byte = match self.text.trim_start_matches('L').as_bytes() {
                [_, b'\\', b'n', _] => b'\n',
                [_, b'\\', b't', _] => b'\t',
                [_, b'\\', b'0', _] => 0,
                [_, byte, _] | [_, b'\\', byte @ (b'\\' | b'\''), _] => *byte,
                _ => return None,
            };
            return Some(byte.into());
        }

        let digits = self.text.trim_end_matches(['u', 'U', 'l', 'L']).replace('\'', "").to_ascii_lowercase();
        let (digits, radix) = match digits.as_bytes() {
            [b'0', b'x', ..] => (&digits[2..], 16),
            [b'0', b'b', ..] => (&digits[2..], 2),
            [b'0', ..] => (&*digits, 8),
            _ => (&*digits, 10),
        };
        u64::from_str_radix(digits, radix).ok().map(|number| i64::try_from(number).unwrap_or(i64::MAX))
    }
}

impl Reader<'_, '_> {
    fn take(&mut self, text: &str) -> bool {
        let is_next = self.rest.first().is_some_and(|next| next.is(text));
        self.rest = &self.rest[usize::from(is_next)..];
        is_next
    }

    fn conditional(&mut self, depth: usize) -> Option<i64> {
        let test = self.binary(0, depth)?;
        if !self.take("?") {
            return Some(test);
        }

        let then = self.conditional(depth + 1)?;
        if !self.take(":") {
            return None;
        }
        let otherwise = self.conditional(depth + 1)?;
        Some(if test == 0 { otherwise } else { then })
    }

    fn binary(&mut self, level: usize, depth: usize) -> Option<i64> {
        let Some(operators) = LEVELS.get(level) else { return self.unary(depth) };
        let mut left = self.binary(level + 1, depth)?;
        loop {
            let (operator, length) = match self.rest {
                [first, second, ..] if first.is(">") && second.is(">") => (">>", 2),
                [first, ..] => (first.text, 1),
                [] => ("", 0),
            };

            if !operators.contains(&operator) {
                return Some(left);
            }
            self.rest = &self.rest[length..];
            left = apply(operator, left, self.binary(level + 1, depth)?);
        }
    }

    fn unary(&mut self, depth: usize) -> Option<i64> {
        if depth >= MAX_DEPTH {
            return None;
        }

        let first = self.rest.first()?;
        if first.is_name() && !first.is("true") && !first.is("false") || first.is("::") {
            let (value, length) = (self.lookup)(self.rest)?;
            self.rest = self.rest.get(length.max(1)..)?;
            return Some(value);
        }

        self.rest = &self.rest[1..];
        Some(match first.text {
            "true" => 1,
            "false" => 0,
            "!" => i64::from(self.unary(depth + 1)? == 0),
            "~" => !self.unary(depth + 1)?,
            "-" => self.unary(depth + 1)?.wrapping_neg(),
            "+" => self.unary(depth + 1)?,
            "(" => {
                let inner = self.conditional(depth + 1)?;
                if !self.take(")") {
                    return None;
                }
                inner
            }
            _ => first.integer()?,
        })
    }
}

/// A division by zero gives 0, since it can only be in an operand that isn't evaluated.
fn apply(operator: &str, left: i64, right: i64) -> i64 {
    let bits = u32::try_from(right).unwrap_or(u32::MAX);
    match operator {
        "||" => i64::from(left != 0 || right != 0),
        "&&" => i64::from(left != 0 && right != 0),
        "|" => left | right,
        "^" => left ^ right,
        "&" => left & right,
        "==" => i64::from(left == right),
        "!=" => i64::from(left != right),
        "<" => i64::from(left < right),
        ">" => i64::from(left > right),
        "<=" => i64::from(left <= right),
        ">=" => i64::from(left >= right),
        "<<" => left.unbounded_shl(bits),
        ">>" => left.unbounded_shr(bits),
        "+" => left.wrapping_add(right),
        "-" => left.wrapping_sub(right),
        "*" => left.wrapping_mul(right),
        "/" => left.checked_div(right).unwrap_or(0),
        _ => left.checked_rem(right).unwrap_or(0),
    }
}

/// The lookup of `#if`: a name that is left after expansion is 0, and so is a call of one, such as `__has_builtin(x)`.
pub(super) fn undefined(tokens: &[Token<'_>]) -> (i64, usize) {
    let is_call = tokens.get(1).is_some_and(|next| next.is("("));
    (0, if is_call { tokens::closing(tokens, 1) + 1 } else { 1 })
}
