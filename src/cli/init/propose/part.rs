//! What a proposal is made of: a part for each language in each folder, and the steps of those parts.

use crate::wording::text::shell_line;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    JavaScript,
    Python,
    Rust,
    Go,
    Java,
    Ruby,
    Php,
    Elixir,
    DotNet,
    Dart,
    Swift,
    Zig,
    /// Such a build is often only a helper of another language's, which then wins.
    Native,
}

/// What a step judges, in the order in which the steps run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Types,
    Lint,
    Format,
    Tests,
}

#[derive(Default)]
pub struct Part {
    pub setup: Option<Step>,
    /// The usual ways to run its tests, the best first.
    pub tests: Vec<Step>,
    /// Nothing says which packages these tests need, so any other way to run them is better.
    pub tests_are_a_guess: bool,
    /// The usual ways to check its types, style and format, the best of each first.
    pub extras: Vec<(Kind, Step)>,
    /// As lines of `.worktreeinclude`.
    pub copy: Vec<String>,
    /// Goes before a task runner, so that its tasks find what the set-up has installed.
    pub runner_prefix: String,
    /// Goes before the tests, so that they find the project's own commands.
    pub tests_prefix: String,
    /// Programs as CI names them, and how each is started here.
    pub spellings: Vec<(&'static str, String)>,
    /// Whether the folders below that are in the same language need no parts of their own.
    pub covers_below: bool,
}

impl Part {
    pub fn has_check(&self) -> bool {
        !self.tests.is_empty() || !self.extras.is_empty()
    }

    /// `None` if the program needs no other spelling.
    pub fn respell(&self, words: &[String]) -> Option<String> {
        let (program, arguments) = words.split_first()?;
        let (_, start) = self.spellings.iter().find(|(name, _)| name == program)?;
        Some([std::slice::from_ref(start), arguments].concat().join(" "))
    }
}

/// A command, and the folder that it runs in, relative to the top of the checkout.
#[derive(Clone, PartialEq)]
pub struct Step {
    pub folder: PathBuf,
    pub line: String,
}

impl Step {
    /// For a shell that is in `here`, and stays there.
    pub fn run_from(&self, here: &Path) -> String {
        if self.folder == here {
            return self.line.clone();
        }
        let way = way_between(here, &self.folder);
        if cfg!(windows) {
            format!("pushd \"{way}\" && {} && popd", self.line)
        } else {
            format!("(cd {} && {})", shell_line([way]), self.line)
        }
    }

    /// The program that it starts, unless that is a file of the project's.
    pub fn program(&self) -> Option<&str> {
        let first = self.line.split(' ').find(|word| !word.contains('=') && *word != "set")?;
        (!first.contains(['/', '\\'])).then_some(first)
    }
}

/// The relative path between two folders of the checkout. It never starts like a flag.
pub fn way_between(from: &Path, to: &Path) -> String {
    let shared = from.iter().zip(to).take_while(|(one, other)| one == other).count();
    let up = from.iter().skip(shared).map(|_| "..".into());
    let names: Vec<_> = up.chain(to.iter().skip(shared).map(|name| name.to_string_lossy())).collect();
    match names.join("/") {
        way if way.is_empty() => ".".into(),
        way if way.starts_with('-') => format!("./{way}"),
        way => way,
    }
}

/// Goes before a command to give it a variable.
pub fn with_variable(assignment: &str) -> String {
    if cfg!(windows) { format!("set {assignment}&& ") } else { format!("{assignment} ") }
}

/// One word, for the shell that runs the user's commands.
pub fn quoted(word: &str) -> String {
    if cfg!(windows) { format!("\"{word}\"") } else { shell_line([word]) }
}
