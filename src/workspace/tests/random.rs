//! Random edits by the user and by several agents, applied in any order.

use super::*;
use crate::wording::text::seeded;
use proptest::prelude::*;

const NAMES: [&str; 8] = ["a", "b é", "d/c", "d/e/f", "d", "a/x", "new", "d/hidden.ign"];

/// For scripts that edit the file `$f`.
pub const FUNCTIONS: &str = r#"is_file() { test -f "$f" -a ! -L "$f"; }
    free() { top=${f%%/*}; test -d "$top" || rm -f "$top"; rm -rf "$f"; mkdir -p "$(dirname "$f")"; }
    move() { if test -f "$1"; then mv "$1" ~/moved; free; mv ~/moved "$f"; fi; }
    insert() {
      if is_file && grep -qI . "$f"; then awk "{print} NR==$1 {print \"$2\"}" "$f" > ~/edited; cat ~/edited > "$f"
      else free; echo $2 > "$f"; fi
    }"#;

#[derive(Clone, Debug)]
enum Edit {
    /// At one of a few lines that lie far enough apart to merge. It makes the file, if there is none.
    Insert(usize, usize),
    Delete(usize),
    Rename(usize, usize),
    Executable(usize),
    Link(usize),
    Binary(usize),
    Commit,
}

fn edits() -> impl Strategy<Value = Vec<Edit>> {
    let name = || 0..NAMES.len();
    let edit = prop_oneof![
        10 => (0..4usize, 0..5usize).prop_map(|(name, line)| Edit::Insert(name, line)),
        2 => name().prop_map(|name| Edit::Insert(name, 0)),
        1 => name().prop_map(Edit::Delete),
        2 => (name(), name()).prop_map(|(from, to)| Edit::Rename(from, to)),
        1 => name().prop_map(Edit::Executable),
        1 => name().prop_map(Edit::Link),
        1 => name().prop_map(Edit::Binary),
        1 => Just(Edit::Commit),
    ];
    prop::collection::vec(edit, 1..4)
}

/// Everything that an edit writes is a token that nobody else writes.
fn script(edits: &[Edit], author: &str) -> String {
    let line = |(number, edit): (usize, &Edit)| {
        let token = format!("token-{author}-{number}");
        match *edit {
            Edit::Insert(name, line) => format!("f='{}'; insert {} {token}", NAMES[name], 1 + 6 * line),
            Edit::Delete(name) => format!("rm -rf '{}'", NAMES[name]),
            Edit::Rename(from, to) => format!("f='{}'; move '{}'", NAMES[to], NAMES[from]),
            Edit::Executable(name) => format!("f='{}'; if is_file; then chmod +x \"$f\"; fi", NAMES[name]),
            Edit::Link(name) => format!("f='{}'; free; ln -s {token} \"$f\"", NAMES[name]),
            Edit::Binary(name) => format!("f='{}'; free; printf '\\0\\n{token}\\n' > \"$f\"", NAMES[name]),
            Edit::Commit => "git add -A; git commit -qm edits --allow-empty".into(),
        }
    };
    format!("{FUNCTIONS}\n{}", edits.iter().enumerate().map(line).collect::<Vec<_>>().join("\n"))
}

/// The lines of all files, wherever they have moved.
fn lines(files: &Files) -> std::collections::BTreeSet<Vec<u8>> {
    let lines = files.values().flat_map(|(_, bytes)| bytes.split(|&byte| byte == b'\n'));
    lines.filter(|line| line.len() > 1).map(<[u8]>::to_vec).collect()
}

fn without(mut files: Files, is_dropped: impl Fn(&Path, u32) -> bool) -> Files {
    files.retain(|path, (mode, _)| !is_dropped(path, *mode));
    files
}

pub fn only_files(files: Files) -> Files {
    without(files, |_, mode| mode & 0o170_000 == 0o040_000)
}

pub fn tracked(folder: &Path) -> Files {
    without(only_files(files_in(folder)), |path, _| path.extension().is_some_and(|end| end == "ign"))
}

/// One side's view: the files that it started from, and those that it has.
fn assert_both_sides_present(start: &Files, agents: &Files, before: &Files, after: &Files) {
    let (started, agent, user) = (lines(start), lines(agents), lines(before));
    let expected = &(&user - &(&started - &agent)) | &(&agent - &started);
    assert_eq!(lines(after), expected);
    let moved_somewhere = |files: &Files| start.keys().any(|path| !files.contains_key(path));
    for path in start.keys().chain(agents.keys()).chain(before.keys()) {
        let (base, ours, theirs) = (start.get(path), before.get(path), agents.get(path));
        // Where only one side has changed a path, it has that side's bytes and mode, unless a rename brought more.
        if theirs == base && (base.is_some() || !moved_somewhere(before)) {
            assert_eq!(after.get(path), ours, "{path:?}");
        } else if ours == base && (base.is_some() || !moved_somewhere(agents)) {
            assert_eq!(after.get(path), theirs, "{path:?}");
        }
    }
}

proptest! {
    #![proptest_config(seeded(std::env::var("PROPTEST_CASES").map_or(4, |cases| cases.parse().unwrap())))]

    #[test]
    fn an_apply_keeps_both_sides_or_changes_nothing(
        first in edits(),
        agents in prop::collection::vec((any::<bool>(), edits(), edits()), 3),
        order in Just(vec![0usize, 1, 2]).prop_shuffle(),
    ) {
        let project = Project::new(
            "mkdir -p d/e; seq 100 130 > a; seq 200 230 > 'b é'; seq 300 330 > d/c; seq 400 430 > d/e/f; echo '*.ign' > .gitignore",
        );
        project.user(&script(&first, "user"));
        let mut finished = Vec::new();
        for (number, (is_working, edits, _)) in agents.iter().enumerate() {
            let agent = project.start(if *is_working { WorktreeFrom::Working } else { WorktreeFrom::Head });
            let start = tracked(&agent.worktree_path());
            project.in_worktree(&agent, &script(edits, &format!("agent{number}")));
            let end = tracked(&agent.worktree_path());
            close(&agent, RunEnd::Finished).unwrap();
            finished.push((agent, start, end));
        }
        for number in order {
            let (agent, start, end) = &finished[number];
            project.user(&script(&agents[number].2, &format!("user{number}")));
            let git_state = || project.user("cksum .git/index; git rev-parse HEAD");
            let (before, git_before) = (project.files(), git_state());
            match apply(agent) {
                Landing::Applied { .. } => {
                    let (before, after) = (only_files(before), only_files(project.files()));
                    assert_both_sides_present(start, end, &before, &after);
                    if number == 0 {
                        undone(agent);
                        prop_assert_eq!(only_files(project.files()), before);
                    }
                }
                landing => {
                    prop_assert_eq!(landing == Landing::NoChanges, start == end);
                    prop_assert_eq!(project.files(), before);
                }
            }
            prop_assert_eq!(git_state(), git_before);
        }
    }
}
