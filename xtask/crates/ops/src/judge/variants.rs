//! Sorts out the messages of operators such as `avg_pool2d`, which share their code with those for other numbers of axes.

/// Whether a message is about other numbers of axes than the operator's name has: "pool3D is not supported", or "only 1d
/// and 2d are supported", for `pool2d`.
pub(super) fn is_for_other_variants(message: &str, operator: &str) -> bool {
    let [axes] = numbers_of_axes(operator)[..] else { return false };
    let named = numbers_of_axes(message);
    if message.to_lowercase().contains("only") {
        named.len() > 1 && named.contains(&axes)
    } else {
        !named.is_empty() && !named.contains(&axes)
    }
}

/// The digits before a `d` that ends a word. Those of "3D input" and "3D tensor" count a tensor's dimensions instead.
fn numbers_of_axes(text: &str) -> Vec<u8> {
    let lower = text.to_lowercase();
    let mut found = Vec::new();
    for (offset, _) in lower.match_indices('d') {
        let after = &lower[offset + 1..];
        let is_rank = after.starts_with(" input") || after.starts_with(" tensor");
        if let Some(digit @ b'1'..=b'3') = lower[..offset].bytes().last()
            && !after.starts_with(char::is_alphanumeric)
            && !is_rank
            && !found.contains(&digit)
        {
            found.push(digit);
        }
    }
    found
}
