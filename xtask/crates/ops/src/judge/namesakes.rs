//! Recognises an extension that has the name of one of the standard's operators, as ONNX Runtime's `Attention` does.

use std::collections::BTreeSet;

use opsheet_engine::{Condition, Engine, Formula, Term, Word};

use crate::draft::Finding;

/// A single attribute outside the standard may be one that an exporter adds.
const MIN_FOREIGN_ATTRIBUTES: usize = 2;

/// Whether an operator's code says that it doesn't support attributes that no operator of the standard has.
pub(super) fn is_extension(engine: &mut Engine, failures: &[(Finding, Condition)]) -> bool {
    let mut foreign = BTreeSet::new();
    for (finding, condition) in failures {
        if condition.must == Formula::FALSE || !finding.words().contains("supported") {
            continue;
        }

        // Code that takes both operators refuses such an attribute only beside another test.
        let terms = engine.logic.terms(condition.must);
        let tested: Vec<_> = terms.iter().filter(|term| **term != Term::Opset).collect();
        if let [term @ Term::Attribute(name)] = tested[..]
            && !engine.attributes.contains(name)
            && !engine.logic.values(condition.must, term).contains(&Word::Absent)
        {
            foreign.insert(name.clone());
        }
    }
    foreign.len() >= MIN_FOREIGN_ATTRIBUTES
}
