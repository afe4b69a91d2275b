//! Finds the operators of a runtime that implement one of a model's.

use std::collections::HashMap;

use opsheet_models::Use;
use opsheet_ops::internal::{OperatorLimits, comparable_name};

/// The operators' positions, by their standard names as [`comparable_name`] spells them.
pub(super) struct Rows(HashMap<String, Vec<usize>>);

impl Rows {
    pub(super) fn new(operators: &[OperatorLimits]) -> Self {
        let mut positions = HashMap::<_, Vec<_>>::new();
        for (position, operator) in operators.iter().enumerate() {
            positions.entry(comparable_name(&operator.standard_name)).or_default().push(position);
        }
        Self(positions)
    }

    pub(super) fn find<'o>(&self, operators: &'o [OperatorLimits], used: &Use) -> Vec<&'o OperatorLimits> {
        let named = |name: &str| {
            self.0.get(&comparable_name(name)).into_iter().flatten().map(|&index| &operators[index])
        };

        let is_in_domain = |row: &&OperatorLimits| match row.domain.as_deref() {
            None => true,
            Some("") => used.is_standard(),
            Some(domain) => domain == used.domain || used.domain.is_empty() && domain == "tflite",
        };
        let mut rows: Vec<_> = named(&used.name).filter(is_in_domain).collect();

        // ONNX has no two names that differ only in case, so a runtime may spell them in its own way. But its `Add` isn't
        // the `ADD` of TFLite.
        let is_onnx =
            used.opset.is_some() && used.name.starts_with(char::is_uppercase) && !used.name.contains('_');
        if !is_onnx || rows.iter().any(|row| row.standard_name == used.name) {
            rows.retain(|row| row.standard_name == used.name);
        }

        if !used.is_standard() {
            let qualified = used.to_string();
            rows.extend(named(&qualified).filter(|row| row.standard_name == qualified));
        }
        rows
    }
}
