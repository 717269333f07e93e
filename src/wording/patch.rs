//! Fits patches into one text for the model, so that no file crowds out the others.

use super::text::{self, Size};

/// What is shown of a generated file: enough to see what kind of change it is.
const GLIMPSE: Size = Size { bytes: 1000, lines: 16 };
/// Room for the line that says what was cut.
const NOTICE: Size = Size { bytes: 120, lines: 1 };
/// With less than this for each file, it is better to show the first files properly.
const LEAST: Size = Size { bytes: 600, lines: 12 };

/// A piece of the text: the patch of one file, or words between patches.
pub struct Piece {
    pub text: String,
    pub is_generated: bool,
}

/// The pieces in their order, and whether any was shortened or left out. Small ones stay whole, and the large ones
/// share the rest of `cap` equally.
pub fn fit(pieces: &[Piece], cap: Size) -> (String, bool) {
    let wanted = |piece: &Piece| match piece.is_generated {
        true => Size::of(&shortened(piece, GLIMPSE)),
        false => Size::of(&piece.text),
    };
    let sizes: Vec<_> = pieces.iter().map(wanted).collect();
    let share = Size {
        bytes: equal_share(sizes.iter().map(|size| size.bytes + 1).collect(), cap.bytes).max(LEAST.bytes),
        lines: equal_share(sizes.iter().map(|size| size.lines).collect(), cap.lines).max(LEAST.lines),
    };
    let glimpse = Size { bytes: GLIMPSE.bytes.min(share.bytes), lines: GLIMPSE.lines.min(share.lines) };
    let shown = pieces.iter().map(|piece| shortened(piece, if piece.is_generated { glimpse } else { share }));
    let shown: Vec<_> = shown.collect();
    let is_shortened = shown.iter().zip(pieces).any(|(shown, piece)| *shown != piece.text);
    let all = shown.join("\n");
    let kept = text::head(&all, cap);
    (kept.to_owned(), is_shortened || kept.len() < all.len())
}

/// The largest limit under which the sizes, each cut to it, add up to `room` at most.
fn equal_share(mut sizes: Vec<usize>, mut room: usize) -> usize {
    sizes.sort_unstable();
    for (done, size) in sizes.iter().enumerate() {
        let share = room / (sizes.len() - done);
        if *size > share {
            return share;
        }
        room -= size;
    }
    usize::MAX
}

fn shortened(piece: &Piece, limit: Size) -> String {
    let whole = Size::of(&piece.text);
    if whole.bytes < limit.bytes && whole.lines <= limit.lines {
        return piece.text.clone();
    }
    let start = text::head(&piece.text, Size { bytes: limit.bytes - NOTICE.bytes, lines: limit.lines - NOTICE.lines });
    let start = start.rsplit_once('\n').map_or(start, |(whole_lines, _)| whole_lines);
    let kind = if piece.is_generated { "generated file" } else { "file" };
    format!("{start}\n[{} more lines of this {kind}]", whole.lines - Size::of(start).lines)
}

#[test]
fn a_large_file_leaves_room_for_the_others() {
    let piece = |name: &str, lines: usize, is_generated| Piece { text: vec![name; lines].join("\n"), is_generated };
    let pieces = [piece("data", 9000, false), piece("source", 300, false), piece("lock", 4000, true)];
    let (all, is_cut) = fit(&pieces, text::CAP);
    let count = |name: &str| all.lines().filter(|line| *line == name).count();
    assert!(is_cut && Size::of(&all).lines <= text::CAP.lines);
    assert_eq!((count("source"), count("lock")), (300, 14));
    assert!(count("data") > 1600 && all.ends_with("[3986 more lines of this generated file]"), "{all}");
    assert_eq!(fit(&[piece("a", 2, false), piece("b", 1, true)], text::CAP), ("a\na\nb".into(), false));
}
