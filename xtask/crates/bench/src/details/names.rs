//! From a symbol to the name that all instances of its generic function share.

use cpp_demangle::DemangleOptions;

/// A longer name is cut. Two that start alike then count as one.
const MAX_CHARACTERS: usize = 200;

/// The name in the source, under Rust's two manglings or that of C++.
pub(super) fn of_symbol(symbol: &str) -> String {
    if let Ok(rust) = rustc_demangle::try_demangle(symbol) {
        return generic(&format!("{rust:#}"));
    }

    let options = DemangleOptions::new().no_params().no_return_type();
    // The demangler also takes a name such as `f` for that of a type.
    let is_cpp = symbol.starts_with("_Z") || symbol.starts_with("__Z");
    if is_cpp
        && let Ok(parsed) = cpp_demangle::Symbol::new(symbol)
        && let Ok(name) = parsed.demangle_with_options(&options)
    {
        return generic(&name);
    }

    // Compilers number the copies that they specialise, as in `parse.constprop.0`.
    match symbol.split_once('.') {
        Some((name, _)) if !name.is_empty() => generic(name),
        _ => generic(symbol),
    }
}

/// A name without its generic arguments and the numbers of its closures.
pub(super) fn generic(name: &str) -> String {
    let name = name.split(" [clone ").next().unwrap_or(name);
    let mut name = without_arguments(name);

    while let Some(start) = name.find("{closure#")
        && let Some(length) = name[start..].find('}')
    {
        name.replace_range(start..=start + length, "{{closure}}");
    }

    // The newer mangling has `<Vec>::push` for `Vec::push`.
    if let Some((owner, rest)) = name.strip_prefix('<').and_then(|name| name.split_once(">::"))
        && owner.contains("::")
        && owner.chars().all(|character| character.is_alphanumeric() || "_:".contains(character))
    {
        name = format!("{owner}::{rest}");
    }
    name.chars().take(MAX_CHARACTERS).collect()
}

/// Keeps the brackets of `<T as Trait>`, of `<impl [T]>` and of C++'s operators.
fn without_arguments(name: &str) -> String {
    let mut kept = String::new();
    let mut depth = 0_usize;
    for (position, character) in name.char_indices() {
        if depth > 0 {
            match character {
                '<' => depth += 1,
                '>' if !name[..position].ends_with('-') => depth -= 1,
                _ => {}
            }
        } else if character == '<' && opens_arguments(&kept, &name[position + 1..]) {
            kept.truncate(kept.trim_end_matches([':', ' ']).len());
            depth = 1;
        } else {
            kept.push(character);
        }
    }
    kept
}

fn opens_arguments(before: &str, after: &str) -> bool {
    if before.ends_with("::") {
        return !after.starts_with("impl ");
    }
    if let Some((start, sign)) = before.rsplit_once("operator")
        && !start.ends_with(|character: char| character.is_alphanumeric() || character == '_')
        && sign.chars().all(|character| !character.is_alphanumeric() && !"_:".contains(character))
    {
        return !matches!(sign, "" | "<");
    }
    before.ends_with(|character: char| character.is_alphanumeric() || character == '_')
}

#[cfg(test)]
mod tests {
    use super::{generic, of_symbol};

    #[test]
    fn instances_share_one_name() {
        for (instance, name) in [
            ("demo::run::<u8>", "demo::run"),
            ("demo::run::<fn(u8) -> Vec<u8>>::{closure#12}", "demo::run::{{closure}}"),
            ("<alloc::vec::Vec<u8>>::push", "alloc::vec::Vec::push"),
            ("alloc::vec::Vec<T,A>::push", "alloc::vec::Vec::push"),
            ("<demo::Id<3> as core::convert::From<u8>>::from", "<demo::Id as core::convert::From>::from"),
            ("<[u8]>::to_vec_in::<A>", "<[u8]>::to_vec_in"),
            ("core::slice::<impl [T]>::iter", "core::slice::<impl [T]>::iter"),
            ("apply_operator<3>", "apply_operator"),
            ("Tile<3>::operator<", "Tile::operator<"),
            ("std::operator<< <char>", "std::operator<<"),
            ("Tile<3>::operator()<int>", "Tile::operator()"),
        ] {
            assert_eq!(generic(instance), name);
        }
    }

    #[test]
    fn each_mangling_is_read() {
        for (symbol, name) in [
            ("_ZN4demo3run17h0123456789abcdefE", "demo::run"),
            ("_RINvCs1234_4demo3runhEB2_", "demo::run"),
            ("_ZN4TileILi3EE3sumEPKi", "Tile::sum"),
            ("_Z3maxIiET_S0_S0_.isra.0", "max"),
            ("parse.constprop.0", "parse"),
            ("f", "f"),
        ] {
            assert_eq!(of_symbol(symbol), name);
        }
    }
}
