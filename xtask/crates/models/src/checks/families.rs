//! The base model of an adapter, by what `families.txt` says of its layers.

use std::collections::BTreeSet;
use std::sync::LazyLock;

const OTHER: &str = "other";

type Models = BTreeSet<&'static str>;

#[derive(Default)]
struct Table {
    rules: Vec<Rule>,
    /// Models that the layers can't tell apart, and the one that is then meant.
    ties: Vec<(Models, &'static str)>,
}

struct Rule {
    /// The words that a layer's name must contain, each with its alternatives.
    words: Vec<Vec<&'static str>>,
    /// The models for some widths, or for any if there are none.
    by_width: Vec<(Vec<u64>, Models)>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| Table::parse(include_str!("families.txt")));

/// Takes each layer's name and input width. Returns the only model that fits them all, and the layer that last
/// narrowed the choice.
pub(super) fn base_model<'l>(
    layers: impl Iterator<Item = (&'l str, Option<u64>)>,
) -> Option<(&'static str, &'l str)> {
    let mut found: Option<(Models, &str)> = None;
    for (name, width) in layers {
        let Some(allowed) = TABLE.models(name, width) else { continue };
        found = match found {
            Some((models, _)) if !models.is_subset(allowed) => Some((&models & allowed, name)),
            Some(unchanged) => Some(unchanged),
            None => Some((allowed.clone(), name)),
        };
    }

    let (models, layer) = found?;
    let model = match TABLE.ties.iter().find(|(tied, _)| *tied == models) {
        Some(&(_, meant)) => meant,
        None if models.len() == 1 => models.first()?,
        None => return None,
    };
    if model == OTHER { None } else { Some((model, layer)) }
}

impl Table {
    fn parse(text: &'static str) -> Self {
        let models = |list: &'static str| list.split(", ").collect();

        let mut table = Self::default();
        for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            match (line.trim_start().split_once(": "), table.rules.last_mut()) {
                (Some((tied, meant)), _) if tied.starts_with("= ") => {
                    table.ties.push((models(&tied["= ".len()..]), meant));
                }
                (Some((widths, list)), Some(rule)) => {
                    let widths = widths.split(',').filter_map(|width| width.parse().ok()).collect();
                    rule.by_width.push((widths, models(list)));
                }
                _ => {
                    let words = line.split(' ').map(|word| word.split('|').collect()).collect();
                    table.rules.push(Rule { words, by_width: Vec::new() });
                }
            }
        }
        table
    }

    /// Returns the models that have such a layer, or `None` if no rule covers it.
    fn models(&self, name: &str, width: Option<u64>) -> Option<&Models> {
        let joined = name.replace('.', "_");
        let has = |word: &&str| if word.contains('.') { name.contains(word) } else { joined.contains(word) };
        let rule = self
            .rules
            .iter()
            .find(|rule| rule.words.iter().all(|alternatives| alternatives.iter().any(has)))?;

        let fits = |widths: &[u64]| widths.is_empty() || width.is_some_and(|width| widths.contains(&width));
        rule.by_width.iter().find(|(widths, _)| fits(widths)).map(|(_, models)| models)
    }
}
