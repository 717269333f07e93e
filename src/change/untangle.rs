//! Tells the user's edits of an applied change from their other work in the same file.

use std::ops::Range;

/// Lines of one version of a file, counted from 0, and those that take their place in another.
#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// The file as the apply left it, with those of the user's `edits` that lie within the lines that the `change` wrote.
/// `change` leads to `applied`, and `edits` lead from there to `now`. None if an edit may belong to either.
pub fn with_own_edits(applied: &[u8], now: &[u8], change: &[Edit], edits: &[Edit]) -> Option<Vec<u8>> {
    let applied = lines(applied);
    let now = lines(now);
    let mut result = Vec::new();
    let mut copied_up_to = 0;
    for edit in edits {
        if change.iter().any(|written| lies_within(&edit.old, &written.new)) {
            result.extend(applied.get(copied_up_to..edit.old.start)?.concat());
            result.extend(now.get(edit.new.clone())?.concat());
            copied_up_to = edit.old.end;
        } else if change.iter().any(|written| touches(&edit.old, &written.new)) {
            return None;
        }
    }
    result.extend(applied.get(copied_up_to..)?.concat());
    Some(result)
}

fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|&byte| byte == b'\n').collect()
}

/// An insertion lies within only if lines of the change are on both sides of it.
fn lies_within(edited: &Range<usize>, written: &Range<usize>) -> bool {
    match edited.is_empty() {
        true => written.start < edited.start && edited.start < written.end,
        false => written.start <= edited.start && edited.end <= written.end,
    }
}

/// An insertion at the edge of the change may continue it. An edit of the line beside it does not.
fn touches(edited: &Range<usize>, written: &Range<usize>) -> bool {
    match edited.is_empty() {
        true => written.start <= edited.start && edited.start <= written.end,
        false => edited.start < written.end && written.start < edited.end,
    }
}

#[test]
fn an_edit_belongs_to_the_change_or_to_the_user_or_is_refused() {
    let change = [Edit { old: 1..1, new: 1..3 }];
    let cases = [
        ("a\nY\nb\n", 1..2, 1..1, Some("a\nY\nb\n")),
        ("a\nX\nZ\nb\n", 2..3, 2..3, Some("a\nX\nZ\nb\n")),
        ("a\nX\nZ\nY\nb\n", 2..2, 2..3, Some("a\nX\nZ\nY\nb\n")),
        ("a\nX\nY\nmine\n", 3..4, 3..4, Some("a\nX\nY\nb\n")),
        ("mine\na\nX\nY\nb\n", 0..0, 0..1, Some("a\nX\nY\nb\n")),
        ("a\nX\nY\nwhose\nb\n", 3..3, 3..4, None),
        ("a\nX\nboth\n", 2..4, 2..3, None),
    ];
    for (now, old, new, expected) in cases {
        let result = with_own_edits(b"a\nX\nY\nb\n", now.as_bytes(), &change, &[Edit { old, new }]);
        assert_eq!(result.as_deref(), expected.map(str::as_bytes), "{now}");
    }
}
