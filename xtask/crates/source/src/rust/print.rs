//! Syntax as a short line of text, the same however the source was formatted.

use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};
use quote::ToTokens;

use super::nodes::is_punct;

/// The syntax on one line, spaced about as rustfmt would.
pub fn source_text(syntax: &impl ToTokens) -> String {
    let mut printer = Printer::default();
    printer.stream(syntax.to_token_stream());
    printer.text
}

#[derive(Default)]
struct Printer {
    text: String,
    /// Whether the last token ended a value, so that a following `-`, `*`, `&` or `|` is a binary operator.
    after_value: bool,
    after_keyword: bool,
    in_parameters: bool,
    generics: usize,
}

impl Printer {
    fn stream(&mut self, stream: TokenStream) {
        let mut tokens = stream.into_iter().peekable();
        while let Some(token) = tokens.next() {
            match token {
                TokenTree::Group(group) => self.group(&group),
                TokenTree::Punct(comma) if comma.as_char() == ',' && tokens.peek().is_none() => {}
                TokenTree::Punct(mut punct) => {
                    let mut operator = punct.as_char().to_string();
                    while punct.spacing() == Spacing::Joint
                        && let Some(TokenTree::Punct(next)) = tokens.next_if(|next| joins(&operator, next))
                    {
                        operator.push(next.as_char());
                        punct = next;
                    }
                    self.operator(&operator);
                }
                word => {
                    let word = word.to_string();
                    self.text.push_str(if self.after_value || self.after_keyword { " " } else { "" });
                    self.text.push_str(&word);
                    self.after_keyword =
                        ["if", "in", "as", "let", "match", "else", "return", "mut"].contains(&&*word);
                    self.after_value = !self.after_keyword;
                }
            }
        }
    }

    fn group(&mut self, group: &proc_macro2::Group) {
        let (open, close) = match group.delimiter() {
            Delimiter::None => return self.stream(group.stream()),
            Delimiter::Parenthesis => ("(", ")"),
            Delimiter::Bracket => ("[", "]"),
            Delimiter::Brace => ("{ ", " }"),
        };

        let spaced = self.after_keyword || (self.after_value && open == "{ ");
        self.text.extend([if spaced { " " } else { "" }, open]);
        self.after_value = false;
        self.after_keyword = false;
        self.stream(group.stream());
        self.text.truncate(self.text.trim_end().len());
        self.text.push_str(close);
        self.after_value = true;
        self.after_keyword = false;
    }

    fn operator(&mut self, operator: &str) {
        let last_word =
            self.text.rsplit(|character: char| !character.is_alphanumeric()).next().unwrap_or_default();
        let after_type = last_word.starts_with(char::is_uppercase) && last_word.contains(char::is_lowercase);
        let (space_before, space_after, ends_value) = match operator {
            "<" if self.text.ends_with("::") || after_type => {
                self.generics += 1;
                (false, false, false)
            }
            ">" | ">>" if self.generics > 0 => {
                self.generics = self.generics.saturating_sub(operator.len());
                (false, false, true)
            }
            "|" if self.in_parameters || !self.after_value => {
                self.in_parameters = !self.in_parameters;
                (false, !self.in_parameters, false)
            }
            "?" => (false, false, true),
            "." | "::" | ".." | "..=" | "!" | "'" | "#" | "$" => (false, false, false),
            "," | ";" | ":" => (false, true, false),
            "-" | "*" | "&" | "&&" if !self.after_value => (false, false, false),
            _ => (self.after_value, true, false),
        };

        let space = |wanted| if wanted { " " } else { "" };
        self.text.extend([space(space_before || self.after_keyword), operator, space(space_after)]);
        self.after_value = ends_value;
        self.after_keyword = false;
    }
}

/// Whether `next` makes a longer operator of `operator`.
pub(super) fn joins(operator: &str, next: &TokenTree) -> bool {
    let followers = match operator {
        ":" => ":",
        "." => ".",
        ".." => ".=",
        "=" | "-" | ">" => "=>",
        "<" => "=<",
        "&" => "=&",
        "|" => "=|",
        "!" | "+" | "*" | "/" | "%" | "^" | "<<" | ">>" => "=",
        _ => "",
    };
    followers.chars().any(|follower| is_punct(next, follower))
}
