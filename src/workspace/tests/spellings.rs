//! A disk that ignores case.

use super::*;
use crate::model::{ApplyOptions, Target};
use WorktreeFrom::{Head, Working};
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

/// A Mac's temporary folder is on such a disk. Elsewhere one is mounted.
struct Disk {
    root: tempfile::TempDir,
    server: Option<Child>,
}

impl Disk {
    fn new() -> Option<Disk> {
        let root = crate::os::files::private_temp_folder().unwrap();
        let folders = ["storage", "disk"].map(|name| root.path().join(name));
        folders.iter().for_each(|folder| std::fs::create_dir(folder).unwrap());
        if root.path().join("DISK").exists() {
            return Some(Disk { root, server: None });
        }
        let mut command = Command::new("/usr/bin/python3");
        command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/case-blind-disk.py")).args(folders);
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok();
        let output = server.as_mut().and_then(|server| server.stdout.take());
        let is_mounted = output.is_some_and(|output| BufReader::new(output).lines().next().is_some());
        is_required(is_mounted, "FUSE and python3-fusepy").then_some(Disk { root, server })
    }

    fn project(&self, script: &str) -> Project {
        let project = Project::inside(&self.root.path().join("disk"), script);
        assert_eq!(project.user("git config core.ignoreCase"), "true\n");
        project
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        if let Some(server) = &mut self.server {
            // This closes its stdin.
            server.wait().unwrap();
        }
    }
}

fn commit(agents: &[&Agent]) -> Vec<Landing> {
    land_all(agents, &ApplyOptions { target: Target::Commit, ..ApplyOptions::default() }).0
}

#[test]
#[ignore = "`npm run test:slow` runs it"]
fn slow_a_rename_of_case_lands_and_can_be_undone_and_committed() {
    let Some(disk) = Disk::new() else { return };
    let project =
        disk.project("mkdir ui; echo b > button.js; echo c > ui/card.js; echo button > app; echo .x > .gitignore");
    project.user("echo ignored > ui/.x");
    let before = project.files();
    let (agent, _) = project
        .finish(Head, "mv button.js t; mv t Button.js; echo other > Button.js; mv ui t; mv t UI; echo Button > app");
    applied(&agent);
    assert_eq!(project.user("LC_ALL=C ls . UI"), ".:\nButton.js\nUI\napp\n\nUI:\ncard.js\n");
    undone(&agent);
    assert_same_files(&project.files(), &before);

    applied(&agent);
    let (follower, _) = project.finish(Working, "ls > seen");
    assert_eq!(project.in_worktree(&follower, "grep -x -e Button.js -e UI seen"), "Button.js\nUI\n");
    let landings = commit(&[&agent]);
    assert!(matches!(landings[..], [Landing::Applied { commit: Some(_), .. }]), "{landings:?}");
    let tracked = ".gitignore\nButton.js\nUI/card.js\napp\n";
    assert_eq!(project.user("git status --porcelain; git ls-tree -r --name-only HEAD"), tracked);
    assert_eq!(project.user("git ls-files; cat Button.js UI/.x"), format!("{tracked}other\nignored\n"));
}

#[test]
#[ignore = "`npm run test:slow` runs it"]
fn slow_two_files_that_the_disk_takes_for_one_never_get_each_others_content() {
    let Some(disk) = Disk::new() else { return };
    let project = disk.project("echo 1 > a");
    project.user(
        "for name in xt_MARK.h xt_mark.h Docs/one docs/two; do
            git update-index --add --cacheinfo 100644,$(echo $name | git hash-object -w --stdin),$name
        done
        git commit -qm twins; git reset -q --hard",
    );
    for (round, (from, script)) in [(Head, ":"), (Working, ":"), (Head, "git commit -qam own")].into_iter().enumerate()
    {
        let (agent, summary) = project.finish(from, &format!("echo {round} > a; {script}"));
        assert_eq!((changed(&summary), summary.stranded), (paths(["a"]), vec![]), "{script}");
        assert!(matches!(commit(&[&agent])[..], [Landing::Applied { commit: Some(_), .. }]));
        assert_eq!(project.user("git show HEAD:xt_MARK.h HEAD:xt_mark.h"), "xt_MARK.h\nxt_mark.h\n");
    }
    // Nobody can tell which of the two an edit is meant for.
    for script in ["", "git commit -qam own", "git add xt_mark.h"] {
        let (_, summary) = project.finish(Head, &format!("echo x > b; echo edit >> xt_mark.h; {script}"));
        assert_eq!(
            (changed(&summary), summary.stranded),
            (paths(["b"]), paths(["xt_MARK.h", "xt_mark.h"])),
            "{script}"
        );
    }
}

#[test]
fn of_two_agents_that_add_one_name_in_two_spellings_the_first_lands() {
    let Some(disk) = Disk::new() else { return };
    let project = disk.project("echo 1 > a");
    let agents = ["Utils.js", "utils.js", "other"].map(|name| project.finish(Head, &format!("echo {name} > {name}")).0);
    let (landings, _) = land_all(&agents.each_ref(), &ApplyOptions::default());
    assert!(
        matches!(landings[..], [Landing::Applied { .. }, Landing::Held(_), Landing::Applied { .. }]),
        "{landings:?}"
    );
    assert_eq!(landings[1], Landing::Held(Obstacle::InTheWay(paths(["Utils.js", "utils.js"]))));
    assert_eq!(project.user("LC_ALL=C ls; cat utils.js"), "Utils.js\na\nother\nUtils.js\n");
}
