//! Tests on real git. Shell scripts stand for the user and the agents.

mod any_order;
mod bytes;
mod clean_place;
mod commits;
mod faults;
mod gate;
mod isolation;
mod joins;
mod keeping;
mod landing;
mod like_git;
mod making;
mod privacy;
mod random;
mod rehearsal;
mod review;
mod sequences;
mod spellings;
mod state;
mod steps;
mod submodules;
mod swaps;
mod work;

use super::*;
use crate::model::{
    Agent, AgentId, Landing, LandingNote, Obstacle, PlanNote, Run, Spec, Summary, WorkspaceNote, WorktreeFrom, new_id,
};
use crate::os::{job::Job, wall_clock};
use close::RunEnd;
use state::*;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use steps::*;
use worktree::trash;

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

/// Git is quicker in memory, unless `TMPDIR` asks for another place. A container's is small, and runs no hooks.
fn scratch_folder() -> PathBuf {
    const MEMORY: &str = "/dev/shm";
    let is_fit = rustix::fs::statvfs(MEMORY).is_ok_and(|disk| {
        #[cfg(target_os = "linux")]
        if disk.f_flag.contains(rustix::fs::StatVfsMountFlags::NOEXEC) {
            return false;
        }
        disk.f_bavail * disk.f_frsize > 1 << 30
    });
    if is_fit && std::env::var_os("TMPDIR").is_none() { MEMORY.into() } else { std::env::temp_dir() }
}

/// Every file, link and folder outside `.git`, with its mode and bytes.
type Files = BTreeMap<PathBuf, (u32, Vec<u8>)>;

struct Project {
    _root: tempfile::TempDir,
    path: PathBuf,
    /// For the agents that are planned from now on.
    check: Option<String>,
    setup: Option<String>,
}

impl Project {
    /// `script` makes the files of the first commit.
    fn new(script: &str) -> Project {
        Project::inside(&scratch_folder(), script)
    }

    fn inside(folder: &Path, script: &str) -> Project {
        // Worktrees keep out of hidden folders, such as a temporary one with the usual name.
        let root = crate::os::files::private_folder_in(folder).unwrap();
        let home = dunce::canonicalize(root.path()).unwrap();
        let settings = "[user]\nname=T\nemail=t@example.org\n[protocol \"file\"]\nallow=always\n\
                        [init]\ndefaultBranch=main\ntemplateDir=\n[core]\nfsync=none\n[maintenance]\nauto=false\n";
        std::fs::write(home.join(".gitconfig"), settings).unwrap();
        let path = home.join("my project");
        std::fs::create_dir(&path).unwrap();
        let project = Project { _root: root, path, check: None, setup: None };
        project.user(&format!("git init -q\n{script}\ngit add -A; git commit -qm first"));
        project
    }

    fn shell(&self, folder: &Path, script: &str) -> String {
        let mut command = Command::new("/bin/sh");
        isolate(&mut command, &self.path);
        // `sh -e` goes on after a `! command` that has succeeded, so a script says `fails command`.
        let script = format!("fails() {{ if \"$@\"; then exit 1; fi; }}\n{script}");
        let output = command.args(["-ec", &script]).current_dir(folder).output().unwrap();
        assert!(output.status.success(), "{script}\n{output:?}");
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    fn user(&self, script: &str) -> String {
        self.shell(&self.path, script)
    }

    /// An agent that is stored, and has no worktree yet.
    fn plan(&self, from: WorktreeFrom) -> (Agent, Vec<PlanNote>) {
        let (id, label) = (AgentId::random(), format!("a-{}", &new_id()[..6]));
        let (plan, notes) = worktree::plan::plan(&self.path, &label, from, false, &Job::default()).unwrap();
        let folder = self.path.with_file_name("runs/parent").join(&id);
        std::fs::create_dir_all(&folder).unwrap();
        let spec = Spec {
            cwd: self.path.clone(),
            worktree: Some(plan),
            check: self.check.clone(),
            setup: self.setup.clone(),
            // Confining a command takes Offshoot's own binary, which this is not.
            confinement: crate::model::Confinement { is_off: true, ..Default::default() },
            ..Spec::default()
        };
        let end = Some(crate::model::End::new(wall_clock(), None));
        let runs = vec![Run { task: format!("Do {label}"), queued_at: wall_clock(), end, ..Run::default() }];
        let agent = Agent { id, name: label, parent: "parent".into(), folder, spec, runs, ..Agent::default() };
        store::save(&agent).unwrap();
        (agent, notes)
    }

    fn plan_on_top_of(&self, first: &Agent) -> Agent {
        let (mut second, _) = self.plan(WorktreeFrom::Head);
        second.spec.worktree.as_mut().unwrap().on_top_of = Some(first.address());
        store::save(&second).unwrap();
        second
    }

    fn start(&self, from: WorktreeFrom) -> Agent {
        let (agent, _) = self.plan(from);
        assert_eq!(self.open(&agent), []);
        agent
    }

    fn open(&self, agent: &Agent) -> Vec<WorkspaceNote> {
        let opened = open(agent).unwrap();
        if opened.is_new {
            let set_up = |line: &String| TestShell::default().run(line, &agent.worktree_path());
            ready(agent, agent.spec.setup.as_ref().map(set_up).is_some()).unwrap();
        }
        opened.notes
    }

    fn in_worktree(&self, agent: &Agent, script: &str) -> String {
        self.shell(&agent.worktree_path(), script)
    }

    /// One run, with its check, which must leave changes.
    fn run(&self, agent: &Agent, script: &str) -> Summary {
        self.open(agent);
        self.in_worktree(agent, script);
        agent.spec.check.iter().for_each(|line| drop(check(agent, line)));
        match close(agent, RunEnd::Finished).unwrap() {
            Some(WorkspaceNote::Changed(summary)) => *summary,
            other => panic!("{script}: {other:?}"),
        }
    }

    fn finish(&self, from: WorktreeFrom, script: &str) -> (Agent, Summary) {
        let (agent, _) = self.plan(from);
        let summary = self.run(&agent, script);
        (agent, summary)
    }

    fn files(&self) -> Files {
        files_in(&self.path)
    }

    /// Asserts that an apply is refused, and touches nothing.
    fn refused(&self, agent: &Agent) -> Obstacle {
        let before = self.files();
        let landing = apply(agent);
        let Landing::Held(obstacle) = landing else { panic!("{landing:?}") };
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

fn paths<const COUNT: usize>(names: [&str; COUNT]) -> Vec<PathBuf> {
    names.map(PathBuf::from).into()
}

fn changed(summary: &Summary) -> Vec<PathBuf> {
    summary.files.iter().map(|file| file.path.clone()).collect()
}
