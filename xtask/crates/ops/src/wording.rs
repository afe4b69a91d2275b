//! Classifies a message as a limitation, input validation or an internal invariant.

use std::sync::{LazyLock, Once};

use opsheet_engine::{NAME_MARK, outside_placeholders};
use regex_automata::meta::Regex;
use rustc_hash::FxHashMap;

use crate::Kind;
use crate::catch_all::NamedError;
use crate::draft::{Draft, Finding, Verdict};
use crate::phrase::{compile, compile_for_all};
use crate::registry::{Registry, Wording};
use crate::sentence::after_ambiguous_heading;

/// The phrases that runtimes use for each kind. The first entry that has a match decides.
const PHRASES: &[(Phrase, &[&str])] = &[
    (
        Phrase::Of(Kind::Invariant),
        &[
            r"\binternal error|\bunreachable|\binvariant|\bimpossible|\bbug\b|\bpoisoned|\bcalled (with|on) (an? )?(un\w+ed|invalid|wrong|non)",
            r"\bshould (never|not happen|have (been|had)|only be called|be handled)|\b(can't|cannot) happen",
            r"\bmust be an? \w+ node\b|\binternal:|\bunexpected case\b|^already (used|taken|consumed)\b|\bdoes not belong to this\b|\berror (creating|opening|writing)\b",
        ],
    ),
    // What the standard itself forbids, or introduced later.
    (
        Phrase::Of(Kind::Validation),
        &[
            r"\brequires opset|\b(supported|allowed) by ((the )?onnx|the (spec|standard))\b|\bany attributes\b",
        ],
    ),
    (
        Phrase::Misuse,
        &[
            r"\b(got|received) (an? )?unexpected (attribute|keyword|argument|parameter)|\bshould have (the )?attribute\b",
            // What is left after all known attributes have been taken.
            r"^(warning: )?unsupported (or extra )?attribute\(s\)",
            // A check without words that there are enough inputs.
            r"^only when (!\w*input\w*\.is_empty\(\)|\w*input\w*\.len\(\) >= \d+)$",
        ],
    ),
    (
        Phrase::Of(Kind::Limitation),
        &[
            r"\bunsupport|\bsupport(s|ed)\b|^support [ -~]* only\b|(\bnot|n't)( \w+)? support\b|\b(no|only) support\b|\b(un)?implement(ed)?\b",
            r"\bunhandled|\bnot (handled|available|yet)\b|\bcurrently|\bfor now\b|\bcan only (handle|run|do)|\bonly [ -~]* handle[sd]\b",
            r"\blimited to\b|\blimitation|\bexceeds? the limit|\b(can't|cannot) (determine|translate)\b",
            r"\b(can't|cannot) convert [^.]*\b(with|where|non|multiple)\b|\b(can't|cannot) [^.]*\bdynamic\b",
        ],
    ),
    (
        Phrase::DemandsConstant,
        &[
            r"\b(be|is|are|as|expects?|needs?|requires?|not|non)[- ](an? )?(const|constants?|initializers?|static|concrete|known)\b",
            r"(^|: )only (an? )?(constant|static)\b|\bstatically|\b(compile|build|codegen)[- ]time|\bsymbolic|\b(un)?known (length|rank|shape)|\bstatic (\w+ )?shape",
            r"\b(failed to|unable to|can ?not|can't|could not|couldn't) (evaluate (the )?value (for|of) 0\S*$|fold\b)|\b(encountered|found|got) (an? )?dynamic\b",
        ],
    ),
    (
        Phrase::Of(Kind::Validation),
        &[
            r"\binvalid|\bmalformed|\bunknown|\bunexpected|\bwrong|\bincorrect|\billegal|\bbad\b|\boverflow|\bduplicate",
            r"\bmissing|\brequired\b|\bnot found|\bcannot find|\bempty\b|\bneither\b|\beither\b|\bexclusive|\bboth be\b",
            r"\bout of (\w+ )?(range|bounds)|\bin (the |valid )?range|\bmismatch|\bmatch(es)?\b|\b(in|not )compatible|\b(dis)?agree",
            r"\bfail(ed|s)?\b|\berror while|\b(can ?not|can't|could not|couldn't) (read|parse|build|extract|broadcast|be inferred)|\bexpect(s|ed)?\b",
            r"\bpositive|\bnon-?(negative|zero)|\bat (least|most)\b|\bexactly\b|\bmultiple of|\bdivisible|\bgreater than",
            r"\bundefined|\binconsisten|\bbroadcastable|\bcompatible (shape|dim)|\bmust be in \[|\bno (matching|inputs)\b|\bnot set\b|\bdoes not appear",
            r"\bmust be >|\b(have|share) (the )?same\b|\bonly one of\b|\b(must|needs? to) be (set|given|provided|specified)\b|\btoo (small|few)\b|\bshould have (the )?type\b|\bneeds (the )?attribute\b",
            r"\brepeated axis\b|\bbe (repeated|unique)\b|\bmatching d?types\b|\b(lengths|sizes) differ\b|\bwithout any\b|\bmust fit inside\b",
            r"\bis (negative|zero)\b|\bcannot be (0|zero)\b|\bnot (present|valid)\b|\bsingle -1|\bcannot reshape \S+ (in)?to\b",
        ],
    ),
];

