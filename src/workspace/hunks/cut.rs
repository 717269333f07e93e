//! Takes some changed lines out of a file's bytes, and puts them back. Nothing here does IO.

use crate::protocol::{DiffLine, LineKind};
use serde::{Deserialize, Serialize};
use std::ops::Range;

const CONTEXT_LINES: usize = 2;

/// One edit that takes back a part of a change, with what is needed to reverse it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cut {
    /// How many lines lay above it.
    pub at: usize,
    /// The lines that the agent had added.
    pub taken: Vec<Vec<u8>>,
    /// The lines that the agent had removed.
    pub restored: Vec<Vec<u8>>,
    above: Vec<Vec<u8>>,
    below: Vec<Vec<u8>>,
}

fn lines_of(content: &[u8]) -> Vec<Vec<u8>> {
    content.split_inclusive(|byte| *byte == b'\n').map(<[u8]>::to_vec).collect()
}

fn without_end(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}

/// The changed lines around the one at `index`, up to the next unchanged line on each side.
pub fn hunk_around(lines: &[DiffLine], index: usize) -> Range<usize> {
    let is_unchanged = |line: &DiffLine| line.kind == LineKind::Context;
    let start = lines[..index].iter().rposition(is_unchanged).map_or(0, |at| at + 1);
    let end = lines[index..].iter().position(is_unchanged).map_or(lines.len(), |at| index + at);
    start..end
}

/// A file as git has it before and after the change, and as it is on disk.
pub struct Versions<'a> {
    pub old: &'a [u8],
    pub new: &'a [u8],
    pub on_disk: &'a [u8],
}

impl Cut {
    /// Takes back the `chosen` ones of `lines`, which are neighbours in the file's diff. Also returns the new content.
    /// None if the disk has other lines than git, as it has under a filter.
    pub fn make(versions: &Versions, lines: &[DiffLine], chosen: Range<usize>) -> Option<(Cut, Vec<u8>)> {
        let old = lines_of(versions.old);
        let new = lines_of(versions.new);
        let mut file = lines_of(versions.on_disk);
        if !file.iter().map(|line| without_end(line)).eq(new.iter().map(|line| without_end(line))) {
            return None;
        }
        let is_in_file = |line: &&DiffLine| line.kind != LineKind::Removed;
        let after_previous = lines[..chosen.start].iter().rfind(is_in_file).map(|line| line.number);
        let before_next = lines[chosen.start..].iter().find(is_in_file).map(|line| line.number - 1);
        let at = after_previous.or(before_next).unwrap_or(0) as usize;
        let end = at + lines[chosen.clone()].iter().filter(is_in_file).count();

        // Git stores LF where it checks out CRLF.
        let is_converted = versions.on_disk != versions.new;
        let line_end: &[u8] = if is_converted { b"\r\n" } else { b"\n" };
        let mut restored = Vec::new();
        for line in lines[chosen].iter().filter(|line| line.kind == LineKind::Removed) {
            let line = old.get(line.number as usize - 1)?;
            let has_end = line.ends_with(b"\n");
            let needs_end = if has_end { is_converted } else { end < file.len() };
            restored.push(if needs_end { [without_end(line), line_end].concat() } else { line.clone() });
        }
        let above = file.get(at.saturating_sub(CONTEXT_LINES)..at)?.to_vec();
        let below = file.get(end..)?.iter().take(CONTEXT_LINES).cloned().collect();
        let taken = file.splice(at..end, restored.clone()).collect();
        Some((Cut { at, taken, restored, above, below }, file.concat()))
    }

