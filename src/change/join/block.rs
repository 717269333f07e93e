//! Splits an insertion into whole statements, definitions or entries, by indentation and brackets.

use super::lines::{self, Inside, Line};
use super::words::{self, CONTINUES};

pub struct Block {
    /// No part is deeper than the one before it.
    pub parts: Vec<Part>,
    /// The blank lines at the end. If there are no parts, also comments.
    pub trailer: Vec<Line>,
}

/// One statement, with the blank lines, comments and decorators above it.
pub struct Part {
    pub depth: usize,
    pub lines: Vec<Line>,
    /// Where in `lines` the statement itself starts.
    pub head: usize,
}

impl Block {
    /// There is no block if the lines begin or end in the middle of something, or take in the lines below.
    pub fn read(texts: &[String], above: &[Line], below: &[String]) -> Option<Block> {
        let lines = lines::read(above, texts);
        if lines::inside_after(above) != Inside::Code || lines::inside_after(&lines) != Inside::Code {
            return None;
        }
        let block = split(lines)?;
        let Some(last) = block.parts.last() else { return Some(block) };
        if block.trailer.iter().any(|line| !line.is_blank()) {
            return None;
        }
        let takes_in = |next: Line| match continues(&next) {
            true => depth(&next) >= last.depth,
            false => depth(&next) > last.depth,
        };
        if first_code(below).is_some_and(takes_in) { None } else { Some(block) }
    }
}

fn split(lines: Vec<Line>) -> Option<Block> {
    let mut parts: Vec<Part> = Vec::new();
    let mut pending: Vec<Line> = Vec::new();
    let mut open_brackets = 0;
    let mut is_decorating = false;
    for line in lines {
        let is_outermost = open_brackets == 0 && line.starts_code();
        let is_nested = parts.last().is_some_and(|part| depth(&line) > part.depth);
        for token in words::tokens(&line.code) {
            open_brackets += words::nesting(&token);
            if open_brackets < 0 {
                return None;
            }
        }
        let is_inner_remark = is_nested && !line.is_blank();
        if line.code.is_empty() && line.end != Inside::Text && line.start != Inside::Text && !is_inner_remark {
            pending.push(line);
            continue;
        }
        if is_outermost && !is_nested {
            let above = parts.last().and_then(|part| part.lines.last());
            if continues(&line) || above.is_some_and(|above| opens_body(&line, above)) {
                parts.last().filter(|part| part.depth == depth(&line))?;
            } else {
                if !is_decorating {
                    parts.push(Part { depth: depth(&line), lines: Vec::new(), head: 0 });
                }
                let part = parts.last_mut()?;
                part.head = part.lines.len() + pending.len();
                is_decorating = is_decorator(&line);
            }
        }
        let part = parts.last_mut()?;
        part.lines.append(&mut pending);
        part.lines.push(line);
    }
    (open_brackets == 0 && !is_decorating).then_some(Block { parts, trailer: pending })
}

/// A `[section]` holds the lines below it, although they are not indented.
pub fn depth(line: &Line) -> usize {
    if is_section(line) { 0 } else { line.indent() + 1 }
}

pub fn is_section(line: &Line) -> bool {
    line.text.starts_with('[') && line.code.ends_with(']')
}

fn first_code(below: &[String]) -> Option<Line> {
    let mut read = Vec::new();
    for text in below {
        lines::append(&mut read, &[text]);
        if read.last()?.starts_code() {
            return read.pop();
        }
    }
    None
}

fn continues(line: &Line) -> bool {
    let tokens = words::tokens(&line.code);
    let Some(first) = tokens.first() else { return false };
    // `end = 3` and `default: true,` only use such a word as a name.
    let is_name = tokens.get(1).is_some_and(|next| next == "=") || line.code.ends_with(',');
    words::nesting(first) < 0 || first == "." || CONTINUES.has(first) && !is_name
}

/// Whether the line is a brace that stands by itself below a signature.
pub fn opens_body(line: &Line, above: &Line) -> bool {
    line.code == "{" && line.indent() == above.indent() && !above.code.ends_with([',', ';', '}'])
}

fn is_decorator(line: &Line) -> bool {
    let is_attribute = line.code.strip_prefix('[').is_some_and(|name| name.starts_with(char::is_uppercase));
    if is_attribute && line.code.ends_with(']') && !is_section(line) {
        return true;
    }
    let is_assignment = words::tokens(&line.code).get(2).is_some_and(|token| token == "=");
    line.code.starts_with("#[") || line.code.starts_with('@') && !is_assignment && !line.code.ends_with(['}', ';'])
}
