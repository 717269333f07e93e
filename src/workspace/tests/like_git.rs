//! A commit is the one that `git commit` would have made, and the user's git never finds it half made.

use super::commits::{committed, hook, state, to};
use super::*;
use crate::model::{ApplyOptions, Refusal, Target};
use WorktreeFrom::Head;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

/// One of each row is chosen.
const SETTINGS: [&[&str]; 8] = [
    &["commit.cleanup strip", "commit.cleanup verbatim", "commit.cleanup scissors", "commit.cleanup whitespace"],
    &["core.commentChar ';'"],
    &["commit.verbose true"],
    &["author.name 'An Author'", "committer.email committer@example.org", "user.name 'Zoë O.'"],
    &["i18n.commitEncoding ISO-8859-1"],
    &["core.autocrlf input", "core.fileMode false"],
    &["commit.gpgSign true"],
    &["--global includeIf.gitdir:~/link/.path ~/work", "--global \"includeIf.gitdir:~/my project/.path\" ~/work"],
];
const FIX: &str = "for f in $(git diff --cached --name-only --diff-filter=d); do tr -d ' ' < $f > ~/fixed; cmp -s $f ~/fixed || { cat ~/fixed > $f; fixed=\"$fixed $f\"; }; done";
const MESSAGES: [&str; 4] = [
    "Subject",
    "\n  Subject  \n\n\n# hash\n; semicolon\nBody é\t\n\n",
    "Subject\n\n# ------------------------ >8 ------------------------\nbelow",
    "# only a comment",
];
const WORK: &str = "echo 'a b' >> a; printf 'one\\r\\n' > new; chmod +x new; rm gone";

