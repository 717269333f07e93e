//! Cuts a shell script into words and operators.

use std::iter::Peekable;
use std::str::Chars;

pub enum Token {
    /// As it was written, with its quotes.
    Word(String),
    /// The end of a line counts as `;`, and every redirection as `>`.
    Operator(&'static str),
}

pub fn tokens(script: &str) -> Vec<Token> {
    let script = without_here_documents(script).replace("\\\n", " ");
    let mut letters = script.chars().peekable();
    let mut tokens = Vec::new();
    let mut word = String::new();
    while let Some(letter) = letters.next() {
        let operator = match letter {
            '#' if word.is_empty() => {
                while letters.next_if(|next| *next != '\n').is_some() {}
                continue;
            }
            ' ' | '\t' => None,
            '\n' | ';' => Some(";"),
            '&' if letters.next_if_eq(&'&').is_some() => Some("&&"),
            '|' if letters.next_if_eq(&'|').is_some() => Some("||"),
            '&' if letters.peek() != Some(&'>') => Some("&"),
            '|' => Some("|"),
            '(' => Some("("),
            ')' => Some(")"),
            '&' | '<' | '>' => {
                while letters.next_if(|next| "<>&".contains(*next)).is_some() {}
                word = word.trim_start_matches(['1', '2']).to_owned();
                Some(">")
            }
            _ => {
                add_to_word(letter, &mut letters, &mut word);
                continue;
            }
        };
        tokens.extend((!word.is_empty()).then(|| Token::Word(std::mem::take(&mut word))));
        tokens.extend(operator.map(Token::Operator));
    }
    tokens
}

/// A quote or a substitution is added whole.
fn add_to_word(letter: char, letters: &mut Peekable<Chars>, word: &mut String) {
    let opens_bracket = word.ends_with('$');
    word.push(letter);
    let closer = match letter {
        '\\' => return word.extend(letters.next()),
        '\'' | '"' | '`' => letter,
        '(' => ')',
        '{' if opens_bracket => '}',
        '$' if letters.next_if_eq(&'(').is_some() => return add_to_word('(', letters, word),
        _ => return,
    };
    while let Some(inner) = letters.next() {
        let is_nested = closer == ')' && inner == '(' || closer != '\'' && "\\$".contains(inner);
        if is_nested {
            add_to_word(inner, letters, word);
            continue;
        }
        word.push(inner);
        if inner == closer {
            return;
        }
    }
}

fn without_here_documents(script: &str) -> String {
    let mut kept = String::new();
    let mut lines = script.lines();
    while let Some(line) = lines.next() {
        kept += line;
        kept.push('\n');
        let after_arrows = line.split_once("<<").filter(|(_, rest)| !rest.starts_with('<'));
        let end = after_arrows.and_then(|(_, rest)| rest.trim_start_matches('-').split_whitespace().next());
        if let Some(end) = end {
            lines.find(|line| line.trim() == end.trim_matches(['"', '\'']));
        }
    }
    kept
}
