//! The one way to run git. It is the user's own `git`, so that their filters, attributes and sparse checkout apply.
//! Every call names its git folder and work tree, runs no hook unless it asks to, and ends with its job.

pub mod checkout;
pub mod hooks;
mod linked_folder;
pub mod merge;
pub mod snapshot;
pub mod spelling;
pub mod store;
pub mod trees;

pub use hooks::Settings;

use super::disk;
use crate::confine::Scope;
use crate::model::CommitId;
use crate::os::files;
use crate::os::job::Job;
use crate::os::spawn;
use crate::protocol::REPOSITORY_VARIABLES;
use crate::wording::text;
use anyhow::{Context, Result, anyhow, ensure};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::Arc;
use store::Store;

/// The path of the repository itself, among its submodules.
pub const TOP: &str = "";

const SETTINGS: [&str; 7] = [
    "core.quotePath=false",
    // Each of these would fail a snapshot, hide files from it, or have it write beside the user's index.
    "core.safecrlf=false",
    "core.ignoreStat=false",
    "core.splitIndex=false",
    "submodule.recurse=false",
    "gc.auto=0",
    "maintenance.auto=false",
];

const NO_HOOKS: [&str; 4] = [
    if cfg!(windows) { "core.hooksPath=NUL" } else { "core.hooksPath=/dev/null" },
    // Hooks can also be defined in the configuration. These are the events that Offshoot's commands cause.
    "hook.reference-transaction.enabled=false",
    "hook.post-index-change.enabled=false",
    "hook.post-checkout.enabled=false",
];

#[derive(Clone)]
pub struct Git {
    /// The top of the work tree.
    pub folder: PathBuf,
    pub git_folder: PathBuf,
    pub job: Job,
    index: Option<PathBuf>,
    objects: Objects,
    /// A path to the checkout through a link.
    reached_as: Option<PathBuf>,
    /// What confines the hooks that it runs.
    scope: Option<Scope>,
}

/// Where git writes new objects.
#[derive(Clone)]
enum Objects {
    /// Into its git folder, as it does by itself.
    InGitFolder,
    /// Into Offshoot's store. It reads the user's objects too.
    InStore,
    /// Into a temporary folder. It reads those of the store and of the user too.
    Throwaway(Arc<tempfile::TempDir>),
}

impl Git {
    /// For a git folder of Offshoot's own, such as a worktree's.
    pub fn new(folder: &Path, git_folder: PathBuf, job: &Job) -> Git {
        let folder = folder.components().collect();
        Git {
            folder,
            git_folder,
            job: job.clone(),
            index: None,
            objects: Objects::InGitFolder,
            reached_as: None,
            scope: None,
        }
    }

    /// For the user's checkout whose top is `folder`. Its `.git` is the git folder, or a file that names it. New objects
    /// go to Offshoot's store.
    pub fn of_checkout(folder: &Path, job: &Job) -> Git {
        let entry = folder.join(".git");
        let named = fs::read(&entry)
            .ok()
            .and_then(|link| Some(disk::path_of(link.strip_prefix(b"gitdir: ")?.trim_ascii_end())));
        Git { objects: Objects::InStore, ..Git::new(folder, named.map_or(entry, |named| folder.join(named)), job) }
    }

    /// For whatever writes a ref or the index of the user's. Git then refuses an object that only the store has.
    pub fn without_store(&self) -> Git {
        Git { objects: Objects::InGitFolder, ..self.clone() }
    }

    /// For a look at the user's files that keeps nothing. What it writes is gone with its last clone.
    pub fn with_throwaway_objects(&self) -> Result<Git> {
        Ok(Git { objects: Objects::Throwaway(files::private_temp_folder()?.into()), ..self.clone() })
    }

    /// For steps that must not be left half done.
    pub fn uncancellable(&self) -> Git {
        Git { job: self.job.uncancellable(), ..self.clone() }
    }

    /// The variables that tell git where its objects are.
    fn object_variables(&self) -> Result<Vec<(&'static str, OsString)>> {
        const MAIN: &str = "GIT_OBJECT_DIRECTORY";
        Ok(match &self.objects {
            // A folder that is no repository gets git's own complaint, and no store.
            _ if !self.git_folder.join("HEAD").exists() => Vec::new(),
            Objects::InGitFolder => Vec::new(),
            Objects::InStore => vec![(MAIN, Store::of(self).objects()?.into())],
            Objects::Throwaway(folder) => {
                let borrowed = merge::quoted(&Store::of(self).objects()?.to_string_lossy());
                vec![(MAIN, folder.path().into()), ("GIT_ALTERNATE_OBJECT_DIRECTORIES", borrowed.into())]
            }
        })
    }

