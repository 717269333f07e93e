//! Joins two insertions of code, if their order cannot matter.

use super::block::{self, Block, Part};
use super::item::{self, Item, Kind, Syntax};
use super::lines::{self, Line};
use super::words;
use std::cmp::Reverse;
use std::collections::HashMap;

struct Statement {
    part: Part,
    item: Item,
}

impl Statement {
    fn head(&self) -> &Line {
        &self.part.lines[self.part.head]
    }

    /// The text, apart from blank lines and the comma that depends on what follows.
    fn content(&self) -> String {
        let filled = self.part.lines.iter().filter(|line| !line.is_blank());
        let text: String = filled.map(|line| line.text.as_str()).collect();
        text.trim_end().trim_end_matches(',').to_owned()
    }
}

pub fn are_whole(ours: &[String], theirs: &[String], above: &[Line], below: &[String]) -> bool {
    Block::read(ours, above, below).is_some() && Block::read(theirs, above, below).is_some()
}

pub fn join(
    ours: &[String],
    theirs: &[String],
    above: &[Line],
    below: &[String],
    syntax: Syntax,
) -> Option<Vec<String>> {
    let mut first = Block::read(ours, above, below)?;
    let mut second = Block::read(theirs, above, below)?;
    let mut all = statements(std::mem::take(&mut first.parts), above, syntax)?;
    let later = statements(std::mem::take(&mut second.parts), above, syntax)?;
    let mut added = Vec::new();
    for statement in later {
        let mut beside = all.iter().filter(|own| own.part.depth == statement.part.depth);
        if beside.clone().any(|own| own.content() == statement.content()) {
            // Both need the same import or helper. But a second argument or increment is not the first one again.
            let is_needed_once = matches!(statement.item.kind, Kind::Import | Kind::Definition);
            is_needed_once.then_some(())?;
        } else {
            beside.all(|own| own.item.is_independent_of(&statement.item)).then_some(())?;
            added.push(statement);
        }
    }
    let own_count = all.len();
    let are_sorted_imports = are_sorted_imports(&all) && are_sorted_imports(&added);
    all.append(&mut added);

    let is_one_level = all.windows(2).all(|pair| pair[0].part.depth == pair[1].part.depth);
    let is_remark = first.trailer.iter().any(|line| !line.is_blank());
    if is_one_level && are_sorted_imports {
        all.sort_by_key(import_key);
    } else if !is_one_level {
        // What continues the function above must come before a new function of the other side.
        all.sort_by_key(|statement| Reverse(statement.part.depth));
    } else if !is_remark && let Some(next) = all.get_mut(own_count) {
        next.part.head += first.trailer.len();
        next.part.lines.splice(..0, first.trailer.drain(..));
    }
    add_commas(&mut all, above)?;
    let remarks = if is_remark { first.trailer } else { Vec::new() };
    let joined = all.into_iter().flat_map(|statement| statement.part.lines).chain(remarks).chain(second.trailer);
    Some(joined.map(|line| line.text).collect())
}

fn statements(parts: Vec<Part>, above: &[Line], syntax: Syntax) -> Option<Vec<Statement>> {
    let read = |part: Part| {
        let item = Item::read(&part, parent(above, part.depth), syntax)?;
        Some(Statement { part, item })
    };
    parts.into_iter().map(read).collect()
}

fn parent(above: &[Line], depth: usize) -> Option<&Line> {
    above.iter().rev().find(|line| line.starts_code() && block::depth(line) < depth)
}

/// Formatters and linters want imports in order, so an order that both sides have is kept.
fn are_sorted_imports(statements: &[Statement]) -> bool {
    let is_plain_import = |statement: &Statement| statement.item.kind == Kind::Import && statement.part.head == 0;
    statements.iter().all(is_plain_import) && statements.is_sorted_by_key(import_key)
}

fn import_key(statement: &Statement) -> (bool, String) {
    let text = statement.content().trim().to_lowercase();
    let module = text.split(['"', '\'']).nth(1).unwrap_or(&text);
    // Python's `import a` lines come before its `from a import b` lines.
    (text.starts_with("from "), module.to_owned())
}

/// The entry that ended one side's list may now have another after it.
fn add_commas(all: &mut [Statement], above: &[Line]) -> Option<()> {
    let previous = above.iter().rev().find(|line| !line.code.is_empty());
    let ends_in = |signs: &[char]| previous.is_some_and(|line| line.code.ends_with(signs));
    let Some((_, others)) = all.split_last_mut() else { return Some(()) };
    for statement in others {
        let is_first_key = ends_in(&['{']) && statement.head().code.starts_with('"');
        let last = statement.part.lines.iter_mut().rfind(|line| !line.code.is_empty())?;
        if (ends_in(&[',', '[']) || is_first_key) && !last.code.ends_with([',', ';']) {
            // A comma at the end of the line would land in a comment.
            let has_remark = ["#", "//", "/*"].iter().any(|sign| last.text.contains(&format!(" {sign}")));
            (!has_remark).then_some(())?;
            last.text = lines::with_comma(&last.text);
        }
    }
    Some(())
}

/// Whether the joined file has a definition more often than either side. The two may be far from any conflict.
pub fn defines_twice(joined: &[Line], ours: &str, theirs: &str) -> bool {
    let in_text = |text: &str| definitions(&lines::read(&[], &text.lines().collect::<Vec<_>>()));
    let sides = [in_text(ours), in_text(theirs)];
    let most_before = |name: &Vec<String>| sides.iter().filter_map(|side| side.get(name)).max().copied().unwrap_or(1);
    definitions(joined).iter().any(|(name, &count)| count > most_before(name))
}

/// How often each name is defined. A name comes with those of the lines that it is nested in.
fn definitions(lines: &[Line]) -> HashMap<Vec<String>, usize> {
    let mut counts = HashMap::new();
    let mut scopes: Vec<(usize, String)> = Vec::new();
    let mut lines = lines.iter().filter(|line| line.starts_code()).peekable();
    while let Some(line) = lines.next() {
        // The `) {` that ends a long signature is still part of it, and so is a brace below it.
        if line.code.starts_with([')', ']', '}']) {
            continue;
        }
        let mut head = words::tokens(&line.code);
        head.extend(lines.next_if(|next| block::opens_body(next, line)).map(|brace| brace.code.clone()));
        scopes.retain(|(indent, _)| *indent < line.indent());
        let name = item::defined_name(&head);
        let is_definition = name.is_some();
        scopes.push((line.indent(), name.unwrap_or_else(|| line.code.clone())));
        if is_definition {
            *counts.entry(scopes.iter().map(|(_, name)| name.clone()).collect()).or_default() += 1;
        }
    }
    counts
}
