//! What a proposal is made from: a project's files, what its CI runs, and the programs that are installed.

use super::ci::Ci;
use super::part::Step;
use super::words::is_among;
use crate::environment::{is_env_file, is_virtualenv};
use crate::home::read_text;
use crate::launch::commands::pattern_for;
use crate::protocol::Env;
use ignore::gitignore::GitignoreBuilder;
use std::path::{Path, PathBuf};

/// Manifests, tests and `.env` files lie no deeper than this below the top.
const DEPTH: usize = 6;
/// What lies in these is no part of the product.
const SIDE_FOLDERS: &str = "doc docs website www site example examples sample samples demo demos playground test tests \
    e2e fixtures bench benches benchmark benchmarks fuzz vendor third_party contrib scripts tools template templates";

pub struct Project<'a> {
    /// The top of the checkout. The other paths are relative to it.
    pub top: &'a Path,
    pub env: &'a Env,
    /// Those that are neither hidden nor ignored, the shallowest first.
    pub folders: Vec<PathBuf>,
    /// The same, and the `.env` files that are not ignored.
    pub files: Vec<PathBuf>,
    pub ci: Ci,
}

impl<'a> Project<'a> {
    pub fn read(top: &'a Path, env: &'a Env) -> Project<'a> {
        let mut walk = ignore::WalkBuilder::new(top);
        walk.max_depth(Some(DEPTH)).parents(false).sort_by_file_name(Ord::cmp);
        let is_hidden = |entry: &ignore::DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
        walk.hidden(false).filter_entry(move |entry| {
            !is_folder(entry) && is_env_file(entry.path()) || !is_hidden(entry) && !is_installed(entry)
        });
        let mut project = Project { top, env, folders: Vec::new(), files: Vec::new(), ci: Ci::read(top) };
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

    /// In lower case.
    pub fn names_down_to(self, below: &Path) -> Vec<String> {
        below.iter().skip(self.path.iter().count()).map(|name| name.to_string_lossy().to_lowercase()).collect()
    }

    /// Whether a folder below holds examples, docs or the like, and no part of the product.
    pub fn keeps_aside(self, below: &Path) -> bool {
        self.names_down_to(below).iter().any(|name| is_among(SIDE_FOLDERS, name))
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
