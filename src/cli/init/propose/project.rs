//! What a proposal is made from: a project's files, what its CI runs, and the programs that are installed.

use super::part::Step;
use crate::environment::{is_env_file, is_virtualenv};
use crate::home::read_text;
use crate::launch::commands::pattern_for;
use crate::protocol::Env;
use ignore::gitignore::GitignoreBuilder;
use std::path::{Path, PathBuf};

/// Manifests, tests and `.env` files lie no deeper than this below the top.
const DEPTH: usize = 6;
const CI_FOLDERS: [&str; 3] = [".github/workflows", ".circleci", ".buildkite"];
const CI_FILES: [&str; 5] =
    [".gitlab-ci.yml", ".travis.yml", "azure-pipelines.yml", "Jenkinsfile", ".pre-commit-config.yaml"];

pub struct Project<'a> {
    /// The top of the checkout. The other paths are relative to it.
    pub top: &'a Path,
    pub env: &'a Env,
    /// Those that are neither hidden nor ignored, the shallowest first.
    pub folders: Vec<PathBuf>,
    /// The same, and the `.env` files that are not ignored.
    pub files: Vec<PathBuf>,
    /// The lines of all CI files, without their comments.
    ci: String,
}

impl<'a> Project<'a> {
    pub fn read(top: &'a Path, env: &'a Env) -> Project<'a> {
        let mut walk = ignore::WalkBuilder::new(top);
        walk.max_depth(Some(DEPTH)).parents(false).sort_by_file_name(Ord::cmp);
        let is_hidden = |entry: &ignore::DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
        walk.hidden(false).filter_entry(move |entry| {
            !is_folder(entry) && is_env_file(entry.path()) || !is_hidden(entry) && !is_installed(entry)
        });
        let mut project = Project { top, env, folders: Vec::new(), files: Vec::new(), ci: ci_text(top) };
        for entry in walk.build().flatten() {
            let list = if is_folder(&entry) { &mut project.folders } else { &mut project.files };
            list.extend(entry.path().strip_prefix(top).ok().map(Path::to_owned));
        }
        project.folders.sort_by_key(|folder| folder.iter().count());
        project
    }

    pub fn at(&'a self, path: &'a Path) -> Folder<'a> {
        Folder { project: self, path }
    }

    /// Whether CI has these words, and not just the start of a longer name.
    pub fn ci_says(&self, words: &str) -> bool {
        mentions(&self.ci, words)
    }

    /// Whether CI runs this program, perhaps through Corepack, or there is no CI to tell.
    pub fn may_run(&self, program: &str) -> bool {
        self.ci.trim().is_empty() || program == "corepack" || self.ci_says(program)
    }

    /// Whether CI runs the build before the command, in its job or in one that it waits for. Each has several wordings.
    pub fn ci_builds_before(&self, build: &[String], command: &[String]) -> bool {
        let says = |text: &str, wordings: &[String]| wordings.iter().any(|words| mentions(text, words));
        let has_both = |job: &str| job.lines().skip_while(|line| !says(line, build)).any(|line| says(line, command));
        let waits_for_build = |(earlier, job): (&str, &str)| {
            // A job's heading lies on both sides of the cut.
            let mut heading = earlier.lines().rev().take(4).chain(job.lines().take(4));
            says(job, command) && heading.any(|line| line.contains("needs:") && mentions(line, "build"))
        };
        self.ci_jobs().any(has_both)
            || says(&self.ci, build) && self.ci_jobs().zip(self.ci_jobs().skip(1)).any(waits_for_build)
    }

    /// The text of each job, roughly.
    pub fn ci_jobs(&self) -> impl Iterator<Item = &str> {
        self.ci.split("runs-on:")
    }

    /// The folders that CI goes into, in jobs that run tests.
    pub fn folders_tested_by_ci(&self) -> Vec<&Path> {
        fn entered(line: &str) -> Option<&Path> {
            let (_, rest) = line.split_once("working-directory:").or(line.split_once(" cd "))?;
            let named = rest.split_whitespace().next()?.trim_matches(['"', '\'', ';']);
            Some(Path::new(named.trim_start_matches("./")))
        }
        let runs_tests = |job: &&str| ["test", "pytest", "rake", "rspec"].iter().any(|word| mentions(job, word));
        self.ci_jobs().filter(runs_tests).flat_map(str::lines).filter_map(entered).collect()
    }

    pub fn has_program(&self, name: &str) -> bool {
        // Windows spells the variable in its own way.
        let path = self.env.get("PATH").or(self.env.get("Path"));
        path.is_some() && which::which_in(name, path, self.top).is_ok()
    }
}

