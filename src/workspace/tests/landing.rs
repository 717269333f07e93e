use super::*;
use crate::model::{Preview, Unfinished};
use WorktreeFrom::{Head, Working};

#[test]
fn every_kind_of_change_lands_and_is_undone() {
    let project = Project::new(
        r"seq 50 > old; echo d > gone; echo m > mode; printf '\0\1' > binary; printf 'a\r\nb\r\n' > dos; ln -s old link
        echo f > file; mkdir -p folder/in linked; echo f > folder/in/f; echo l > linked/l; echo c > case; echo t > tolink",
    );
    let (agent, summary) = project.finish(
        Head,
        r#"mv old 'nouveau é'; rm gone; chmod +x mode; printf '\0\2' > binary; printf 'c\r\n' >> dos; ln -sfn mode link
        rm file; mkdir file; echo g > file/g; rm -r folder; echo now > folder; rm -r linked; ln -s file linked; mv case CASE
        rm tolink; ln -s dos tolink; echo q > ':(top)*'; echo n > "$(printf 'two\nlines')"; echo d > ./-dash; : > empty"#,
    );
    let renamed = summary.files.iter().find(|file| file.path == Path::new("nouveau é")).unwrap();
    assert_eq!((renamed.renamed_from.as_deref(), &summary.preview), (Some(Path::new("old")), &Preview::Clean));
    let (before, wanted) = (project.files(), files_in(&agent.worktree_path()));
    applied(&agent);
    assert_eq!(project.files(), wanted);
    assert_eq!(project.user("git diff --cached; git branch; git worktree list | wc -l | tr -d ' '"), "* main\n1\n");
    assert_eq!(apply(&agent), Landing::AlreadyApplied);

    project.user("git gc -q --prune=now");
    undone(&agent);
    assert_eq!(project.files(), before);
    assert_eq!(undo(&agent).unwrap(), Landing::NothingToUndo);
    project.open(&agent);
    assert_eq!(files_in(&agent.worktree_path()), wanted);
}