    /// Copies to `target` the objects that `git pack-objects` finds with these options and this input.
    pub fn copy_objects(&self, options: &[&str], input: &str, target: &Git) -> Result<()> {
        let mut pack = temporary_file()?;
        let packing = self.call(&["pack-objects", "--quiet", "--stdout", "--window=0"]).args(options);
        packing.input(input.as_bytes())?.copy_to(&mut pack, u64::MAX)?;
        target.call(&["unpack-objects", "-q"]).input_from(pack)?.bytes().map(drop)
    }

    /// Asks git itself about the repository around `folder`, so that its rules on ownership and ceilings hold.
    pub fn discover(folder: &Path, question: &str, job: &Job) -> Result<PathBuf> {
        let git = Git::new(folder, PathBuf::new(), job);
        let answer = git.call(&["rev-parse", question]).bytes()?;
        Ok(disk::path_of(answer.strip_suffix(b"\n").unwrap_or(&answer)))
    }

    /// For the repository at `path`: a submodule, or this one if the path is empty.
    pub fn at(&self, path: &Path) -> Git {
        if path == Path::new(TOP) {
            return self.clone();
        }
        Git { objects: self.objects.clone(), ..Git::of_checkout(&self.folder.join(path), &self.job) }
    }

    pub fn with_index(&self, index: PathBuf) -> Git {
        Git { index: Some(index), ..self.clone() }
    }

    pub fn is_checkout(&self) -> bool {
        self.git_folder.join("HEAD").exists() && self.folder.is_dir() && !self.folder.is_symlink()
    }

    /// The git folder that all of a repository's linked worktrees share.
    pub fn common_folder(&self) -> PathBuf {
        let named = fs::read(self.git_folder.join("commondir")).map(|name| disk::path_of(name.trim_ascii_end()));
        let common = named.map_or(self.git_folder.clone(), |name| self.git_folder.join(name));
        dunce::canonicalize(&common).unwrap_or(common)
    }

    pub fn call(&self, args: &[&str]) -> Call<'_> {
        let args = args.iter().map(Into::into).collect();
        Call { git: self, args, variables: Vec::new(), input: None, runs_hooks: false }
    }

    pub fn bytes(&self, args: &[&str]) -> Result<Vec<u8>> {
        self.call(args).bytes()
    }

    pub fn text(&self, args: &[&str]) -> Result<String> {
        self.call(args).text()
    }

    pub fn text_if_any(&self, args: &[&str]) -> Result<Option<String>> {
        let (is_found, output) = self.call(args).answer()?;
        Ok(is_found.then(|| line(&output)))
    }

    pub fn feed(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        self.call(args).input(input)?.bytes()
    }

    /// Makes the index that of HEAD.
    pub fn reset_index(&self) -> Result<()> {
        self.bytes(&["reset", "--quiet"])?;
        self.watch_present_files()
    }

    /// Makes the index that of `commit`, whatever the files are.
    pub fn load_index(&self, commit: &str) -> Result<()> {
        self.bytes(&["read-tree", "--reset", "-i", commit]).map(drop)
    }

    pub fn is_sparse(&self) -> bool {
        self.git_folder.join("info/sparse-checkout").exists()
    }

    /// Git marks what lies outside a sparse checkout as left out, and would not see such a file being deleted. It
    /// drops the marks of the files that are there when it next writes the index.
    pub fn watch_present_files(&self) -> Result<()> {
        if self.is_sparse() {
            self.bytes(&["update-index", "--force-write-index"])?;
        }
        Ok(())
    }

    pub fn commit_of(&self, name: &str) -> Result<Option<CommitId>> {
        Ok(self.text_if_any(&["rev-parse", "--quiet", "--verify", &format!("{name}^{{commit}}")])?.map(CommitId::new))
    }
}

const NO_GIT: &str = "Cannot run git; install it";

pub struct Call<'a> {
    git: &'a Git,
    args: Vec<OsString>,
    variables: Vec<(String, OsString)>,
    input: Option<File>,
    runs_hooks: bool,
}

