//! Runs the user's own `git`, so that their filters, attributes and sparse checkout apply.

use super::disk;
use crate::os::sweep::MARKER;
use crate::wording::text;
use anyhow::{Context, Result, anyhow, ensure};
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

/// Inside a git hook these name the hook's repository, whatever the folder.
const FOREIGN_VARIABLES: [&str; 7] = [
    "GIT_DIR",
    "GIT_COMMON_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_PREFIX",
    "GIT_OBJECT_DIRECTORY",
    "GIT_LITERAL_PATHSPECS",
];

const SETTINGS: [&str; 8] = [
    if cfg!(windows) { "core.hooksPath=NUL" } else { "core.hooksPath=/dev/null" },
    "core.quotePath=false",
    // Each of these would fail a snapshot, hide files from it, or have it write beside the user's index.
    "core.safecrlf=false",
    "core.ignoreStat=false",
    "core.splitIndex=false",
    "submodule.recurse=false",
    "gc.auto=0",
    "maintenance.auto=false",
];

#[derive(Clone)]
pub struct Git {
    pub folder: PathBuf,
    index: Option<PathBuf>,
    marker: Option<String>,
}

impl Git {
    pub fn new(folder: &Path) -> Git {
        Git { folder: folder.to_owned(), index: None, marker: None }
    }

    /// For the repository at `path`: a submodule, or this one if the path is empty.
    pub fn at(&self, path: &Path) -> Git {
        Git { folder: self.folder.join(path).components().collect(), ..self.clone() }
    }

    pub fn with_index(&self, index: PathBuf) -> Git {
        Git { index: Some(index), ..self.clone() }
    }

    /// With an agent's marker, a stop reaches hooks and filters that hang.
    pub fn with_marker(&self, marker: &str) -> Git {
        Git { marker: Some(marker.to_owned()), ..self.clone() }
    }

    /// Where there is no `.git`, git would act on whatever repository lies further up.
    pub fn is_checkout(&self) -> bool {
        self.folder.join(".git").exists() && !self.folder.is_symlink()
    }

    /// With the user's hooks and settings as they are.
    pub fn plain_command(&self) -> Command {
        let mut command = crate::os::process::windowless("git");
        #[cfg(all(test, unix))]
        super::tests::isolate(&mut command, &self.folder);
        for name in FOREIGN_VARIABLES {
            command.env_remove(name);
        }
        if let Some(index) = &self.index {
            command.env("GIT_INDEX_FILE", index);
        }
        if let Some(marker) = &self.marker {
            command.env(MARKER, marker);
        }
        command.arg("--no-optional-locks").arg("-C").arg(&self.folder).stdin(Stdio::null());
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.plain_command();
        for setting in SETTINGS {
            command.args(["-c", setting]);
        }
        command.args(args);
        command
    }

    /// For a command whose exit code 1 is an answer. Returns whether it was 0, and the output.
    pub fn answer(&self, command: &mut Command) -> Result<(bool, Vec<u8>)> {
        let output = start(command)?;
        match output.status.code() {
            Some(code @ (0 | 1)) => Ok((code == 0, output.stdout)),
            _ => Err(self.failure(&output)),
        }
    }

    pub fn run(&self, command: &mut Command) -> Result<Vec<u8>> {
        let output = start(command)?;
        ensure!(output.status.success(), self.failure(&output));
        Ok(output.stdout)
    }

    pub fn bytes(&self, args: &[&str]) -> Result<Vec<u8>> {
        self.run(&mut self.command(args))
    }

    pub fn text(&self, args: &[&str]) -> Result<String> {
        Ok(line(&self.bytes(args)?))
    }

    pub fn text_if_any(&self, args: &[&str]) -> Result<Option<String>> {
        let (is_found, output) = self.answer(&mut self.command(args))?;
        Ok(is_found.then(|| line(&output)))
    }

    pub fn feed(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        self.run(self.command(args).stdin(as_stdin(input)?))
    }

    pub fn commit_of(&self, name: &str) -> Result<Option<String>> {
        self.text_if_any(&["rev-parse", "--quiet", "--verify", &format!("{name}^{{commit}}")])
    }

    /// `question` is `--git-dir` or `--git-common-dir`. For an ordinary checkout, the answer needs no process.
    pub fn own_folder(&self, question: &str) -> Result<PathBuf> {
        let usual = self.folder.join(".git");
        if usual.is_dir() && !usual.join("commondir").exists() { Ok(usual) } else { self.path(&[question]) }
    }

    /// A path that `rev-parse` knows.
    pub fn path(&self, question: &[&str]) -> Result<PathBuf> {
        let answer = self.run(self.plain_command().arg("rev-parse").args(question))?;
        Ok(self.folder.join(disk::path_of(answer.strip_suffix(b"\n").unwrap_or(&answer))))
    }

    pub fn failure(&self, output: &Output) -> anyhow::Error {
        let complaint = text::one_line(&String::from_utf8_lossy(&output.stderr), 1000);
        let complaint = if complaint.is_empty() { output.status.to_string() } else { complaint };
        anyhow!("git failed in {}: {complaint}", self.folder.display())
    }
}

fn start(command: &mut Command) -> Result<Output> {
    command.output().context("Cannot run git; install it")
}

pub fn line(output: &[u8]) -> String {
    String::from_utf8_lossy(output).trim_end().to_owned()
}

/// A file, where a pipe could fill up while git's output is not being read.
pub fn as_stdin(input: &[u8]) -> Result<std::fs::File> {
    let mut file = tempfile::tempfile().context("Cannot create a temporary file; check TMPDIR")?;
    file.write_all(input)?;
    file.rewind()?;
    Ok(file)
}

/// The fields of output that `-z` was asked for.
pub fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split_inclusive(|&byte| byte == 0).map(|field| field.strip_suffix(b"\0").unwrap_or(field))
}

/// Paths as input for `-z --stdin`.
pub fn path_list<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<u8> {
    paths.into_iter().flat_map(|path| [path.as_os_str().as_encoded_bytes(), b"\0"]).flatten().copied().collect()
}
