//! Tests on real git. Shell scripts stand for the user and the agents.

mod faults;
mod keeping;
mod landing;
mod making;
mod random;
mod submodules;
mod swaps;

use super::*;
use crate::model::{Agent, Landing, Obstacle, PlanNote, Spec, Summary, WorkspaceNote, WorktreeFrom, new_id};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

thread_local!(static AT_CHECKPOINT: RefCell<Option<Box<dyn FnMut()>>> = const { RefCell::new(None) });

pub fn checkpoint() {
    AT_CHECKPOINT.with_borrow_mut(|act| act.iter_mut().for_each(|act| act()));
}

/// Gives a command the home of the project that `folder` belongs to.
pub fn isolate(command: &mut Command, folder: &Path) {
    let home = folder.ancestors().find(|home| home.join("my project").exists()).unwrap();
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", home);
    command.env("GIT_CONFIG_NOSYSTEM", "1").env("USERS", home.join("my project"));
}

/// Every file, link and folder outside `.git`, with its mode and bytes.
type Files = BTreeMap<PathBuf, (u32, Vec<u8>)>;

struct Project {
    root: tempfile::TempDir,
    path: PathBuf,
}

impl Project {
    /// `script` makes the files of the first commit.
    fn new(script: &str) -> Project {
        let root = tempfile::tempdir().unwrap();
        let home = dunce::canonicalize(root.path()).unwrap();
        let settings = "[user]\nname=T\nemail=t@example.org\n[protocol \"file\"]\nallow=always\n\
                        [init]\ndefaultBranch=main\ntemplateDir=\n[core]\nfsync=none\n";
        std::fs::write(home.join(".gitconfig"), settings).unwrap();
        let path = home.join("my project");
        std::fs::create_dir(&path).unwrap();
        let project = Project { root, path };
        project.user(&format!("git init -q\n{script}\ngit add -A; git commit -qm first"));
        project
    }

    fn shell(&self, folder: &Path, script: &str) -> String {
        let mut command = Command::new("sh");
        isolate(&mut command, &self.path);
        let output = command.args(["-ec", script]).current_dir(folder).output().unwrap();
        assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    fn user(&self, script: &str) -> String {
        self.shell(&self.path, script)
    }

    fn plan(&self, from: WorktreeFrom) -> (Place, Vec<PlanNote>) {
        let id = new_id();
        let (worktree, notes) = plan(&self.path, &format!("a-{}", &id[..6]), from, false).unwrap();
        let folder = self.root.path().join("runs/parent").join(&id);
        std::fs::create_dir_all(&folder).unwrap();
        let spec = Spec { worktree: Some(worktree), ..Spec::default() };
        let agent = Agent { id, name: "a".into(), folder, spec, ..Agent::default() };
        (Place::of(&agent).unwrap(), notes)
    }

    fn start(&self, from: WorktreeFrom) -> Place {
        let (place, _) = self.plan(from);
        assert_eq!(self.open(&place), []);
        place
    }

    fn open(&self, place: &Place) -> Vec<WorkspaceNote> {
        let opened = open(place).unwrap();
        if opened.is_new {
            ready(place, false).unwrap();
        }
        opened.notes
    }

    fn agent(&self, place: &Place, script: &str) -> String {
        self.shell(&place.agent.folder, script)
    }

    /// One run, which must leave changes.
    fn run(&self, place: &Place, script: &str) -> Summary {
        self.open(place);
        self.agent(place, script);
        match close(place, Keep::IfChanged).unwrap() {
            Some(WorkspaceNote::Changed(summary)) => *summary,
            other => panic!("{script}: {other:?}"),
        }
    }

    fn finish(&self, from: WorktreeFrom, script: &str) -> (Place, Summary) {
        let (place, _) = self.plan(from);
        let summary = self.run(&place, script);
        (place, summary)
    }

    fn files(&self) -> Files {
        files_in(&self.path)
    }

    /// Asserts that an apply is refused, and touches nothing.
    fn refused(&self, place: &Place) -> Obstacle {
        let before = self.files();
        let Landing::Blocked(obstacle) = apply(place, false).unwrap() else { panic!("it was not refused") };
        assert_eq!(self.files(), before);
        obstacle
    }
}

fn files_in(folder: &Path) -> Files {
    let entries =
        walkdir::WalkDir::new(folder).min_depth(1).into_iter().filter_entry(|entry| entry.file_name() != ".git");
    let read = |entry: Result<walkdir::DirEntry, walkdir::Error>| {
        let entry = entry.unwrap();
        let bytes = match entry.file_type() {
            kind if kind.is_symlink() => {
                std::fs::read_link(entry.path()).unwrap().into_os_string().into_encoded_bytes()
            }
            kind if kind.is_file() => std::fs::read(entry.path()).unwrap(),
            _ => Vec::new(),
        };
        (
            entry.path().strip_prefix(folder).unwrap().to_owned(),
            (entry.path().symlink_metadata().unwrap().mode(), bytes),
        )
    };
    entries.map(read).collect()
}

#[track_caller]
fn applied(place: &Place) -> Vec<PathBuf> {
    match apply(place, false).unwrap() {
        Landing::Applied { files, remains: None } => files,
        other => panic!("{other:?}"),
    }
}

#[track_caller]
fn undone(place: &Place) {
    let landing = undo(place).unwrap();
    assert!(matches!(landing, Landing::Undone { branch_error: None, .. }), "{landing:?}");
}

fn patch(place: &Place) -> String {
    let mut output = Vec::new();
    diff(place, DiffStyle::Text, u64::MAX, &mut output).unwrap();
    String::from_utf8_lossy(&output).into_owned()
}

fn paths<const COUNT: usize>(names: [&str; COUNT]) -> Vec<PathBuf> {
    names.map(PathBuf::from).into()
}

fn changed(summary: &Summary) -> Vec<PathBuf> {
    summary.files.iter().map(|file| file.path.clone()).collect()
}
