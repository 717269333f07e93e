//! Tells code from comments and strings, by the signs that most languages share.

/// What is still open where a line ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Inside {
    Code,
    /// A block comment or a docstring.
    Documentation,
    Text,
}

#[derive(Clone)]
pub struct Line {
    /// As it is in the file, with its line break.
    pub text: String,
    /// Trimmed and without comments. A string is in double quotes, and has `_` for all but its letters and digits.
    pub code: String,
    pub start: Inside,
    pub end: Inside,
    /// The sign that will close what is open at the end.
    closer: &'static str,
}

impl Line {
    pub fn indent(&self) -> usize {
        self.text.len() - self.text.trim_start().len()
    }

    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }

    /// Whether the line's indentation says anything about the structure of the code.
    pub fn starts_code(&self) -> bool {
        self.start == Inside::Code && !self.code.is_empty()
    }
}

pub fn inside_after(lines: &[Line]) -> Inside {
    lines.last().map_or(Inside::Code, |line| line.end)
}

pub fn append(lines: &mut Vec<Line>, texts: &[impl AsRef<str>]) {
    let new = read(lines, texts);
    lines.extend(new);
}

/// Reads `texts` as the lines that follow `above`.
pub fn read(above: &[Line], texts: &[impl AsRef<str>]) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::new();
    for text in texts {
        let line = read_line(lines.last().or(above.last()), text.as_ref());
        lines.push(line);
    }
    lines
}

pub fn with_comma(text: &str) -> String {
    let content = text.trim_end();
    format!("{content},{}", &text[content.len()..])
}

fn read_line(previous: Option<&Line>, text: &str) -> Line {
    let start = previous.map_or(Inside::Code, |line| line.end);
    let closer = previous.map_or("", |line| line.closer);
    let mut line = Line { text: text.to_owned(), code: String::new(), start, end: start, closer };
    let continues_expression = previous.is_some_and(|line| line.code.ends_with(['(', '[', ',', '=']));
    let mut rest = text.trim();
    while let Some(sign) = rest.chars().next() {
        if line.end != Inside::Code {
            let Some(length) = length_through(rest, line.closer) else { break };
            rest = &rest[length..];
            line.end = Inside::Code;
        } else if starts_comment(rest, &line.code) {
            break;
        } else if let Some(after) = open_long_text(&mut line, rest, continues_expression) {
            rest = after;
        } else if let Some(length) = short_string(rest, &line.code) {
            let content = rest[1..length - 1].replace(|c: char| !c.is_alphanumeric(), "_");
            line.code += &format!("\"{content}\"");
            rest = &rest[length..];
        } else {
            line.code.push(if sign == '"' { '\'' } else { sign });
            rest = &rest[sign.len_utf8()..];
        }
    }
    line.code = line.code.trim().to_owned();
    line
}

fn starts_comment(rest: &str, code_before: &str) -> bool {
    let follows_space = code_before.is_empty() || code_before.ends_with(char::is_whitespace);
    // `#[test]` and `#include` are code.
    let is_hash = rest.strip_prefix('#').is_some_and(|after| after.is_empty() || after.starts_with([' ', '#', ':']));
    follows_space && (is_hash || rest.starts_with("//")) || code_before.is_empty() && rest.starts_with("-- ")
}

/// Opens a comment or a string that may span lines, if one starts here, and returns what follows its sign.
fn open_long_text<'a>(line: &mut Line, rest: &'a str, continues_expression: bool) -> Option<&'a str> {
    let is_first = line.code.is_empty() || line.code == "r";
    // `/*` is also the start of a path with a wildcard.
    if let Some(after) = rest.strip_prefix("/*")
        && (after.contains("*/") || is_first && (after.is_empty() || after.starts_with([' ', '*', '!'])))
    {
        line.end = Inside::Documentation;
        line.closer = "*/";
        return Some(after);
    }
    let quotes = ["\"\"\"", "'''", "`"].into_iter().find(|quotes| rest.starts_with(quotes))?;
    if quotes == "`" && rest[1..].contains('`') {
        return None;
    }
    line.closer = quotes;
    if is_first && quotes != "`" && !continues_expression {
        line.end = Inside::Documentation;
        line.code.clear();
    } else {
        line.end = Inside::Text;
        line.code += "\"\"";
    }
    Some(&rest[quotes.len()..])
}

/// The length of the string that starts here and ends on this line, with its quotes.
fn short_string(rest: &str, code_before: &str) -> Option<usize> {
    let quote = ["\"", "'", "`"].into_iter().find(|quote| rest.starts_with(quote))?;
    let is_lifetime = quote == "'" && code_before.ends_with(['&', '<']);
    if is_lifetime { None } else { Some(1 + length_through(&rest[1..], quote)?) }
}

fn length_through(text: &str, closer: &str) -> Option<usize> {
    let is_escaped = |at: usize| text[..at].bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1;
    let (at, _) = text.match_indices(closer).find(|(at, _)| !is_escaped(*at))?;
    Some(at + closer.len())
}