/// The last branch of a handler that several operators share, as in `unsupported reducer: {node.op}`. It is for the names
/// that are registered with other code.
const OTHER_OPERATOR: &str = r"^(unsupported|unhandled) \w+:? \{(\w+\.)+(id|op|op_name|op_type)(\.0)?\}$";

/// Words that call a variable's Python class its type, as in `unsupported index type: {type(index)}`.
const OTHER_CLASS: &str = r"\btype( (for|of) [^{]*|:? )\{type\(\w+\)(\.__name__)?\}|\{type\(\w+\)\} type\b";

/// Words that show how an attribute is encoded, which the standard fixes for each.
const OTHER_ENCODING: &str = r"\btype:? .?\{\w*attr\w*\.(r#)?type(\(\))?\}";

/// What a phrase shows.
#[derive(Clone, Copy)]
enum Phrase {
    Of(Kind),
    /// A limitation, unless the code mostly restates what an earlier stage has made sure of.
    DemandsConstant,
    /// A function is given the wrong sort of object, or what it has no parameter for. That is validation, whichever error
    /// says so.
    Misuse,
}

static BUILT_IN: LazyLock<Vec<(Phrase, Regex)>> = LazyLock::new(|| {
    PHRASES.iter().map(|&(meaning, phrases)| (meaning, compile_for_all(&phrases.join("|")))).collect()
});

/// Whether the name of an error, or of a function that makes one, says that it is for limitations.
pub fn names_limitation(name: &str) -> bool {
    let word = name.to_lowercase().replace('_', "");
    ["notimplemented", "notsupported", "unimplemented", "unsupported"]
        .iter()
        .any(|limit| word.contains(limit))
}

/// Starts compiling the phrases, so that they are ready when the operators have been traced.
pub(crate) fn prepare() {
    static STARTED: Once = Once::new();

    // Without a thread, they are compiled when they are first needed.
    STARTED.call_once(|| {
        let _ = std::thread::Builder::new().spawn(|| {
            LazyLock::force(&BUILT_IN);
            crate::sentence::prepare();
        });
    });
}

/// Decides the kinds of messages, and remembers what their words showed.
pub(crate) struct Classifier<'r> {
    registry: &'r Registry,
    by_patterns: FxHashMap<String, Option<Judgement>>,
    by_phrases: FxHashMap<String, Option<Phrase>>,
}

impl<'r> Classifier<'r> {
    pub(crate) fn new(registry: &'r Registry) -> Self {
        Self { registry, by_patterns: FxHashMap::default(), by_phrases: FxHashMap::default() }
    }