impl Call<'_> {
    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.variables.push((name.into(), value.as_ref().to_owned()));
        self
    }

    /// Through a file, since a pipe could fill up while git's output is not being read.
    pub fn input(self, input: &[u8]) -> Result<Self> {
        let mut file = temporary_file()?;
        file.write_all(input)?;
        self.input_from(file)
    }

    pub fn input_from(mut self, mut file: File) -> Result<Self> {
        file.rewind()?;
        self.input = Some(file);
        Ok(self)
    }

    /// With the user's hooks and settings as they are.
    fn with_hooks(self) -> Self {
        Call { runs_hooks: true, ..self }
    }

    fn command(self) -> Result<Command> {
        let Git { folder, git_folder, job, index, .. } = self.git;
        job.go_on()?;
        let mut command = job.command("git");
        #[cfg(all(test, unix))]
        super::tests::isolate(&mut command, folder);
        for name in REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        command.envs(self.git.object_variables()?);
        command.envs(self.variables).envs(index.iter().map(|index| ("GIT_INDEX_FILE", index)));
        command.arg("--no-optional-locks").arg("-C").arg(folder);
        if git_folder != Path::new("") {
            let linked = self.git.linked_path().map(|checkout| checkout.join(".git"));
            command.arg("--git-dir").arg(linked.as_ref().unwrap_or(git_folder)).arg("--work-tree").arg(folder);
        }
        if !self.runs_hooks {
            command.args(SETTINGS.iter().chain(&NO_HOOKS).flat_map(|setting| ["-c", setting]));
        }
        command.args(self.args).stdin(self.input.map_or_else(Stdio::null, Stdio::from));
        Ok(command)
    }

    /// For a question that git answers with its exit code alone.
    pub fn says_yes(self) -> Result<bool> {
        self.answer().map(|(is_yes, _)| is_yes)
    }

    /// For a command whose exit code 1 is an answer. Returns whether it was 0, and the output.
    pub fn answer(self) -> Result<(bool, Vec<u8>)> {
        let git = self.git;
        let output = spawn::output(&mut self.command()?).context(NO_GIT)?;
        git.job.go_on()?;
        ensure!(matches!(output.status.code(), Some(0 | 1)), failure(git, &output));
        Ok((output.status.success(), output.stdout))
    }

    pub fn bytes(self) -> Result<Vec<u8>> {
        let mut output = Vec::new();
        self.copy_to(&mut output, u64::MAX)?;
        Ok(output)
    }

    pub fn text(self) -> Result<String> {
        Ok(line(&self.bytes()?))
    }

    /// Writes at most `limit` bytes of the output, and returns how many.
    pub fn copy_to(self, output: &mut impl Write, limit: u64) -> Result<u64> {
        let git = self.git;
        let mut child = spawn::start(self.command()?.stdout(Stdio::piped()).stderr(Stdio::piped())).context(NO_GIT)?;
        let stdout = child.stdout.take().context("git has no pipe")?;
        let (copied, ended) = std::thread::scope(|scope| {
            let ending = scope.spawn(|| child.wait_with_output());
            // Dropping the pipe ends a git that has more to say.
            let copied = io::copy(&mut stdout.take(limit), output);
            (copied, ending.join())
        });
        git.job.go_on()?;
        let (copied, ended) = (copied?, ended.map_err(|_| anyhow!("git could not be waited for"))??);
        ensure!(copied == limit || ended.status.success(), failure(git, &ended));
        Ok(copied)
    }
}

fn failure(git: &Git, output: &Output) -> anyhow::Error {
    let complaint = text::one_line(&String::from_utf8_lossy(&output.stderr), 1000);
    let complaint = if complaint.is_empty() { output.status.to_string() } else { complaint };
    anyhow!("git failed in {}: {complaint}", git.folder.display())
}

pub fn temporary_file() -> Result<File> {
    tempfile::tempfile().context("Cannot create a temporary file; check TMPDIR")
}

pub fn line(output: &[u8]) -> String {
    String::from_utf8_lossy(output).trim_end().to_owned()
}

/// The fields of output that `-z` was asked for.
pub fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split_inclusive(|&byte| byte == 0).map(|field| field.strip_suffix(b"\0").unwrap_or(field))
}

/// Paths as input for `-z --stdin`.
pub fn path_list<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<u8> {
    paths.into_iter().flat_map(|path| [path.as_os_str().as_encoded_bytes(), b"\0"]).flatten().copied().collect()
}
