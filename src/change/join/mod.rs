//! Settles the conflicts of a file in which both sides only insert at the same places, by keeping both.
//!
//! The rule knows no language. It reads indentation, brackets and a few words that many languages share, and whatever
//! it cannot show to be safe stays a conflict. It is a filter and no proof, so a join of code also needs a check.

mod block;
mod code;
mod item;
mod lines;
mod markers;
mod prose;
#[cfg(test)]
mod tests;
mod words;

pub use markers::MARKER_SIZE;

use item::Syntax;
use lines::{Inside, Line};
use markers::{Conflict, Piece};
use std::ops::RangeInclusive;
use std::path::Path;

/// The three texts of a file that conflicts.
pub struct Versions<'a> {
    /// The version that is there already. Its insertions come first.
    pub ours: &'a str,
    pub theirs: &'a str,
    /// Git's merge of the two, in the style `diff3` and with markers of `MARKER_SIZE`.
    pub marked: &'a str,
}

pub struct Joined {
    pub text: String,
    /// The lines of each join in `text`, counted from 1.
    pub places: Vec<RangeInclusive<usize>>,
}

/// Joins every conflict of the file, or none.
pub fn join(path: &Path, versions: &Versions) -> Option<Joined> {
    if markers::has_marker(versions.ours) || markers::has_marker(versions.theirs) {
        return None;
    }
    let syntax = syntax_of(path);
    let mut pieces = markers::pieces(versions.marked)?.into_iter().peekable();
    let mut done: Vec<Line> = Vec::new();
    let mut places: Vec<RangeInclusive<usize>> = Vec::new();
    while let Some(piece) = pieces.next() {
        let conflict = match piece {
            Piece::Agreed(texts) => {
                lines::append(&mut done, &texts);
                continue;
            }
            Piece::Conflict(conflict) => conflict,
        };
        let mut nothing = Vec::new();
        let below = match pieces.peek_mut() {
            Some(Piece::Agreed(texts)) => texts,
            _ => &mut nothing,
        };
        let settled = places.last().map_or(0, |place| *place.end());
        let texts = match syntax {
            None => join_prose(conflict, &mut done, below)?,
            Some(syntax) => join_code(conflict, &mut done, settled, below, syntax)?,
        };
        places.push(done.len() + 1..=done.len() + texts.len());
        lines::append(&mut done, &texts);
    }
    if places.is_empty() || (syntax.is_some() && code::defines_twice(&done, versions.ours, versions.theirs)) {
        return None;
    }
    let text = done.into_iter().map(|line| line.text).collect();
    Some(Joined { text, places })
}

/// Takes lines out of prose again, where the only conflict is that the lines beside them have changed since.
/// `theirs` is the side without them.
pub fn take_out(path: &Path, versions: &Versions) -> Option<String> {
    if !is_prose(path) || markers::has_marker(versions.ours) || markers::has_marker(versions.theirs) {
        return None;
    }
    let kept = |piece| match piece {
        Piece::Agreed(texts) => Some(texts.concat()),
        Piece::Conflict(conflict) => conflict.ours_without_removed().map(|texts| texts.concat()),
    };
    markers::pieces(versions.marked)?.into_iter().map(kept).collect()
}

/// Whether the file is only read by people, so that a join in it needs no check.
pub fn is_prose(path: &Path) -> bool {
    syntax_of(path).is_none()
}

/// Prose has no syntax.
fn syntax_of(path: &Path) -> Option<Syntax> {
    const DOCUMENTS: [&str; 7] = ["changelog", "changes", "history", "news", "readme", "authors", "contributors"];
    let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    match extension.as_str() {
        "md" | "markdown" | "rst" | "adoc" => None,
        "" | "txt" if DOCUMENTS.contains(&stem.as_str()) => None,
        "" if stem.starts_with('.') && stem.ends_with("ignore") => Some(Syntax::List),
        "txt" | "in" if stem.contains("requirements") => Some(Syntax::List),
        "mod" if stem == "go" => Some(Syntax::List),
        _ => Some(Syntax::Code),
    }
}

fn join_prose(mut conflict: Conflict, above: &mut Vec<Line>, below: &[String]) -> Option<Vec<String>> {
    let kept = conflict.take_common_start()?;
    lines::append(above, &kept);
    prose::join(&conflict.ours, &conflict.theirs, above, below)
}

/// The first `settled` lines of `above` end with an earlier join, and stay as they are.
fn join_code(
    mut conflict: Conflict,
    above: &mut Vec<Line>,
    settled: usize,
    below: &mut Vec<String>,
    syntax: Syntax,
) -> Option<Vec<String>> {
    conflict.widen_over_comma(below);
    if let Some(around) = conflict.around_base() {
        // The order is given, but the two could still define one name.
        code::join(&around.before, &around.after, above, below, syntax)?;
        return Some([around.before, around.base, around.after].concat());
    }
    let kept = conflict.take_common_start()?;
    lines::append(above, &kept);
    if lines::inside_after(above) == Inside::Documentation {
        let stays_inside = |texts| lines::read(above, texts).iter().all(|line| line.end == Inside::Documentation);
        if stays_inside(&conflict.ours) && stays_inside(&conflict.theirs) {
            return prose::join(&conflict.ours, &conflict.theirs, above, below);
        }
    }
    // Git puts an insertion as far down as it can, so one may start in the middle of a function. Moving both up over
    // lines that they end with changes neither side's file.
    while !code::are_whole(&conflict.ours, &conflict.theirs, above, below) {
        if above.len() <= settled {
            return None;
        }
        let line = above.pop()?.text;
        conflict.move_up_over(&line)?;
        below.insert(0, line);
    }
    code::join(&conflict.ours, &conflict.theirs, above, below, syntax)
}
