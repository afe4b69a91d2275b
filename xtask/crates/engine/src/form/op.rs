//! The operations that the engine knows, and the templates that they fill.

use crate::Name;

/// An operation that the engine knows. The first operand is `a`, and the second `b`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Op {
    /// `a` itself.
    Same,
    /// `a` as another type.
    Convert,
    /// The same, by a conversion that may fail.
    TryConvert,
    /// `a` as a variant of an enum, by a conversion that isn't read. Only a fact about the node stays what it was.
    Renumber,
    /// The element type that the number `a` means in ONNX, or else `a` itself.
    NumberedType,
    /// `a`, which has the type `b`.
    Typed,
    /// The same, where that follows from other types and demands nothing of `a`.
    Annotated,
    /// `a`, or `b` if nothing is known of `a`.
    OrElse,
    /// The default of the type of the optional value `a`, where it has no content.
    DefaultOf,
    /// `a` if it is a fact about the node, and otherwise nothing that is known.
    OnlyFact,
    /// The operator's name, unless `a` is another string.
    Subject,
    /// The type of `a`.
    TypeOf,
    /// The type `a` with the other operands as its arguments.
    Instantiate,
    /// An argument of the type `a`.
    TypeArgument(usize),
    /// A container of the type `a`.
    Container,

    /// The opposite of `a`.
    Not,
    /// Whether `a` equals `b`. A third operand is the name of the constant `b`, by which an operator goes if `b` isn't a
    /// string.
    Equal,
    /// Whether `a` is less than `b`.
    Less,
    /// Whether `a` is at most `b`.
    AtMost,
    /// Whether `a` is in the list, dictionary or string `b`.
    In,
    /// Whether `b` is in `a`.
    Contains,
    /// Whether `a` is the lack of a value.
    IsNone,
    /// Whether `a` is a failure that was caught.
    IsFailed,
    /// Whether `a` is a function.
    IsFunction,
    /// Adds the entries of the dictionary `b` to the one in the receiver's variable.
    Update,
    /// Whether it is a dictionary.
    IsDictionary,
    /// Whether it is a tensor, a graph or a type in protobuf.
    IsMessage,
    /// Whether `a` is this variant.
    IsVariant(Name),
    /// The same for a variant with fields, which says how an attribute is held and not what its value is.
    Holds(Name),

    /// `a` as an optional value that is there, or as a result that succeeded.
    Wrap,
    /// What such a value holds.
    Content,
    /// The same, where a failure goes on to the caller.
    Propagate,
    /// The same, where a failure or the lack of a value is fatal.
    Unwrap,
    /// Lets the failures that were caught in `a` count, and goes on.
    Report,
    /// An optional result as a result that is optional, or the other way round.
    Transpose,
    /// A field of `a`, where `a` is this variant.
    Payload(Name, Name),

    /// `a` plus `b`, or the two joined.
    Add,
    /// `a` minus `b`, or the items of `a` that `b` lacks.
    Subtract,
    /// `a` times `b`.
    Multiply,
    /// `a` divided by `b`, if nothing is left.
    Divide,
    /// The remainder of `a` divided by `b`.
    Remainder,
    /// `a` shifted left by `b` bits.
    Shift,
    /// The bits, or the items, of all operands.
    Union,
    /// The items of `a` that `b` has too.
    Intersection,

    /// The item of `a` at `b`.
    Index,
    /// The same, or else the third operand, or else nothing.
    Get,
    /// The first item of `a`, or nothing.
    First,
    /// The number of items in `a`.
    Length,
    /// Whether it has none.
    IsEmpty,
    /// The items of `a` from the position `b` on.
    Skip,
    /// The next item of the iterator `a`, which as a method's receiver moves on.
    Next,
    /// The items of `a` in another order, or without repeats.
    Reorder,
    /// The dictionary `a` with the value `c` for the key `b`.
    Store,
    /// Whether the regular expression `b` matches somewhere in `a`.
    Matches,
    /// An iterator over `a`.
    Items,
    /// The list of what that gives.
    Collect,
    /// The same for an iterator of results, with what each holds.
    CollectContents,
    /// The keys and values of the dictionary `a`.
    Pairs,
    /// The dictionary of the pairs `a`, or of the keys `a` with the value `b`.
    Dictionary,
    /// The integers from `a` up to `b`, without it.
    Range,
    /// What the function `b` gives for each item of an iterator, or for an optional value that is there.
    Map,
    /// The same, where the function's result is optional itself.
    FlatMap,
    /// The items, or the optional value, for which the function `b` holds.
    Filter,
    /// The first item of `a` for which the function `b` is true, or nothing.
    Find,
    /// Whether the function `b` holds for some item of `a`.
    AnyItem,
    /// Whether it holds for each.
    EachItem,

    /// Whether the string `a` starts with `b`, or with an item of `b`.
    StartsWith,
    /// Whether the string `a` ends with `b`, or with an item of `b`.
    EndsWith,
    /// The string in lower case.
    Lower,
    /// The first string, with each occurrence of the second replaced by the third.
    Replace,
    /// The string in upper case.
    Upper,
    /// Its words.
    Words,
    /// The list `a` with `b` between its strings.
    Join,
    /// The string `a` with the other operands in its placeholders, whose names for unknown values are given.
    Fill(Template, Vec<(Option<Name>, String)>),

    /// The function `a` with the other operands as its first arguments, of which the last have these names.
    Partial(Vec<Name>),
    /// The words for `a`, if it is a part of the node or a constant.
    Describe,
    /// The member of `a` that the string `b` names.
    Member,
}

/// How a template marks its placeholders.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Template {
    /// As `{}`, `{0}` or `{name}`.
    Braces,
    /// As `%s` or `%d`.
    Percent,
    /// It has none: the operands are joined, if one of them is a string.
    Sum,
}

/// The pieces of a template with braces: characters, or a placeholder's name or position with what follows that.
pub fn braced(template: &str) -> Vec<Result<&str, (String, &str)>> {
    let mut pieces = Vec::new();
    let mut positions = 0..;
    let mut rest = template;
    while let Some(at) = rest.find(['{', '}']) {
        pieces.push(Ok(&rest[..at]));
        let (brace, after) = rest[at..].split_at(1);
        let opens_placeholder = brace == "{" && !after.starts_with('{');
        let placeholder = if opens_placeholder { after.split_once('}') } else { None };
        let Some((hole, next)) = placeholder else {
            pieces.push(Ok(brace));
            rest = after.strip_prefix(brace).unwrap_or(after);
            continue;
        };

        let (key, style) = hole.split_at(hole.find([':', '!']).unwrap_or(hole.len()));
        if style.contains(".*") {
            positions.next();
        }

        let key = match key.trim() {
            "" => positions.next().unwrap_or(0_usize).to_string(),
            name => name.to_owned(),
        };
        pieces.push(Err((key, style)));
        rest = next;
    }
    pieces.push(Ok(rest));
    pieces
}