fn is_folder(entry: &ignore::DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}

fn is_installed(entry: &ignore::DirEntry) -> bool {
    is_folder(entry) && (entry.file_name() == "node_modules" || is_virtualenv(entry.path()))
}

fn ci_text(top: &Path) -> String {
    let in_folders = CI_FOLDERS.iter().flat_map(|folder| top.join(folder).read_dir().into_iter().flatten().flatten());
    let files = in_folders.map(|entry| entry.path()).chain(CI_FILES.map(|file| top.join(file)));
    let whole = files.filter_map(|file| read_text(&file).ok()).collect::<Vec<_>>().join("\n");
    whole.lines().filter(|line| !line.trim_start().starts_with('#')).collect::<Vec<_>>().join("\n")
}

/// Whether the words stand by themselves somewhere in the text.
pub fn mentions(text: &str, words: &str) -> bool {
    let is_in_name = |letter: char| letter.is_alphanumeric() || "-_:".contains(letter);
    let stands_alone =
        |at: usize| !text[..at].ends_with(is_in_name) && !text[at + words.len()..].starts_with(is_in_name);
    text.match_indices(words).any(|(at, _)| stands_alone(at))
}

#[derive(Clone, Copy)]
pub struct Folder<'a> {
    pub project: &'a Project<'a>,
    /// Relative to the top.
    pub path: &'a Path,
}

impl<'a> Folder<'a> {
    pub fn absolute(self) -> PathBuf {
        self.project.top.join(self.path)
    }

    /// `*.sln` stands for any file with that ending.
    pub fn has(self, name: &str) -> bool {
        match name.strip_prefix("*.") {
            Some(ending) => self
                .files_below()
                .any(|file| file.parent() == Some(self.path) && file.extension().is_some_and(|found| found == ending)),
            None => self.absolute().join(name).exists(),
        }
    }

    /// A file that cannot be read suggests nothing.
    pub fn text(self, name: &str) -> String {
        read_text(&self.absolute().join(name)).unwrap_or_default()
    }

    pub fn json(self, name: &str) -> serde_json::Value {
        jsonc_parser::parse_to_serde_value(&self.text(name), &Default::default()).unwrap_or_default()
    }

    /// The line of `.worktreeinclude` for a path in this folder.
    pub fn pattern(self, name: &str) -> String {
        format!("{}/{name}", pattern_for(self.path))
    }

    pub fn step(self, line: impl Into<String>) -> Step {
        Step { folder: self.path.to_owned(), line: line.into() }
    }

    /// This folder, then each one above it.
    pub fn and_above(self) -> impl Iterator<Item = Folder<'a>> {
        self.path.ancestors().map(move |path| Folder { path, ..self })
    }

    /// The nearest folder above that has this one among its members, or else this one.
    pub fn workspace_root(self, members_of: impl Fn(Self) -> Vec<Self>) -> Self {
        let has_this = |above: &Self| members_of(*above).iter().any(|member| member.path == self.path);
        self.and_above().skip(1).find(has_this).unwrap_or(self)
    }

    pub fn folders_below(self) -> impl Iterator<Item = Folder<'a>> {
        let below = self.project.folders.iter().filter(move |path| path.starts_with(self.path) && *path != self.path);
        below.map(move |path| Folder { path, ..self })
    }

    pub fn files_below(self) -> impl Iterator<Item = &'a PathBuf> {
        self.project.files.iter().filter(move |file| file.starts_with(self.path))
    }

    /// The folders that a workspace's patterns name, and that have this manifest.
    pub fn members(self, patterns: &[String], manifest: &str) -> Vec<Folder<'a>> {
        let mut builder = GitignoreBuilder::new(".");
        for pattern in patterns {
            let sign = if pattern.starts_with('!') { "!" } else { "" };
            // A pattern that cannot be read names no member.
            builder
                .add_line(None, &format!("{sign}/{}", pattern.trim_start_matches('!').trim_start_matches("./")))
                .ok();
        }
        let Ok(named) = builder.build() else { return Vec::new() };
        let is_named = |folder: &Folder| {
            folder.path.strip_prefix(self.path).is_ok_and(|inner| named.matched(inner, true).is_ignore())
        };
        self.folders_below().filter(is_named).filter(|folder| folder.has(manifest)).collect()
    }
}
