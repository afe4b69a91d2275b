//! A body's code without what can't change the types in it: the values of literals, and the names of variables.

use std::collections::BTreeMap;

use proc_macro2::{TokenStream, TokenTree};

use super::mentions::{ends_in_dot, is_word};

#[derive(Default)]
pub(super) struct Skeleton {
    pub(super) text: String,
    /// The number that replaces each variable's name.
    variables: BTreeMap<String, usize>,
}

impl Skeleton {
    pub(super) fn add(&mut self, tokens: TokenStream) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        for (position, token) in tokens.iter().enumerate() {
            let before = &tokens[..position];
            match token {
                TokenTree::Group(group) => {
                    self.text.push('(');
                    self.add(group.stream());
                    self.text.push(')');
                }
                _ if ends_in_dot(before) => self.text += &token.to_string(),
                TokenTree::Literal(_) => {}
                _ => self.add_word(&token.to_string(), before),
            }
            self.text.push(',');
        }
    }

    fn add_word(&mut self, word: &str, before: &[TokenTree]) {
        let keyword = before.iter().rfind(|token| !is_word(token, "mut"));
        let is_declared = keyword.is_some_and(|keyword| is_word(keyword, "let") || is_word(keyword, "for"));
        // `let _ = value` drops the value at once, so `_` isn't a name like the others.
        let is_name = word != "mut" && word.trim_start_matches('_').starts_with(char::is_lowercase);
        if is_declared && is_name {
            let number = self.variables.len();
            self.variables.entry(word.to_owned()).or_insert(number);
        }

        match self.variables.get(word) {
            Some(number) => self.text += &number.to_string(),
            None => self.text += word,
        }
    }
}
