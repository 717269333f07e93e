//! Reads git's conflict markers, and brings a conflict into the form of two insertions.

use super::lines;

/// Longer than any line of `=` under a heading.
pub const MARKER_SIZE: usize = 137;

/// Each text is one line, with its line break.
pub enum Piece {
    Agreed(Vec<String>),
    Conflict(Conflict),
}

pub struct Conflict {
    pub ours: Vec<String>,
    base: Vec<String>,
    pub theirs: Vec<String>,
}

/// One side inserts above the last entry of a list, and the other below it.
pub struct AroundBase {
    pub before: Vec<String>,
    pub base: Vec<String>,
    pub after: Vec<String>,
}

pub fn has_marker(text: &str) -> bool {
    text.lines().any(|line| "<|=>".chars().any(|sign| is_marker(line, sign)))
}

fn is_marker(line: &str, sign: char) -> bool {
    line.chars().take_while(|&found| found == sign).count() == MARKER_SIZE
}

pub fn pieces(marked: &str) -> Option<Vec<Piece>> {
    let mut rest = marked.split_inclusive('\n');
    let mut pieces = Vec::new();
    loop {
        let mut agreed = Vec::new();
        let has_conflict = read_until(&mut rest, '<', &mut agreed);
        pieces.push(Piece::Agreed(agreed));
        if !has_conflict {
            return Some(pieces);
        }
        let mut conflict = Conflict { ours: Vec::new(), base: Vec::new(), theirs: Vec::new() };
        let is_complete = read_until(&mut rest, '|', &mut conflict.ours)
            && read_until(&mut rest, '=', &mut conflict.base)
            && read_until(&mut rest, '>', &mut conflict.theirs);
        if !is_complete {
            return None;
        }
        pieces.push(Piece::Conflict(conflict));
    }
}

/// Returns whether the marker came.
fn read_until<'a>(rest: &mut impl Iterator<Item = &'a str>, sign: char, into: &mut Vec<String>) -> bool {
    for line in rest {
        if is_marker(line, sign) {
            return true;
        }
        into.push(line.to_owned());
    }
    false
}

impl Conflict {
    /// When both sides append to a list whose last entry ends in `}`, git sees two insertions that start with `},`.
    /// This makes that line the base, so that each side has whole entries after it.
    pub fn widen_over_comma(&mut self, below: &mut Vec<String>) {
        let Some(next) = below.first().filter(|next| !next.trim().is_empty()) else { return };
        let with_comma = Some(lines::with_comma(next));
        if self.base.is_empty()
            && self.ours.first() == with_comma.as_ref()
            && self.theirs.first() == with_comma.as_ref()
        {
            let line = below.remove(0);
            self.ours.push(line.clone());
            self.theirs.push(line.clone());
            self.base.push(line);
        }
    }

    pub fn around_base(&self) -> Option<AroundBase> {
        let base = self.base_with_comma()?;
        if self.ours.starts_with(&base) && self.theirs.starts_with(&base) {
            return None;
        }
        let split = |upper: &[String], lower: &[String]| {
            let before = upper.strip_suffix(&self.base[..])?.to_vec();
            let after = lower.strip_prefix(&base[..])?.to_vec();
            Some(AroundBase { before, base: base.clone(), after })
        };
        split(&self.ours, &self.theirs).or_else(|| split(&self.theirs, &self.ours))
    }

    /// Takes the base off both sides and returns it, if each has kept it and at most added a comma. What is left are
    /// two insertions.
    pub fn take_common_start(&mut self) -> Option<Vec<String>> {
        let is_common = |start: &Vec<String>| self.ours.starts_with(start) && self.theirs.starts_with(start);
        let start = [Some(self.base.clone()), self.base_with_comma()].into_iter().flatten().find(is_common)?;
        self.ours.drain(..start.len());
        self.theirs.drain(..start.len());
        self.base.clear();
        Some(start)
    }

    /// Moves both insertions above `line`, which they follow now. That takes both to end with the same line.
    pub fn move_up_over(&mut self, line: &str) -> Option<()> {
        for side in [&mut self.ours, &mut self.theirs] {
            side.last().filter(|last| *last == line)?;
            side.rotate_right(1);
        }
        Some(())
    }

    /// Ours without the lines that theirs has removed, if theirs has done no more, and ours has them just once.
    pub fn ours_without_removed(mut self) -> Option<Vec<String>> {
        let kept_above = self.base.iter().zip(&self.theirs).take_while(|(base, theirs)| base == theirs).count();
        let removed = self.base[kept_above..].strip_suffix(&self.theirs[kept_above..])?;
        if removed.is_empty() {
            return None;
        }
        let starts = Vec::from_iter((0..self.ours.len()).filter(|&at| self.ours[at..].starts_with(removed)));
        let [start] = starts[..] else { return None };
        self.ours.drain(start..start + removed.len());
        Some(self.ours)
    }

    fn base_with_comma(&self) -> Option<Vec<String>> {
        let (last, others) = self.base.split_last()?;
        Some([others, &[lines::with_comma(last)]].concat())
    }
}
