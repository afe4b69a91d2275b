//! How metrics are named: `TOPIC//MEASURE`, where the topic leads from a benchmark to a module and into it.

use opsheet_base::{Error, Result};
use serde::Serialize;

pub(crate) const WALL_CLOCK: &str = "wall-clock";
pub(crate) const TASK_CLOCK: &str = "task-clock";
/// A phase's time without that of the phases inside it.
pub(crate) const SELF_WALL_CLOCK: &str = "self-wall-clock";
pub(crate) const MAXRSS: &str = "maxrss";
pub(crate) const INSTRUCTIONS: &str = "instructions";
pub(crate) const CYCLES: &str = "cycles";
pub(crate) const BYTES: &str = "bytes";
pub(crate) const IR_BYTES: &str = "bytes .ll";
/// How many instances a generic function has. Without such a line it has one.
pub(crate) const COPIES: &str = "copies";
/// The size or time of the largest detail that wasn't recorded by name.
pub(crate) const LARGEST: &str = "largest";

/// What comes between a module's topic and the name of one of its phases.
pub(crate) const PHASE: &str = "/phase/";
/// What comes before the path of one of several artifacts. The `@` distinguishes it from a folder of sources.
pub(crate) const ARTIFACT: &str = "/@artifact/";
pub(crate) const SECTION: &str = "/@section/";
/// The name under which the details that are left out are added up.
pub(crate) const OTHERS: &str = "(others)";
/// The end of the topic of the lines that say how a build was measured.
pub(crate) const SETTINGS: &str = "/settings";

/// A kind of metric that explains a change, and isn't judged itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Detail {
    /// A function or static in LLVM IR.
    Function,
    /// A function or data in machine code.
    Symbol,
    /// The instantiations of a C++ template.
    Template,
    /// The parsing of a header.
    Header,
}

/// The parts of a detail's metric.
pub(crate) struct DetailName<'m> {
    /// The topic of its module or artifact.
    pub(crate) owner: &'m str,
    pub(crate) kind: Detail,
    pub(crate) name: &'m str,
    pub(crate) measure: &'m str,
}

impl Detail {
    const ALL: [Self; 4] = [Self::Function, Self::Symbol, Self::Template, Self::Header];

    pub(crate) fn topic(self, owner: &str, name: &str) -> String {
        format!("{owner}{}{name}", self.marker())
    }

    /// What its amount is recorded as.
    pub(crate) fn measure(self) -> &'static str {
        match self {
            Self::Function => IR_BYTES,
            Self::Symbol => BYTES,
            Self::Template | Self::Header => WALL_CLOCK,
        }
    }

    pub(crate) fn is_time(self) -> bool {
        self.measure() == WALL_CLOCK
    }

    fn marker(self) -> &'static str {
        match self {
            Self::Function => "/@function/",
            Self::Symbol => "/@symbol/",
            Self::Template => "/@template/",
            Self::Header => "/@header/",
        }
    }
}

/// A metric's topic and measure. Radar splits at the first `//`.
pub(crate) fn split(metric: &str) -> (&str, &str) {
    metric.split_once("//").unwrap_or((metric, ""))
}

/// The name of the benchmark that a metric belongs to.
pub(crate) fn benchmark(metric: &str) -> &str {
    metric.split('/').next().unwrap_or(metric)
}

/// Whether a topic is that of a crate, a module or a link step, and not of a whole command.
pub(crate) fn is_part(topic: &str) -> bool {
    ["/crate/", "/link/", "/module/"].iter().any(|part| topic.contains(part))
}

/// Whether a topic is that of a whole command.
pub(crate) fn is_whole(topic: &str) -> bool {
    owner_of(topic) == topic && !is_part(topic) && !topic.contains(ARTIFACT) && !topic.contains("/profile/")
}

/// The topic of the command, crate, source or artifact that a topic lies in, which may be the topic itself.
pub(crate) fn owner_of(topic: &str) -> &str {
    let topic = topic.split_once(SECTION).map_or(topic, |(owner, _)| owner);
    let topic = phase_parts(topic).map_or(topic, |(owner, _)| owner);
    match topic.rsplit_once("/module/") {
        Some((owner, _)) if owner.contains("/crate/") => owner,
        _ => topic,
    }
}

/// The owner and the name in a topic that looks like a phase's. A source file in a folder `phase` looks like one too.
pub(crate) fn phase_parts(topic: &str) -> Option<(&str, &str)> {
    let (owner, name) = topic.rsplit_once(PHASE)?;
    if name.contains('/') { None } else { Some((owner, name)) }
}

pub(crate) fn detail(metric: &str) -> Option<DetailName<'_>> {
    if !metric.contains('@') {
        return None;
    }
    let (topic, measure) = split(metric);
    Detail::ALL.into_iter().find_map(|kind| {
        let (owner, name) = topic.split_once(kind.marker())?;
        Some(DetailName { owner, kind, name, measure })
    })
}

/// The option of `bench cargo` that a metric records, if it is such a line. A test or a module may be named `settings` too.
pub(crate) fn setting(metric: &str) -> Option<&str> {
    let (topic, measure) = split(metric);
    let is_setting = topic.ends_with(SETTINGS) && ["phases", "ir"].contains(&measure);
    if is_setting { Some(measure) } else { None }
}

/// Whether a metric is one whose changes are reported.
pub(crate) fn is_judged(metric: &str) -> bool {
    setting(metric).is_none() && detail(metric).is_none()
}

/// Merges the values of two lines with the same name: costs are summed, and the higher peak of memory is kept.
pub(crate) fn combine(metric: &str, first: f64, second: f64) -> f64 {
    if split(metric).1.ends_with(MAXRSS) { first.max(second) } else { first + second }
}

/// Checks a topic that a user gave.
///
/// # Errors
/// When Radar would split its metrics elsewhere.
pub fn check_topic(topic: &str) -> Result<()> {
    if topic.is_empty() || topic.contains("//") || topic.ends_with('/') {
        return Err(Error::new(format_args!("`{topic}` can't be a topic"))
            .help("a topic can't be empty, contain `//` or end in `/`, since `//` starts the measure"));
    }
    Ok(())
}

/// Makes a name from a compiler or a file safe as a part of a topic, which must not contain `//`.
pub(crate) fn part(name: &str) -> String {
    let parts: Vec<_> = name.split('/').filter(|part| !part.is_empty()).collect();
    if parts.is_empty() { "-".into() } else { parts.join("/") }
}