    /// Decides a message's kind. Returns `None` if the registry hides it.
    pub(crate) fn kind(&mut self, finding: &mut Finding, evidence: Evidence, draft: &Draft) -> Option<Kind> {
        let named_error = finding.named_error.take();

        let schema = &self.registry.schema;
        let overrides =
            || draft.overrides.iter().rev().map(|&position| &schema.r#override[position].get_ref().wording);
        let text = finding.traced.message.text.replace(NAME_MARK, &draft.source_name);
        let by_override = overrides().find_map(|wording| wording.judge(&text));
        let by_registry = *self.by_patterns.entry(text).or_insert_with_key(|text| schema.wording.judge(text));

        if by_override.or(by_registry).is_some() || matches!(finding.verdict, Verdict::Stated(_)) {
            finding.distance = 0;
        }

        Some(match (finding.verdict, by_override.or(by_registry), evidence) {
            (Verdict::Stated(kind), ..) => kind,
            (Verdict::Dependency(kind), ..) if by_override.is_none() => kind,
            (_, Some(Judgement::Hide), _) => return None,
            (_, Some(Judgement::Is(kind)), _) | (_, _, Evidence::Shows(kind)) => kind,
            (_, _, Evidence::SeemsValid) if !finding.has_words => Kind::Limitation,
            (Verdict::Carrier(Kind::Limitation), ..)
                if matches!(self.phrase(finding), Some(Phrase::Misuse)) =>
            {
                Kind::Validation
            }
            (Verdict::Carrier(Kind::Limitation), ..)
                if matches!(self.phrase(finding), Some(Phrase::Of(Kind::Invariant))) =>
            {
                Kind::Invariant
            }
            // Such an error is for both kinds, so its name decides nothing.
            (Verdict::Carrier(Kind::Limitation), _, Evidence::None)
                if after_ambiguous_heading(finding.words()).is_some() =>
            {
                self.phrases(finding, None).unwrap_or(Kind::Limitation)
            }
            (Verdict::Carrier(Kind::Limitation), _, Evidence::None) if named_error.is_some() => {
                let kind_of_words = self.phrases(finding, None);
                finding.named_error = named_error.map(|error| NamedError { kind_of_words, ..error });
                Kind::Limitation
            }
            (Verdict::Carrier(kind) | Verdict::Dependency(kind), ..) => kind,
            (_, _, Evidence::SeemsValid) => self.phrases(finding, None).unwrap_or(Kind::Limitation),
            (Verdict::Open(likely), ..) => {
                let default = overrides().chain([&schema.wording]).find_map(|wording| wording.default);
                // Hiding a real limit misleads more than showing a check that isn't one.
                let default = likely.or(default);
                let by_test = if finding.checks_lengths { Some(Kind::Validation) } else { None };
                let kind = self.phrases(finding, default).or(default).or(by_test);
                finding.is_limit_by_default = kind.is_none();
                kind.unwrap_or(Kind::Limitation)
            }
        })
    }

    /// The operator's name stays masked, since `NonZero` would read as a demand on a value.
    fn phrase(&mut self, finding: &Finding) -> Option<Phrase> {
        *self.by_phrases.entry(finding.words().to_owned()).or_insert_with_key(|words| built_in(words))
    }

    fn phrases(&mut self, finding: &Finding, default: Option<Kind>) -> Option<Kind> {
        match self.phrase(finding)? {
            Phrase::Misuse => Some(Kind::Validation),
            Phrase::Of(kind) => Some(kind),
            Phrase::DemandsConstant if default == Some(Kind::Invariant) => None,
            Phrase::DemandsConstant => Some(Kind::Limitation),
        }
    }
}

/// What a message's condition says of its kind.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Evidence {
    Shows(Kind),
    /// A valid node seems to meet it, which counts unless its words say otherwise.
    SeemsValid,
    None,
}

fn built_in(text: &str) -> Option<Phrase> {
    static IS_FOR_OTHERS: LazyLock<Regex> = LazyLock::new(|| compile(OTHER_OPERATOR));
    static IS_ABOUT_ENCODING: LazyLock<Regex> = LazyLock::new(|| compile(OTHER_ENCODING));
    static IS_ABOUT_CLASS: LazyLock<Regex> = LazyLock::new(|| compile(OTHER_CLASS));

    let text = after_ambiguous_heading(text).unwrap_or(text);
    if text.contains("type") && text.to_lowercase().contains("attribute") && IS_ABOUT_ENCODING.is_match(text)
    {
        return Some(Phrase::Misuse);
    }
    if text.ends_with('}') && text.contains('.') && IS_FOR_OTHERS.is_match(text) {
        return Some(Phrase::Of(Kind::Invariant));
    }

    let words = outside_placeholders(text).collect::<Vec<_>>().join("0");
    // Such a message ends a choice between the classes that the converter itself uses for a value.
    if text.contains("{type(") {
        let says_little = crate::sentence::says_little(&outside_placeholders(text).collect::<String>(), "");
        if says_little || IS_ABOUT_CLASS.is_match(text) && !words.to_lowercase().contains("dynamic") {
            return Some(Phrase::Misuse);
        }
    }

    BUILT_IN.iter().find(|(_, phrases)| phrases.is_match(&words)).map(|&(phrase, _)| phrase)
}

#[derive(Clone, Copy)]
enum Judgement {
    Hide,
    Is(Kind),
}

impl Wording {
    fn judge(&self, text: &str) -> Option<Judgement> {
        let lists = [
            (&self.hide, Judgement::Hide),
            (&self.invariant, Judgement::Is(Kind::Invariant)),
            (&self.validation, Judgement::Is(Kind::Validation)),
            (&self.limitation, Judgement::Is(Kind::Limitation)),
        ];
        let found = lists
            .into_iter()
            .find(|(patterns, _)| patterns.iter().any(|crate::registry::Regex(regex)| regex.is_match(text)));
        found.map(|(_, judgement)| judgement)
    }
}