#[cfg(target_os = "linux")]
#[test]
fn a_name_that_is_not_unicode_lands() {
    let project = Project::new("echo 1 > a");
    let (agent, _) = project.finish(Head, r#"echo x > "$(printf 'caf\351')""#);
    applied(&agent);
    assert_eq!(project.user(r#"cat "$(printf 'caf\351')""#), "x\n");
}

#[test]
fn the_users_edits_renames_and_permissions_survive_an_apply_and_its_undo() {
    let project = Project::new("seq 20 > a; seq 100 140 > b");
    let (agent, _) = project.finish(Head, "echo agent >> a; echo agent >> b");
    project.user("(echo user; cat a) > c; mv c a; chmod 600 a; mv b moved");
    applied(&agent);
    assert_eq!(project.user("head -1 a; tail -1 a; tail -1 moved; ls"), "user\nagent\nagent\na\nmoved\n");
    assert_eq!(project.files()[Path::new("a")].0 & 0o777, 0o600);

    project.user("cp a ../a; echo clash >> a");
    let before = project.files();
    assert_eq!(undo(&agent).unwrap(), Landing::UndoBlocked(Obstacle::Conflicts(paths(["a"]))));
    assert_eq!(project.files(), before);
    project.user("(echo later; cat ../a) > a; git add -A; git commit -qm later");
    undone(&agent);
    assert_eq!(project.user("head -2 a; tail -1 a; tail -1 moved"), "later\nuser\n20\n140\n");
}

#[test]
fn nothing_untracked_or_ignored_is_overwritten() {
    let cases = [
        ("echo u > new", "echo a > new", Obstacle::Conflicts(paths(["new"]))),
        (": > new", "echo a > new", Obstacle::Conflicts(paths(["new"]))),
        ("echo u > x.ign", "echo a > x.ign; git add -f x.ign", Obstacle::InTheWay(paths(["x.ign"]))),
        ("echo u > d/x.ign", "rm -r d; echo a > d", Obstacle::InTheWay(paths(["d/x.ign"]))),
        ("ln -s d l.ign", "mkdir l.ign; echo a > l.ign/n; git add -f .", Obstacle::InTheWay(paths(["l.ign"]))),
        ("mv d ../d; ln -s ../d d", "echo a > d/n", Obstacle::Conflicts(paths(["d"]))),
        ("git init -q own", "echo a > own", Obstacle::InTheWay(paths(["own/.git"]))),
        ("git update-index --assume-unchanged a; echo u >> a", "echo a > a", Obstacle::Unseen(paths(["a"]))),
        ("git update-index --skip-worktree a; echo u >> a", "rm a", Obstacle::Unseen(paths(["a"]))),
    ];
    for (user, work, expected) in cases {
        let project = Project::new("echo 1 > a; mkdir d; echo 1 > d/f; echo '*.ign' > .gitignore");
        let (agent, _) = project.finish(Head, &format!("echo also > first; {work}"));
        project.user(user);
        match project.refused(&agent) {
            Obstacle::InTheWay(files) if files[0].starts_with("own/.git") => assert!(user.contains("own")),
            obstacle => assert_eq!(obstacle, expected, "{user}"),
        }
    }
}

#[test]
fn line_endings_and_filters_are_as_in_the_users_files() {
    let project = Project::new(
        r"git config core.autocrlf true; git config core.safecrlf false
        git config filter.rot.clean 'tr a-z n-za-m'; git config filter.rot.smudge 'tr a-z n-za-m'
        git config filter.strip.clean 'grep -v output'; git config filter.strip.smudge cat
        printf '*.rot filter=rot -text\n*.nb filter=strip -text\nunix* text eol=lf\n' > .gitattributes
        printf 'a\r\n' > dos; printf 'a\n' > plain; printf 'a\r\n' > unix-saved-as-dos; echo abc > s.rot; printf 'cell\noutput\n' > n.nb",
    );
    project.user("git config core.safecrlf true");
    let script =
        r"printf 'b\r\n' >> dos; printf 'b\r\n' >> plain; echo b >> unix-saved-as-dos; echo def >> s.rot; echo n > new";
    let (agent, _) = project.finish(Working, script);
    let before = project.files();
    applied(&agent);
    assert_eq!(project.user("cat dos plain unix-saved-as-dos s.rot new"), "a\r\nb\r\na\nb\na\r\nb\r\nabc\ndef\nn\n");
    undone(&agent);
    assert_eq!(project.files(), before);

    // Git does not hold the notebook's output, so no undo could bring it back.
    let (agent, _) = project.finish(Working, "echo more >> n.nb");
    assert_eq!(project.refused(&agent), Obstacle::Unseen(paths(["n.nb"])));
}

#[test]
fn an_undo_removes_an_ignored_file_that_the_apply_added_and_no_other() {
    let project = Project::new("printf 'dist/\\n.env\\n' > .gitignore");
    project.user("mkdir dist; echo u > dist/user; echo key > .env");
    let before = project.files();
    let (agent, _) = project.finish(Head, "mkdir dist; echo a > dist/a; git add -f dist; echo dist/ > .gitignore");
    applied(&agent);
    undone(&agent);
    assert_eq!(project.files(), before);
}

#[test]
fn a_conflict_is_settled_in_the_worktree() {
    let project = Project::new("echo 1 > a; echo 1 > b");
    let (agent, _) = project.finish(Head, "echo agent > a; echo agent > own");
    assert_eq!(resolve(&agent).unwrap(), Landing::NoConflict);
    project.user("echo user > a; echo user > b; echo user > untracked");
    let conflict = Obstacle::Conflicts(paths(["a"]));
    assert_eq!(project.refused(&agent), conflict);

    let before = project.files();
    disk::remove_folder(&agent.worktree_path()).unwrap();
    assert_eq!(
        resolve(&agent).unwrap(),
        Landing::Resolving { obstacle: conflict, conflicts: paths(["a"]), others: vec![] }
    );
    assert_eq!(project.files(), before);
    let seen = project.in_worktree(&agent, "cut -c1-7 a b untracked own");
    assert_eq!(seen, "<<<<<<<\nuser\n=======\nagent\n>>>>>>>\nuser\nuser\nagent\n");

    let unsettled = Obstacle::Unfinished(Unfinished::Conflicts(paths(["a"])));
    assert_eq!(project.run(&agent, "git commit -qam markers").preview, Preview::Blocked(unsettled.clone()));
    assert_eq!(project.refused(&agent), unsettled);
    let summary = project.run(&agent, "echo both > a");
    assert_eq!((changed(&summary), summary.mergeable), (paths(["a", "own"]), None));
    applied(&agent);
    assert_eq!(project.user("cat a b untracked own"), "both\nuser\nuser\nagent\n");
}

#[test]
fn discarded_changes_can_be_applied_until_their_refs_are_forgotten() {
    let project = Project::new("echo 1 > a");
    let (agent, _) = project.finish(Head, "echo 2 > a");
    project.in_worktree(&agent, "echo 'by hand' > b");
    assert_eq!(discard(&agent, false).unwrap(), Landing::Discarded { is_recoverable: true, notes: Vec::new() });
    assert_eq!(project.user("git reflog expire --expire=now --all; git gc -q --prune=now; git branch"), "* main\n");
    // A later run that changes nothing does not displace them.
    project.open(&agent);
    assert_eq!(project.in_worktree(&agent, "cat a"), "1\n");
    close(&agent, RunEnd::Finished).unwrap();
    assert!(patch(&agent).contains("+by hand"));
    assert_eq!(applied(&agent), paths(["a", "b"]));

    // It goes on from the files that it has changed.
    assert_eq!(changed(&project.run(&agent, "cat a b > c")), paths(["c"]));
    applied(&agent);
    forget(&agent).unwrap();
    assert_eq!(project.user("cat c; git for-each-ref --format='%(refname)'"), "2\nby hand\nrefs/heads/main\n");
    assert_eq!(std::fs::read_dir(&agent.folder).unwrap().count(), 2);
}

#[test]
#[ignore = "`npm run test:slow` runs it"]
fn slow_the_changes_are_the_agents_alone_whatever_it_does_to_its_history() {
    let cases = [
        "git merge -q --no-edit main",
        "git rebase -q main",
        "echo early > own; git add own; git commit -q --amend --no-edit",
        "git reset -q HEAD~",
        "git reset -q --hard main",
        "git reset -q --hard HEAD~",
        "git checkout -q other",
        "git checkout -q --detach",
    ];
    for script in cases {
        let project = Project::new("echo 1 > a");
        project.user("git branch other; echo uncommitted > a; echo untracked > u");
        let agent = project.start(Working);
        project.user("echo later > later; git add later; git commit -qm later");
        let branches = project.user("git rev-parse main other");
        assert_eq!(changed(&project.run(&agent, &format!("{script}; echo x > own"))), paths(["own"]), "{script}");
        assert_eq!(applied(&agent), paths(["own"]));
        assert_eq!(project.user("git rev-parse main other"), branches);
    }
}

#[test]
fn a_branch_merges_with_git_and_then_has_nothing_waiting() {
    let project = Project::new("echo 1 > a");
    let (agent, summary) = project.finish(Head, "echo 2 > a; git commit -qam own; git checkout -q --detach HEAD~");
    assert_eq!(project.user(&format!("git merge -q {}; cat a", summary.mergeable.unwrap())), "2\n");
    assert_eq!(applied(&agent), paths([]));
    assert_eq!(project.user("git branch"), "* main\n");
}
