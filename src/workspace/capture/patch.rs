//! Reads git's patch into files, hunks and lines.

use crate::protocol::{DiffFile, DiffHunk, DiffLine, LineKind};
use crate::wording::text;

/// With these, the patch follows a record and a count of lines for each file, in which no path is quoted.
pub const FORMAT: [&str; 4] = ["-z", "--raw", "--numstat", "--patch"];
/// A minified file is one line, which nobody reads.
const LONGEST_LINE: usize = 2000;
const ABSENT: &str = "000000";

/// `prefix` is put before each path. Output that was cut short gives the lines that it holds.
pub fn parse(output: &str, prefix: &str) -> Vec<DiffFile> {
    let (records, patch) = output.split_once("\0\0diff --git ").unwrap_or((output, ""));
    let mut files = files_in(records, prefix);
    let (mut header, body) = patch.split_once('\n').unwrap_or_default();
    let (mut at, mut numbers) = (0, None);
    for line in body.split_terminator('\n') {
        if let Some(next) = line.strip_prefix("diff --git ") {
            // A file that became a link is there twice: as deleted, and as new.
            at += usize::from(next != header);
            (header, numbers) = (next, None);
        } else if let Some(file) = files.get_mut(at) {
            add_line(file, line, &mut numbers);
        }
    }
    files
}

fn files_in(records: &str, prefix: &str) -> Vec<DiffFile> {
    let mut fields = records.split('\0').peekable();
    let mut files = Vec::new();
    while let Some(record) = fields.next_if(|field| field.starts_with(':')) {
        let [old_mode, new_mode, _, _, status] = record[1..].split(' ').collect::<Vec<_>>()[..] else { break };
        let mut path = || fields.next().map(|path| format!("{prefix}{path}"));
        let renamed_from = if status.starts_with('R') { path() } else { None };
        let notes = mode_note(old_mode, new_mode).into_iter().collect();
        files.push(DiffFile { path: path().unwrap_or_default(), renamed_from, notes, ..DiffFile::default() });
    }
    for file in &mut files {
        let mut counts = fields.next().unwrap_or_default().split('\t').map(str::parse);
        match (counts.next(), counts.next()) {
            (Some(Ok(added)), Some(Ok(removed))) => (file.added, file.removed) = (added, removed),
            (_, Some(_)) => file.notes.push("binary".into()),
            _ => {}
        }
        if file.renamed_from.is_some() {
            fields.nth(1);
        }
    }
    files
}

fn mode_note(old: &str, new: &str) -> Option<String> {
    let kind = match new {
        "100755" => "executable",
        "120000" => "link",
        "160000" => "submodule",
        _ => "plain file",
    };
    match (old, new) {
        _ if old == new => None,
        (_, ABSENT) => Some("deleted".into()),
        (ABSENT, "100644") => Some("new".into()),
        (ABSENT, _) => Some(format!("new {kind}")),
        _ => Some(format!("now {kind}")),
    }
}

/// `numbers` are those of the next old and new line, inside a hunk.
fn add_line(file: &mut DiffFile, line: &str, numbers: &mut Option<(u64, u64)>) {
    if let Some((ranges, heading)) = line.strip_prefix("@@ -").and_then(|rest| rest.split_once(" @@")) {
        let start = |range: &str| range.split(',').next()?.parse().ok();
        *numbers = ranges.split_once(" +").and_then(|(old, new)| start(old).zip(start(new)));
        return file.hunks.push(DiffHunk { heading: readable(heading.trim()), lines: Vec::new() });
    }
    let (Some((old, new)), Some(hunk)) = (numbers, file.hunks.last_mut()) else { return };
    let (kind, number) = match line.bytes().next() {
        Some(b'-') => (LineKind::Removed, *old),
        Some(b'+') => (LineKind::Added, *new),
        // With diff.suppressBlankEmpty, an empty line lacks its space.
        Some(b' ') | None => (LineKind::Context, *new),
        _ => {
            let last = hunk.lines.last().map(|last| last.kind);
            file.notes.extend((last == Some(LineKind::Added)).then(|| "no final newline".into()));
            return;
        }
    };
    *old += u64::from(kind != LineKind::Added);
    *new += u64::from(kind != LineKind::Removed);
    let code = line.get(1..).unwrap_or_default();
    hunk.lines.push(DiffLine { kind, number, text: readable(code.strip_suffix('\r').unwrap_or(code)) });
}

fn readable(code: &str) -> String {
    text::clip(&text::plain_line(code), LONGEST_LINE)
}
