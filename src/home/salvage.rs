//! The values that can still be read from JSON with a syntax error.

use jsonc_parser::Scanner;
use jsonc_parser::tokens::Token;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Each key that has a string, a number or a list of strings, with how deep it seems to be nested.
pub struct Salvaged(Vec<(i32, String, Value)>);

impl Salvaged {
    pub fn of(text: &str) -> Salvaged {
        let mut depth = 0;
        let mut found = Vec::new();
        let tokens = tokens(text);
        for at in 0..tokens.len() {
            match &tokens[at..] {
                [Token::OpenBrace, ..] => depth += 1,
                [Token::CloseBrace, ..] => depth -= 1,
                [key, Token::Colon, Token::String(text), ..] => {
                    found.push((depth, key.as_str().into(), (**text).into()))
                }
                [key, Token::Colon, Token::Number(digits), ..] => {
                    found.push((depth, key.as_str().into(), digits.parse().unwrap_or_default()));
                }
                [key, Token::Colon, Token::OpenBracket, rest @ ..] => {
                    let items = rest.iter().filter(|token| **token != Token::Comma).map_while(|token| match token {
                        Token::String(text) => Some(&**text),
                        _ => None,
                    });
                    found.push((depth, key.as_str().into(), items.collect()));
                }
                _ => {}
            }
        }
        Salvaged(found)
    }

    /// The outermost value of `key`; of equals the last, as in a file that parses.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        let (.., value) = self.0.iter().rev().filter(|(_, name, _)| name == key).min_by_key(|(depth, ..)| depth)?;
        T::deserialize(value).ok()
    }
}

/// A fault costs only the rest of its line.
fn tokens(mut text: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut scanner = Scanner::new(text, &Default::default());
    loop {
        let token = scanner.scan();
        let rest = &text[scanner.token_start()..];
        let line_length = rest.find('\n').unwrap_or(rest.len());
        match token {
            Ok(None) => return tokens,
            Ok(Some(Token::CommentLine(_) | Token::CommentBlock(_))) => {}
            // A string whose closing quote is missing runs on into the next line.
            Ok(Some(token)) if scanner.token_end() - scanner.token_start() <= line_length => tokens.push(token),
            _ => {
                text = &rest[line_length..];
                scanner = Scanner::new(text, &Default::default());
            }
        }
    }
}