    /// The content with the agent's lines in it again. None if the lines around them have changed.
    pub fn reverse(&self, on_disk: &[u8]) -> Option<Vec<u8>> {
        let mut file = lines_of(on_disk);
        let expected = [&self.above[..], &self.restored, &self.below].concat();
        let fits = |start: &usize| {
            let is_at_top = *start == 0 || self.above.len() == CONTEXT_LINES;
            let is_at_end = start + expected.len() == file.len() || self.below.len() == CONTEXT_LINES;
            is_at_top && is_at_end && file[*start..].starts_with(&expected)
        };
        let places = (0..=file.len()).filter(fits).map(|start| start + self.above.len());
        let at = places.min_by_key(|at| at.abs_diff(self.at))?;
        file.splice(at..at + self.restored.len(), self.taken.clone());
        Some(file.concat())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use LineKind::{Added, Context, Removed};
    use proptest::prelude::*;

    /// A diff with these kinds of line, each with a text of its own.
    fn diff_of(kinds: &[LineKind]) -> Vec<DiffLine> {
        let number = |at: usize| {
            let absent = if kinds[at] == Removed { Added } else { Removed };
            kinds[..=at].iter().filter(|kind| **kind != absent).count() as u64
        };
        (0..kinds.len())
            .map(|at| DiffLine { kind: kinds[at], number: number(at), text: format!("line {at}") })
            .collect()
    }

    fn content(lines: &[DiffLine], end: &str, holds: impl Fn(usize, LineKind) -> bool) -> Vec<u8> {
        let held = lines.iter().enumerate().filter(|(at, line)| holds(*at, line.kind));
        held.flat_map(|(_, line)| format!("{}{end}", line.text).into_bytes()).collect()
    }

    proptest! {
        #![proptest_config(crate::wording::text::seeded(500))]

        #[test]
        fn a_cut_takes_back_just_its_lines_and_can_be_reversed(
            kinds in prop::collection::vec(prop::sample::select(vec![Context, Added, Removed]), 1..12),
            index: prop::sample::Index,
            is_whole_hunk: bool,
            is_crlf: bool,
        ) {
            let lines = diff_of(&kinds);
            let index = index.index(lines.len());
            prop_assume!(kinds[index] != Context && kinds.iter().any(|kind| *kind != Removed));
            let chosen = if is_whole_hunk { hunk_around(&lines, index) } else { index..index + 1 };
            let end = if is_crlf { "\r\n" } else { "\n" };
            let old = content(&lines, "\n", |_, kind| kind != Added);
            let new = content(&lines, "\n", |_, kind| kind != Removed);
            let on_disk = content(&lines, end, |_, kind| kind != Removed);
            let versions = Versions { old: &old, new: &new, on_disk: &on_disk };
            let (cut, edited) = Cut::make(&versions, &lines, chosen.clone()).unwrap();
            let wanted = content(&lines, end, |at, kind| kind != if chosen.contains(&at) { Added } else { Removed });
            prop_assert_eq!(&edited, &wanted);
            prop_assert_eq!(cut.reverse(&edited), Some(on_disk));
        }
    }

    #[test]
    fn lines_go_back_after_edits_elsewhere_but_not_between_other_neighbours() {
        let lines = diff_of(&[Context, Context, Added, Context, Context]);
        let new = b"a\nb\nDEBUG\nc\nd\n";
        let (cut, _) = Cut::make(&Versions { old: b"a\nb\nc\nd\n", new, on_disk: new }, &lines, 2..3).unwrap();
        assert_eq!(cut.reverse(b"top\na\nb\nc\nd\n").unwrap(), b"top\na\nb\nDEBUG\nc\nd\n");
        assert_eq!(cut.reverse(b"a\nb\nother\nd\n"), None);
        assert_eq!(Cut::make(&Versions { old: b"", new, on_disk: b"encrypted" }, &lines, 2..3), None);
    }

    #[test]
    fn a_last_line_without_an_end_is_not_glued_to_the_next() {
        let lines = diff_of(&[Removed, Added]);
        let versions = Versions { old: b"old", new: b"new", on_disk: b"new" };
        assert_eq!(Cut::make(&versions, &lines, 0..1).unwrap().1, b"old\nnew");
        assert_eq!(Cut::make(&versions, &lines, 0..2).unwrap().1, b"old");
    }
}
