//! What a proposal is made of: a part for each language in each folder, and the steps of those parts.

use crate::wording::text::shell_line;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Part {
    pub setup: Option<Step>,
    pub tests: Option<Step>,
    /// Such tests usually need the whole product running, so they count only where there are no others.
    pub tests_need_browser: bool,
    /// Each joins the check only if it passes today.
    pub extras: Vec<(Extra, Step)>,
    /// As lines of `.worktreeinclude`.
    pub copy: Vec<String>,
    /// Goes before a task runner, so that its tasks find what the set-up has installed.
    pub runner_prefix: String,
    /// Whether the folders below that are in the same language need no parts of their own.
    pub covers_below: bool,
}

impl Part {
    pub fn has_check(&self) -> bool {
        self.tests.is_some() || !self.extras.is_empty()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Extra {
    Types,
    Lint,
    Format,
    /// Further tests, which may need more than a worktree has.
    Suite,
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
