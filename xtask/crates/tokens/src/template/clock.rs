//! The date that templates see. It is fixed, so that figures don't change from day to day.

/// Noon on Friday, 26 July 2024, the date that Llama 3's templates fall back on.
pub(super) fn strftime_now(format: &str) -> String {
    let mut text = String::new();
    let mut characters = format.chars().peekable();
    while let Some(character) = characters.next() {
        if character != '%' {
            text.push(character);
            continue;
        }

        let is_unpadded = characters.next_if_eq(&'-').is_some();
        let code = characters.next();
        match code.and_then(field) {
            Some(field) if is_unpadded => text.push_str(field.strip_prefix('0').unwrap_or(field)),
            Some(field) => text.push_str(field),
            None => text.extend(['%'].into_iter().chain(code)),
        }
    }
    text
}

fn field(code: char) -> Option<&'static str> {
    Some(match code {
        'Y' => "2024",
        'y' => "24",
        'm' => "07",
        'B' => "July",
        'b' | 'h' => "Jul",
        'd' | 'e' => "26",
        'j' => "208",
        'A' => "Friday",
        'a' => "Fri",
        'w' | 'u' => "5",
        'H' | 'I' => "12",
        'M' | 'S' => "00",
        'p' => "PM",
        'F' => "2024-07-26",
        'D' | 'x' => "07/26/24",
        'T' | 'X' => "12:00:00",
        'R' => "12:00",
        'c' => "Fri Jul 26 12:00:00 2024",
        'z' | 'Z' => "",
        '%' => "%",
        _ => return None,
    })
}
