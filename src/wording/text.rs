//! Making foreign text safe to show, and cutting it to size.

use crate::model::{CommitId, Pair};
use std::path::Path;

const LISTED_FILES: usize = 20;
/// The most that one text for the model may hold.
pub const CAP: Size = Size { bytes: 50 * 1024, lines: 2000 };

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Size {
    pub bytes: usize,
    pub lines: usize,
}

impl Size {
    pub fn of(text: &str) -> Size {
        Size { bytes: text.len(), lines: text.matches('\n').count() + 1 }
    }
}

/// The longest start of `text` within `size` that ends on a character boundary.
pub fn head(text: &str, size: Size) -> &str {
    let text = &text[..text.floor_char_boundary(size.bytes)];
    match size.lines.checked_sub(1) {
        Some(breaks) => text.match_indices('\n').nth(breaks).map_or(text, |(at, _)| &text[..at]),
        None => "",
    }
}

/// The longest end of `text` within `bytes`.
pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// Text that a terminal shows as it is: every line break becomes `\n`, and control characters become their
/// visible symbols, so that nothing of an answer is hidden or obeyed.
pub fn plain(text: &str) -> String {
    let visible = |character: char| match character {
        '\n' | '\t' => character,
        '\r' | '\u{85}' | '\u{2028}' | '\u{2029}' => '\n',
        '\0'..='\u{1f}' => char::from_u32(0x2400 + character as u32).unwrap_or(char::REPLACEMENT_CHARACTER),
        _ if character.is_control() => char::REPLACEMENT_CHARACTER,
        _ => character,
    };
    text.replace("\r\n", "\n").chars().map(visible).collect()
}

/// As `plain`, where a line break must not pass for one of the surrounding text's.
pub fn plain_line(text: &str) -> String {
    plain(text).replace('\n', "\u{240a}")
}

/// Plain text of at most `bytes`, plus an ellipsis where it was cut.
pub fn clip(text: &str, bytes: usize) -> String {
    let start = plain(&text[..text.floor_char_boundary(bytes)]);
    let kept = &start[..start.floor_char_boundary(bytes)];
    if text.len() > bytes || kept.len() < start.len() { format!("{kept}…") } else { start }
}

/// As `clip`, on one line.
pub fn one_line(text: &str, bytes: usize) -> String {
    let words: Vec<_> = text.split_whitespace().take(bytes).collect();
    clip(&words.join(" "), bytes)
}

/// A list for an error message, cut where it would drown the message.
pub fn choices<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.as_ref().to_owned()).collect();
    if items.is_empty() { "none".into() } else { clip(&items.join(", "), 2000) }
}

pub fn file_list(files: &[impl AsRef<Path>], base: &Path) -> String {
    let relative = |file: &Path| file.strip_prefix(base).unwrap_or(file).display().to_string();
    let mut names: Vec<_> = files.iter().take(LISTED_FILES).map(|file| relative(file.as_ref())).collect();
    names.extend((files.len() > LISTED_FILES).then(|| format!("and {} more", files.len() - LISTED_FILES)));
    names.join(", ")
}

/// A command line that a person can paste into a shell.
pub fn shell_line<T: AsRef<str>>(words: impl IntoIterator<Item = T>) -> String {
    let quote = |word: T| shlex::try_quote(&word.as_ref().replace('\0', "")).unwrap_or_default().into_owned();
    words.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}

/// Offshoot's git store, as a shell finds it from any folder of any checkout of the repository.
const STORE: &str = "\"$(git rev-parse --git-common-dir)/offshoot-store\"";

/// The command that shows a difference whose commits only the store has.
pub fn stored_diff(Pair { base, tip }: &Pair) -> String {
    format!("git --git-dir={STORE} diff {base:.12} {tip:.12}")
}

/// Fetches a commit that only the store has, and runs a git command on it.
pub fn after_fetch(commit: &CommitId, command: &str) -> String {
    format!("git fetch -q {STORE} {commit} && git {command} {commit:.12}")
}

#[cfg(test)]
pub fn fuzz<S: proptest::strategy::Strategy>(inputs: S, check: impl Fn(S::Value)) {
    let seconds = std::env::var("FUZZ_SECONDS").map_or(180, |seconds| seconds.parse().unwrap());
    let (began, mut cases) = (std::time::Instant::now(), 0);
    while began.elapsed().as_secs() < seconds {
        let config = proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Random,
            max_shrink_time: 10_000,
            ..seeded(20)
        };
        let checked = |input| {
            check(input);
            Ok(())
        };
        proptest::test_runner::TestRunner::new(config).run(&inputs, checked).unwrap();
        cases += 20;
    }
    println!("{cases} cases");
}

#[cfg(test)]
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(seeded(500))]

        #[test]
        fn the_head_is_the_longest_start_that_fits(text in "[aé語😀\n]{0,60}", bytes in 0..90usize, lines in 1..9usize) {
            let kept = head(&text, Size { bytes, lines });
            let fits = |text: &str| text.len() <= bytes && Size::of(text).lines <= lines;
            prop_assert!(text.starts_with(kept) && fits(kept));
            if let Some(next) = text[kept.len()..].chars().next() {
                prop_assert!(!fits(&text[..kept.len() + next.len_utf8()]));
            }
        }

        #[test]
        fn plain_text_has_no_control_characters(text in "[\\x00-\\xa0\u{2028}]{0,40}") {
            let is_safe = |c: char| matches!(c, '\n' | '\t') || !(c.is_control() || c == '\u{2028}');
            prop_assert!(plain(&text).chars().all(is_safe));
        }
    }
}
