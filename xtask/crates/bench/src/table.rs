//! Figures for people: a value with its unit, and columns for a terminal.

use std::fmt::Write;

use opsheet_base::text::printable;

/// The heads of the cells of a change.
pub(crate) const CHANGE_HEADER: [&str; 5] = ["Change", "Old", "New", "Confidence", "Metric"];

/// Three digits and a fitting prefix, as in `12.3 ms`, `1.50 MiB` or `4.20 G`.
pub(crate) fn amount(value: f64, unit: Option<&str>) -> String {
    let scales: &[(f64, &str)] = match unit {
        Some("s") => &[(1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")],
        Some("B") => &[(1_073_741_824.0, "GiB"), (1_048_576.0, "MiB"), (1024.0, "KiB")],
        Some(_) => &[],
        None => &[(1e12, "T"), (1e9, "G"), (1e6, "M")],
    };
    let fitting = scales.iter().find(|(scale, _)| value.abs() >= *scale).copied();
    let (scale, unit) = fitting.unwrap_or((1.0, unit.unwrap_or_default()));
    let figure = value / scale;

    let magnitude = figure.abs();
    let number = if magnitude >= 1e9 || (magnitude > 0.0 && magnitude < 0.1) {
        format!("{figure:.2e}")
    } else if magnitude >= 99.95 || (fitting.is_none() && magnitude.fract() == 0.0) {
        format!("{figure:.0}")
    } else if magnitude >= 9.995 {
        format!("{figure:.1}")
    } else {
        format!("{figure:.2}")
    };
    format!("{number} {unit}").trim_end().to_owned()
}

/// A value with all its digits, for two values that [`amount`] would round to the same text.
pub(crate) fn exact_amount(value: f64, unit: Option<&str>) -> String {
    format!("{value} {}", unit.unwrap_or_default()).trim_end().to_owned()
}

/// Lays out a table with right-aligned figures and the name last, where its width shifts nothing. Empty columns are
/// left out.
pub(crate) fn render(header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let rows: Vec<Vec<String>> =
        rows.map(|row| row.iter().map(|cell| printable(cell).into()).collect()).collect();
    let width = |column: usize| {
        let widest = rows.iter().map(|row| row[column].chars().count()).max()?;
        if widest == 0 { None } else { Some(widest.max(header[column].len())) }
    };
    let widths: Vec<_> = (0..header.len() - 1).map(width).collect();

    let mut text = String::new();
    let titles: Vec<String> = header.iter().map(|&title| title.to_owned()).collect();
    for row in std::iter::once(&titles).chain(&rows) {
        for (cell, width) in row.iter().zip(&widths) {
            if let Some(width) = width {
                let _ = write!(text, "  {cell:>width$}");
            }
        }
        let _ = writeln!(text, "  {}", row[widths.len()]);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::amount;

    #[test]
    fn an_amount_has_three_digits_and_a_prefix() {
        for (value, unit, shown) in [
            (0.012_34, Some("s"), "12.3 ms"),
            (125.4, Some("s"), "125 s"),
            (0.0, Some("s"), "0 s"),
            (1_572_864.0, Some("B"), "1.50 MiB"),
            (1000.0, Some("B"), "1000 B"),
            (4.2e9, None, "4.20 G"),
            (42.0, None, "42"),
            (-0.5, Some("x"), "-0.50 x"),
        ] {
            assert_eq!(amount(value, unit), shown);
        }
    }
}
