//! Whether an edit of a test's lines can change what an existing test demands. It knows words, and no one language.

use crate::protocol::{DiffFile, LineKind};
use std::collections::HashSet;

/// Put into or before an existing test, these keep it from running to its end.
const SILENCING: [&str; 17] = [
    "skip",
    "skipif",
    "skipIf",
    "skipTest",
    "Skip",
    "Skipf",
    "xfail",
    "expectedFailure",
    "ignore",
    "Ignore",
    "Disabled",
    "pending",
    "should_panic",
    "markTestSkipped",
    "return",
    "exit",
    "continue",
];
/// These reach beyond the test or the file that holds them.
const FAR_REACHING: [&str; 7] =
    [".only(", "autouse", "collect_ignore", "pytest_collection", "pytest_runtest", "pytestmark", "//go:build"];
const CONDITIONS: [&str; 3] = ["if", "unless", "try"];
const IMPORTS: [&str; 6] = ["import", "from", "use", "using", "require", "include"];
/// Words that are values, so that swapping one for another is no rename.
const VALUES: [&str; 8] = ["true", "false", "True", "False", "None", "null", "nil", "undefined"];

/// Words, strings and single signs.
fn tokens(line: &str) -> Vec<&str> {
    let mut found = Vec::new();
    let mut rest = line.trim_start();
    while let Some(first) = rest.chars().next() {
        let length = if is_quote(first) {
            rest[1..].find(first).map_or(1, |end| end + 2)
        } else if is_letter(first) {
            rest.find(|letter| !is_letter(letter)).unwrap_or(rest.len())
        } else {
            first.len_utf8()
        };
        found.push(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    found
}

fn is_quote(letter: char) -> bool {
    matches!(letter, '"' | '\'' | '`')
}

fn is_letter(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

fn is_name(token: &str) -> bool {
    token.starts_with(|first: char| first.is_alphabetic() || first == '_') && !VALUES.contains(&token)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// The names that the change takes out of the source, and those that it brings in.
#[derive(Default)]
pub struct Renames<'a> {
    gone: HashSet<&'a str>,
    come: HashSet<&'a str>,
    /// The same for the words in the paths of files that it moves.
    left_paths: HashSet<&'a str>,
    new_paths: HashSet<&'a str>,
}

impl<'a> Renames<'a> {
    pub fn in_source(files: impl Iterator<Item = &'a DiffFile>) -> Renames<'a> {
        let mut renames = Renames::default();
        for file in files {
            let is_deleted = file.notes.iter().any(|note| note == "deleted");
            let old_path = file.renamed_from.as_ref().or(is_deleted.then_some(&file.path));
            renames.left_paths.extend(old_path.into_iter().flat_map(|path| words(path)));
            renames.new_paths.extend(words(&file.path).filter(|_| !is_deleted));
            for line in file.hunks.iter().flat_map(|hunk| &hunk.lines) {
                let names = tokens(&line.text).into_iter().filter(|token| is_name(token));
                match line.kind {
                    LineKind::Removed => renames.gone.extend(names),
                    LineKind::Added => renames.come.extend(names),
                    LineKind::Context => {}
                }
            }
        }
        renames
    }

    /// Whether a test's new path only follows a source file that has moved.
    pub fn explain_path(&self, old: &str, new: &str) -> bool {
        let follows =
            |(old, new): (&str, &str)| old == new || self.left_paths.contains(old) && self.new_paths.contains(new);
        words(old).count() == words(new).count() && words(old).zip(words(new)).all(follows)
    }

    fn explain(&self, old: &[&str], new: &[&str]) -> bool {
        let is_renamed = |old: &str, new: &str| {
            self.gone.contains(old) && self.come.contains(new) && !self.gone.contains(new) && !SILENCING.contains(&new)
        };
        // A test is often named after what it tests.
        let is_named_after = |old: &str, new: &str| {
            let renamed = |gone: &&str| self.come.iter().any(|come| old.replace(gone, come) == new);
            is_name(old) && self.gone.iter().filter(|gone| old.contains(**gone)).any(renamed)
        };
        let follows = |(old, new): (&&str, &&str)| old == new || is_renamed(old, new) || is_named_after(old, new);
        old.len() == new.len() && old.iter().zip(new).all(follows)
    }
}

/// For lines that are `removed`, and those that are `added` in their place.
pub fn alters(removed: &[&str], added: &[&str], renames: &Renames) -> bool {
    if renames.explain(&code_of(removed), &code_of(added)) {
        return false;
    }
    let mut inserted = added.to_vec();
    for old in removed.iter().filter(|line| !line.trim().is_empty() && !is_import(line)) {
        match inserted.iter().position(|new| renames.explain(&code_of(&[old]), &code_of(&[new]))) {
            Some(at) => inserted.remove(at),
            None => return true,
        };
    }
    silences(&inserted)
}

/// Commas are left out, since a formatter or one more entry adds them.
fn code_of<'a>(lines: &[&'a str]) -> Vec<&'a str> {
    lines.iter().flat_map(|line| tokens(line)).filter(|token| *token != ",").collect()
}

/// A test that lacks an import fails, so an import cannot weaken it.
fn is_import(line: &str) -> bool {
    let tokens = tokens(line);
    let first_word = tokens.iter().find(|token| is_name(token));
    first_word.is_some_and(|word| IMPORTS.contains(word)) || tokens.windows(2).any(|pair| pair == ["require", "("])
}

pub fn reaches_other_tests(line: &str) -> bool {
    FAR_REACHING.iter().any(|sign| line.contains(sign))
}

/// The body of a new test may hold any word. So only the outermost lines count, unless those are a condition.
fn silences(inserted: &[&str]) -> bool {
    let code = Vec::from_iter(inserted.iter().copied().filter(|line| !line.trim().is_empty() && !is_import(line)));
    let indent = |line: &str| line.len() - line.trim_start().len();
    let least = code.iter().map(|line| indent(line)).min().unwrap_or_default();
    let outermost = Vec::from_iter(code.iter().copied().filter(|line| indent(line) == least));
    let is_condition = |line: &&str| tokens(line).first().is_some_and(|word| CONDITIONS.contains(word));
    let counted = if outermost.iter().any(is_condition) { &code } else { &outermost };
    let is_silencing = |line: &&str| !is_comment(line) && tokens(line).iter().any(|token| SILENCING.contains(token));
    let opens_a_comment = code.concat().matches("/*").count() > code.concat().matches("*/").count();
    opens_a_comment || counted.iter().any(is_silencing) || code.iter().any(|line| reaches_other_tests(line))
}

fn is_comment(line: &str) -> bool {
    ["//", "# ", "* "].iter().any(|start| line.trim_start().starts_with(start))
}
