//! Where two insertions were joined.

use super::{steps, text};
use crate::model::{Join, JoinKind};

/// For one file, beside its name.
pub fn in_file(join: &Join) -> String {
    if join.kind == JoinKind::LockFile {
        return "made anew by the set-up".into();
    }
    let places = join.places.iter().map(|(first, last)| format!("{first}-{last}"));
    format!("joined at lines {}", text::choices(places))
}

/// For a change as a whole.
pub fn describe(joins: &[Join]) -> String {
    let (locks, kept): (Vec<_>, Vec<_>) = joins.iter().partition(|join| join.kind == JoinKind::LockFile);
    let with_lines = |join: &&Join| {
        let places = join.places.iter().map(|(first, last)| format!("{first}-{last}"));
        format!("{}:{}", steps::name(&join.path), places.collect::<Vec<_>>().join(","))
    };
    let mut sentences = Vec::new();
    if !kept.is_empty() {
        sentences.push(format!("Joined with other new lines at {}.", text::choices(kept.iter().map(with_lines))));
    }
    if !locks.is_empty() {
        let names = text::choices(locks.iter().map(|join| steps::name(&join.path)));
        sentences.push(format!("Made anew, after a conflict: {names}."));
    }
    sentences.join(" ")
}
