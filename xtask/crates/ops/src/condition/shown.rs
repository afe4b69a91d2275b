//! Describes a condition in English, with every test spelled out.

use opsheet_engine::{Set, Side, Term, Word, ordinal};

use super::{Case, Condition, Test};

impl Condition {
    /// A line for each way to meet it. There is none if it tests nothing that is known.
    #[doc(hidden)]
    pub fn lines(&self) -> Vec<String> {
        if self.any_of.iter().all(|case| case.all_of.is_empty()) && self.opaque_test.is_none() {
            return Vec::new();
        }
        self.any_of.iter().map(|case| self.line(case)).collect()
    }

    fn line(&self, case: &Case) -> String {
        let mut tests: Vec<_> = case.all_of.iter().map(test).collect();
        if case.opaque {
            tests.push(match &self.opaque_test {
                Some(source) => format!("a test in the code holds, such as `{}`", source.replace('`', "'")),
                None => "a test in the code holds".to_owned(),
            });
        }
        tests.join(", and ")
    }
}

fn test(Test(term, set): &Test) -> String {
    let is_true = set.contains(&Word::Integer(1));
    let verb = if is_true { "is" } else { "is not" };
    match term {
        Term::Present(port) => format!("{} {verb} given", port.described()),
        Term::Constant(port) => format!("{} {verb} a constant", port.described()),
        Term::Static(port) => format!("the shape of {} {verb} static", port.described()),
        Term::Any(name, items) => {
            format!("{} value of `{name}` {}", if is_true { "some" } else { "no" }, describe_values(items))
        }
        _ if term.is_count() || *term == Term::Opset => {
            format!("{} {}", subject(term), describe_values(&set.and(&Set::range(Some(0), None))))
        }
        _ => format!("{} {}", subject(term), describe_values(set)),
    }
}

fn subject(term: &Term) -> String {
    match term {
        Term::Count(Side::Output) => "the number of outputs".to_owned(),
        Term::Length(name) => format!("the number of values of `{name}`"),
        Term::Item(name, position) => format!("the {} value of `{name}`", ordinal(*position)),
        Term::Difference(terms) => format!("{} minus {}", subject(&terms[0]), subject(&terms[1])),
        Term::Domain => "the domain".to_owned(),
        _ => term.described().unwrap_or_else(|| "the opset".to_owned()),
    }
    .replace("each ", "some ")
}

fn describe_values(set: &Set) -> String {
    let is_negated = set.has_unlisted();
    let set = if is_negated { set.complement() } else { set.clone() };
    let ranges = set.ranges().into_iter().map(|range| match range {
        (Some(first), Some(last)) if first == last => first.to_string(),
        (Some(first), Some(last)) => format!("{first} to {last}"),
        (Some(first), None) => format!("at least {first}"),
        (None, Some(last)) => format!("at most {last}"),
        (None, None) => "an integer".to_owned(),
    });
    let words = set
        .listed()
        .iter()
        .map(|word| if *word == Word::Absent { "left out".to_owned() } else { word.to_string() });

    let values: Vec<_> = ranges.chain(words).collect();
    match (is_negated, values.len()) {
        (false, _) => format!("is {}", values.join(" or ")),
        (true, 1) => format!("is not {}", values[0]),
        (true, _) => format!("is neither {}", values.join(" nor ")),
    }
}