fn hooks() -> [(&'static str, Vec<String>); 4] {
    let pre_commit = vec![
        format!("{FIX}; git add -- $fixed"),
        format!("{FIX}; test -z \"$fixed\""),
        "git diff --cached --stat > made; git add made".into(),
        "git config user.email > who; git branch --show-current >> who; git add -A".into(),
        "exit 1".into(),
    ];
    let prepare = vec!["echo \"; from $2\" >> \"$1\"".into(), "wc -c < \"$1\" > ~/size; cat ~/size >> \"$1\"".into()];
    let signed_off = "printf '\\n\\n# note\\nBy: %s <%s> %s \\n' \"$GIT_AUTHOR_NAME\" \"$GIT_AUTHOR_EMAIL\" \"${GIT_AUTHOR_DATE%%[0-9]*}\" >> \"$1\"";
    let post_commit = vec!["echo \"$GIT_AUTHOR_EMAIL $(git config user.email)\" > ~/after".into()];
    [
        ("pre-commit", pre_commit),
        ("prepare-commit-msg", prepare),
        ("commit-msg", vec![signed_off.into()]),
        ("post-commit", post_commit),
    ]
}

/// All of HEAD but its times, and the signature's own bytes.
fn outcome(project: &Project) -> String {
    project.user(
        "git cat-file commit HEAD | LC_ALL=C sed -E -e 's/> [0-9]+ [-+][0-9]{4}$/>/' -e '/^gpgsig/,/END SSH/{/^ /d;}' | od -c
        git status --porcelain; cat ~/after; : > ~/after",
    )
}

/// The agent is spawned, and its changes are landed, by a person who has come through `~/link`.
fn through_link(project: &Project, agent: &mut Agent) {
    let mut env = crate::protocol::Env::of_this_process();
    env.set("PWD", project.path.with_file_name("link").to_string_lossy());
    let job = Job::default().with_env(env.into());
    let (plan, _) = worktree::plan::plan(&project.path, "a", Head, false, &job).unwrap();
    agent.spec.worktree.as_mut().unwrap().reached_as = plan.reached_as;
}

#[test]
fn for_random_settings_and_hooks_the_commit_equals_that_of_git() {
    compare_with_git(0..3);
}

#[test]
#[ignore = "`npm run test:slow` runs it"]
fn slow_more_settings_and_hooks() {
    compare_with_git(3..10);
}

#[test]
#[ignore = "takes minutes; `npm run test:slow` runs it"]
fn slow_many_more_settings_and_hooks() {
    compare_with_git(10..100);
}

fn compare_with_git(seeds: std::ops::Range<u8>) {
    for seed in seeds {
        let mut dice = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
        let mut roll = |sides: usize| dice.next_u32() as usize % sides;
        let project = Project::new("echo 1 > a; echo 1 > gone");
        project.user(
            "ln -s \"$PWD\" ~/link; printf '[user]\\nemail=work@example.org\\n' > ~/work; : > ~/after
            ssh-keygen -q -t ed25519 -N '' -f ~/key; git config gpg.format ssh; git config user.signingKey ~/key",
        );
        println!("Seed {seed}");
        for row in SETTINGS {
            if let Some(setting) = row.get(roll(row.len() + 1)) {
                println!("{setting}");
                project.user(&format!("git config {setting}"));
            }
        }
        for (name, scripts) in hooks() {
            if let Some(script) = scripts.get(roll(scripts.len() + 1)) {
                println!("{name}: {script}");
                hook(&project, name, script);
            }
        }
        let message = MESSAGES[roll(MESSAGES.len())];
        std::fs::write(project.path.with_file_name("message"), format!("{message}.")).unwrap();
        let first = project.user("git rev-parse HEAD");
        // A person whose hook has fixed a file adds it, and tries once more.
        project.user(&format!(
            "cd ~/link; {WORK}; message=$(cat ~/message); try() {{ git add a new; git commit -qm \"${{message%.}}\"; }}
            git rm -q gone; try || try || git reset -q --hard"
        ));
        let expected = outcome(&project);
        project.user(&format!("git reset -q --hard {first}"));

        let (mut agent, _) = project.plan(Head);
        through_link(&project, &mut agent);
        project.run(&agent, WORK);
        let options = ApplyOptions { target: Target::Commit, message: Some(message.into()), ..ApplyOptions::default() };
        let (landings, _) = land_all(&[&agent], &options);
        assert_eq!(outcome(&project), expected, "{message:?} {landings:?}");
    }
}

#[test]
fn a_hook_that_adds_everything_commits_neither_copies_nor_what_the_set_up_made() {
    let mut project = Project::new("echo .env > .gitignore; echo .env > .worktreeinclude; echo 1 > lock");
    project.user("echo key > .env");
    project.setup = Some("mkdir -p deps; echo x > deps/x; echo 2 > lock".into());
    let (agent, _) = project.finish(Head, "echo other > .gitignore; echo work > a");
    hook(&project, "pre-commit", "git add -A");
    committed(Target::Commit, &[&agent]);
    assert_eq!(project.user("git show --format= --name-only"), ".gitignore\na\n");
}

#[test]
fn a_fixers_fix_is_kept_and_costs_one_check() {
    let mut project = Project::new("echo 1 > a");
    project.check = Some("true".into());
    let (agent, _) = project.finish(Head, "echo 'a b' > a");
    hook(&project, "pre-commit", &format!("{FIX}; test -z \"$fixed\""));
    let (landings, ran) = land_all(&[&agent], &ApplyOptions { target: Target::Commit, ..ApplyOptions::default() });
    assert!(matches!(landings[..], [Landing::Applied { .. }]), "{landings:?}");
    assert_eq!(ran, ["true"]);
    assert_eq!(project.user("git show HEAD:a; cat a; git status --porcelain"), "ab\nab\n");
}

#[test]
fn of_a_hook_that_says_much_the_end_is_reported() {
    let project = Project::new("echo 1 > a");
    let (agent, _) = project.finish(Head, "echo 2 > a");
    hook(&project, "pre-commit", "seq 500000; exit 3");
    let Landing::Held(Obstacle::HookRefused { output, .. }) = to(Target::Commit, &[&agent]).remove(0) else { panic!() };
    assert!(output.len() < 2100 && output.ends_with("500000 (exit status: 3)"), "{output}");
}

#[test]
fn a_git_command_that_the_user_begins_during_the_check_moves_nothing() {
    let lock = Refusal::IndexLocked as fn(PathBuf) -> Refusal;
    let merge = |_| Refusal::OperationOpen("merge".into());
    for (file, refusal) in [("index.lock", lock), ("MERGE_HEAD", merge)] {
        let mut project = Project::new("echo 1 > a");
        project.check = Some(format!("test ! -e u || git rev-parse HEAD > \"$USERS/.git/{file}\""));
        let (agent, _) = project.finish(Head, "echo new > b");
        project.user("echo u > u; git add u; git commit -qm u");
        let before = state(&project);
        let file = project.path.join(".git").join(file);
        assert_eq!(to(Target::Commit, &[&agent]), [Landing::Refused(refusal(file.clone()))]);
        assert_eq!(state(&project), before);
        std::fs::remove_file(file).unwrap();
        assert!(!project.path.join(".git/index.lock").exists());
    }
}

#[test]
fn the_user_cannot_commit_between_the_move_of_the_branch_and_that_of_the_index() {
    for at in 1.. {
        let project = Project::new("echo 1 > a");
        let (agent, _) = project.finish(Head, "echo new > b");
        assert!(swaps::interrupted(at, swaps::kill, || to(Target::Commit, &[&agent])).is_none());
        let has_moved = project.user("git ls-tree --name-only HEAD b") == "b\n";
        project.user("echo 2 > a; git commit -qam user || :");
        // It finds its own lock, and completes or takes back what was cut short.
        to(Target::Commit, &[&agent]);
        assert_eq!(project.user("git show HEAD:b; git commit -qam again --allow-empty; git show HEAD:b"), "new\nnew\n");
        if has_moved {
            break;
        }
    }
}

#[test]
fn a_commit_that_a_shallow_clone_has_pushed_is_not_taken_back() {
    let project = Project::new("echo 1 > a");
    project.user(r#"cd; mv "$USERS" origin; git clone -q --depth 1 "file://$PWD/origin" "$USERS"; cd "$USERS"; git checkout -qb topic"#);
    let (agent, _) = project.finish(Head, "echo 2 > a");
    committed(Target::Commit, &[&agent]);
    undone(&agent);
    committed(Target::Commit, &[&agent]);
    let on_top = "git -C ~/origin branch -D other; git push -q origin topic; cd ~/origin; git checkout -q topic; git commit -q --allow-empty -m more";
    for push in ["git push -q origin HEAD:other", on_top] {
        project.user(push);
        assert!(matches!(undo(&agent).unwrap(), Landing::NeedsRevert(_)), "{push}");
    }
    project.user("mv ~/origin ~/away");
    let said = format!("{:?}", undo(&agent));
    assert!(said.contains("only origin knows"), "{said}");
    assert_eq!(project.user("git show HEAD:a"), "2\n");
}

#[test]
fn a_later_commit_has_a_message_of_its_own() {
    let project = Project::new("echo 1 > a");
    let (mut agent, _) = project.finish(Head, "echo 2 > a; echo b > b");
    agent.runs[0].end.as_mut().unwrap().preview = "Commit message: The first".into();
    let only_a = ApplyOptions { target: Target::Commit, paths: vec!["a".into()], ..ApplyOptions::default() };
    land_all(&[&agent], &only_a);
    committed(Target::Commit, &[&agent]);
    let end = Some(crate::model::End::new(wall_clock(), None));
    agent.runs.push(Run { task: "Add c".into(), queued_at: wall_clock() + 1, end, ..Run::default() });
    project.run(&agent, "echo c > c");
    committed(Target::Commit, &[&agent]);
    assert_eq!(project.user("git log -3 --format=%s"), "add c\nupdate b\nThe first\n");
}
