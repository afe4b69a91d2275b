//! Rewrites a message without the values that are known only at run time.

use std::sync::LazyLock;

use opsheet_engine::outside_placeholders;
use regex_automata::meta::Regex;

use crate::phrase;

/// Replaces each placeholder while a text is edited. The patterns write it as `@`.
const HOLE: &str = "\u{1}";

/// What is replaced, in order.
const EDITS: &[(&str, &str)] = &[
    (r"@((,| to| x| and| /) @)+", "@"),
    (r#"[`'"\[]@[`'"\]]"#, "@"),
    (
        r"^(failed to|unable to|can ?not|could not) evaluate (the )?value (for|of) @\S*$",
        "some inputs must be constant",
    ),
    (r"^((\S+ ){3}[^@]*?)\.(( [\w.]+|\w+_[\w.]*): ?@,?)+$", "$1."),
    (r"^((not |un)\w+): ([\w ]+): @, ([\w ]+): @$", "some combinations of $3 and $4 are $1"),
    (r": ([\w ]+: @,? ?)+$", ""),
    (
        r"^((\w+ ){0,2}?)(of )?type:? @( \(@\))? (is |are )?(currently )?not (currently )?supported",
        "some ${1}types are not supported",
    ),
    (r"(^|: )(\w+)=@ with ([\w ]+) @ is ((not |un)\w+)", "${1}some combinations of $2 and $3 are $4"),
    (r" the given ", " the "),
    (r"\b(d?type|shape|rank|value) of @ (is )?not available", "$1 of a tensor is not available"),
    (r"@ (!=|==|<=|>=|≠) @", "@"),
    (r"cannot found ", "Cannot find "),
    (r"\b\|\b", ", "),
    (r"^current [\w ]+ @, ", ""),
    (r"(\w):? @ is not (an?) ", "$1 must be $2 "),
    (r"(\w)\((\w+)=@[^()]*\)", "$1 with some values of $2"),
    (r"(\w)\(@\)$", "$1, in some cases"),
    (r"^@ (?:is )?((?:not |un)(?:yet )?(?:supported|implemented))", "some values are $1"),
    (r"^@ is not a supported (\w+)", "some ${1}s are not supported"),
    (r"^@ (needs to be|must be|is not) const", "an input $1 const"),
    (r"\b(in|at|for) opset ([<>=]+ )?@", "$1 some opsets"),
    (r"^(unsupported [\w. ]+ (op|operator|layer)):? @\.?$", "$1, in some cases"),
    (r"(^|: )@ (\w+s) (?:are )?not", "${1}some numbers of $2 are not"),
    // Where it happened, and what was found.
    (r"((?:\bbe|\bare|\bonly)\b[^.;]*?),? not @\.?$", "$1"),
    (r" ?\([^()]*@[^()]*\)", ""),
    (r"^((node|op|operator|layer) )?@: ", ""),
    (r",? (for|in|on|at|of) (the )?(\w+ )?(node|op|operator|layer|class|model)=? ?@", ""),
    (r" (node|op|operator|layer) @", ""),
    (r"([,;:.]| -)? got (?:[\w.]+=@,? ?)+", ""),
    (r"([,;:.]| -)? (but|got|found|received|given|actual|instead|however)\b[^.;]*@[^.;]*", ""),
    (r"\. Please [^.]*@\.?$", "."),
    (r"^((\S+ ){3}[^@]*[.!]) [A-Za-z][^.!]*@[^.!]*[.!]$", "$1"),
    (r"^((\S+ ){4}.*?)(([,.]? \w*_\w*|[,.] [\w ]{1,20})[,:] ?@)+\.?$", "$1"),
    (r"^(\S+ \S+ (?:[^@\[]|\[[^@\]]*\])+?)[,;.] [^;.]*@[^;.]*$", "$1"),
    (r"^(\w+): @ (\w+) exceed ", "$1: the number of $2 exceeds "),
    (r"\b((?:dynamic|symbolic)(?: \w+)? (?:axis|dim|dimension|shape|size))(?: on (?:axis|dim))? @", "$1"),
    (
        r"\b(not (?:\w+ )?support) @ ((?:\w+ )?(?:activation|format|kernel|layout|mode|type))\b",
        "$1 some ${2}s",
    ),
    (r": (\w+) ?= ?@ (?:is )?(not|un)", ": some values of $1 are $2"),
    (r": (\w+ ?=)?@[^.;]*$", ""),
    (r" (for|with) @-?D (is|are) ", " $1 some numbers of dimensions $2 "),
    (
        r"((?:supported|implemented)(?: yet)?) (?:for|when) ([\w.]{2,} ?=? ?@(?:$|[^ ]| [^!<>=]))",
        "$1 for some values of $2",
    ),
    (r" for (\w=@|type=@)", ""),
    (r"\bonly (\w+) of @ ", "only some ${1}s are "),
    (r" for @ ((spatial )?(axes|dims|dimensions|inputs|outputs))\b", " for some numbers of $1"),
    (r"(supported|implemented) for @ (\w+)\.?$", "$1 for some ${2}s"),
    (r"(supported|implemented) for @[^.;]*", "$1 for some inputs"),
    (r" (for|in|on|at|from) @-?D \w+", ""),
    (r" (for|in|on|at|from) @", ""),
    // A value that is refused or demanded.
    (r"(supported|implemented) (on|for|with) (?:data ?|d)?type @", "$1 $2 some types"),
    (r"with (\w+( \w+)?) ?=* ?@", "with some values of $1"),
    (r"^@D input is", "input of some ranks is"),
    (r"(\w+) #@([^@]*) \w+ #@", "one $1$2 another"),
    (r" to @ (is|not)", " to some types $1"),
    (r"^@ (\w+) is (not|un)", "some values of $1 are $2"),
    (r"(\w*type) @( [^@]*\b(not supported|not implemented|unsupported))\.?$", "$1$2 for some types"),
    (r"^unsupported:? (?:data_?|d)?type @( for [^@]*)$", "some types are not supported$1"),
    (r"([a-z])@D\b", "$1 with some numbers of dimensions"),
    (r"@D\b", "N-D"),
    (r"(^|: )([\w ]+?) ?[=:]? ?@ (is |are )?(not|un)", "${1}some values of $2 are $4"),
    (r"\b(must|should) (be|equal|have|match) @", "$1 $2 a certain value"),
    (r"^@ (takes|has|needs|requires)", "the node $1"),
    (r" with @\.?$", ""),
    (r"\bcan only be @", "can only be a certain value"),
    (r"(not support) (\w+) @\.?$", "$1 some values of $2"),
    (r" of rank @\.?$", " of some ranks"),
    (r" (for|on) ((?:\w+ ){1,2}level) @", " $1 some ${2}s"),
    (r"([-#])@", "${1}N"),
    (r"@-", "N-"),
    // A value that the sentence can't do without.
    (r"^@ (is|has|must|should|cannot|does)\b", "a value $1"),
    (r"\b(do(?:es)? not support|divide|by|out of) @( by|$|[,.] | \()", "$1 some values$2"),
    (r"\b(by|equal to) @$", "$1 another"),
    (r" ?[=:]* ?@", ""),
    (r"^expected (only)", "$1"),
    (r"::+ ", ": "),
    (r",,", ""),
    (r"^\] ", ""),
    (r"some values of (data type|d?type|opset|shape)s?\b", "some ${1}s"),
    (r" and (input )?type$", ""),
    (r" with$", " in some cases"),
    (r"([:,]+\.|\. got)$", "."),
];

pub(super) static COMPILED: LazyLock<Vec<(Regex, String)>> = LazyLock::new(|| {
    let compile = |&(pattern, replacement): &(&str, &str)| {
        (phrase::compile(&pattern.replace('@', HOLE)), replacement.replace('@', HOLE))
    };
    EDITS.iter().map(compile).collect()
});

/// Edits for the placeholders whose names show that they are data types. The patterns write one as `@`.
const TYPE_EDITS: &[(&str, &str)] = &[
    // Without its type, "cast from {dtype} to string" would be about every type.
    (r" (for|from|to) @", " $1 some types"),
    (r"^@ is not ((an? )?[\w-]+-like|an? \w+)$", "the data type must be $1"),
    (r"\b(do(?:es)? not support) @( \([^()]*\))?$", "$1 some types"),
];

static COMPILED_TYPE_EDITS: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let placeholder = r"(?-i:\{(?:[^{}]*type[^{}]*|(?:[^{}]*[._])?dt)\})";
    let compile = |&(pattern, replacement): &(&str, &'static str)| {
        (phrase::compile(&pattern.replace('@', placeholder)), replacement)
    };
    TYPE_EDITS.iter().map(compile).collect()
});

pub(super) fn without(text: &str) -> String {
    if !text.contains('{') {
        return text.to_owned();
    }

    let mut text = text.as_bytes().to_vec();
    for (pattern, replacement) in &*COMPILED_TYPE_EDITS {
        text = phrase::replace_all(pattern, &text, replacement);
    }

    let mut edited =
        outside_placeholders(&String::from_utf8_lossy(&text)).collect::<Vec<_>>().join(HOLE).into_bytes();
    for (pattern, replacement) in &*COMPILED {
        if pattern.is_match(&edited) {
            edited = phrase::replace_all(pattern, &edited, replacement);
        }
    }
    String::from_utf8_lossy(&edited).trim_matches([' ', ',', ':', ';']).to_owned()
}
