//! What a sequence is made of: repositories, and scripts for the user, the agents and the checks.

use super::super::*;
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use std::sync::LazyLock;

/// The first four are in the first commit.
const NAMES: [&str; 9] = ["a", "b é", "d/c", "p.png", "d", "a/x", "new", "d/n.png", "d/hidden.ign"];

const FIRST_FILES: &str = r"mkdir d; seq 100 120 > a; seq 200 220 > 'b é'; seq 300 320 > d/c; printf '\0\n400\n' > p.png
echo 500 > stamp; echo '*.ign' > .gitignore";

const SETTINGS: [&str; 30] = [
    "core.autocrlf true",
    "core.autocrlf input",
    "core.eol crlf",
    "core.fileMode false",
    "core.ignoreStat true",
    "core.splitIndex true; git config index.skipHash false",
    "core.logAllRefUpdates false",
    "core.sharedRepository group",
    "core.bigFileThreshold 20",
    "core.abbrev 4",
    "core.hooksPath \"$(git rev-parse --absolute-git-dir)/all-hooks\"",
    "core.worktree \"$PWD\"; git config extensions.worktreeConfig true",
    "feature.manyFiles true",
    "status.showUntrackedFiles no",
    "status.renames copies",
    "color.ui always",
    "diff.noprefix true",
    "diff.renames false",
    "diff.external false",
    "log.showSignature true",
    "merge.conflictStyle diff3",
    "merge.default union",
    "merge.directoryRenames true",
    "merge.renormalize true",
    "merge.renames false",
    "rerere.enabled true",
    "rebase.autoStash true",
    "branch.autoSetupMerge always",
    "transfer.fsckObjects true",
    "i18n.commitEncoding latin1",
];

/// A line of `.gitattributes`, and what it needs.
const ATTRIBUTES: [(&str, &str); 10] = [
    ("* text=auto", ":"),
    ("* text=auto eol=crlf", ":"),
    ("* ident", ":"),
    ("a merge=ours", "git config merge.ours.driver true"),
    ("[ab]* merge=union", ":"),
    ("a merge=loud", "git config merge.loud.driver 'echo Merging; git merge-file --union %A %O %B || exit 1'"),
    ("* conflict-marker-size=32", ":"),
    ("b* binary", ":"),
    ("d/* -diff", ":"),
    ("d/* filter=turn", "for way in clean smudge; do git config filter.turn.$way 'tr 0-9a-z 5-90-4n-za-m'; done"),
];

const USERS_COMMANDS: [&str; 14] = [
    "git add -A",
    "git add -A; git commit -qm user --allow-empty",
    "git add -A; git commit -qm user --allow-empty",
    "git commit -qm amended --amend --allow-empty",
    "git stash -qu",
    "git stash pop -q",
    "git reset -q --hard",
    "git clean -qfdx",
    "git checkout -qB other",
    "git checkout -q main",
    "git checkout -q --detach",
    "git branch -qD other",
    "git add -A; git commit -qm user --allow-empty; git rebase -q -x false HEAD~",
    "git reflog expire --expire=now HEAD; git gc -q --prune=now",
];

const AGENTS_COMMANDS: [&str; 17] = [
    "git add -A",
    "git add -A; git commit -qm agent",
    "git add -A; git commit -qm agent",
    "git add -A; git commit -qm amended --amend",
    "git reset -q HEAD~",
    "git reset -q --hard",
    "git stash -q; git stash pop -q || git reset -q --hard",
    "git stash -qu",
    "git checkout -qB side",
    "git checkout -q --detach",
    "git add -A; git commit -qm agent; git merge -q --no-edit main || git reset -q --hard",
    "git add -A; git commit -qm agent; git rebase -q main || git rebase --abort",
    "git branch -f other; git tag -f v1",
    "git config core.hooksPath \"$PWD/hooks\"; git config user.name Agent",
    "hooks=$(git rev-parse --git-path hooks); case $hooks in $PWD/*) ;; *) mkdir -p \"$hooks\"; : > \"$hooks/pre-push\"; esac",
    "echo '* text=auto' >> .gitattributes",
    "git gc -q --prune=now",
];

const CHECKS: [&str; 7] = [
    "git clean -qfdx",
    "git stash -qu; git reset -q --hard main",
    "git checkout -qf --detach main",
    "echo by-check > stamp; echo by-check > coverage",
    "echo by-check > coverage; git add -A; git commit -qm check",
    "rm -rf ./*",
    "git config user.name Check; git branch -f other",
];

static HAS_LFS: LazyLock<bool> = LazyLock::new(|| has_program("git-lfs"));
static HAS_CRYPT: LazyLock<bool> = LazyLock::new(|| has_program("git-crypt"));
static HAS_REFTABLE: LazyLock<bool> = LazyLock::new(|| has_git(WITH_REFTABLE));

pub struct Dice {
    random: TestRng,
    words: usize,
    has_lfs: bool,
}

impl Dice {
    pub fn new(seed: u64) -> Dice {
        let random = TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4));
        Dice { random, words: 0, has_lfs: false }
    }

    pub fn below(&mut self, end: usize) -> usize {
        self.random.random_range(0..end)
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    pub fn word(&mut self, author: &str) -> String {
        self.words += 1;
        format!("by-{author}-{}", self.words)
    }

    /// The scripts for before and after the first commit.
    pub fn repository(&mut self) -> (String, String) {
        let (mut first, mut then) = (Vec::new(), Vec::new());
        match self.below(10) {
            0 | 1 if *HAS_REFTABLE => first.push("rm -rf .git; git init -q --ref-format=reftable".to_owned()),
            2 => first.push("rm -rf .git; git init -q --object-format=sha256".into()),
            3 => first.push("git init -q --separate-git-dir ~/apart".into()),
            4 => then
                .push("git config core.splitIndex false; git sparse-checkout set --cone --sparse-index d".to_owned()),
            _ => {}
        }
        first.push(FIRST_FILES.into());
        for _ in 0..self.below(3) {
            let (line, needs) = self.pick(&ATTRIBUTES);
            first.push(format!("echo '{line}' >> .gitattributes; {needs}"));
        }
        // Each of these programs takes many times as long to start as git.
        match self.below(24) {
            0 | 1 if *HAS_LFS => {
                self.has_lfs = true;
                first.push(format!("git lfs install {}", self.pick(&["", "--skip-smudge"])));
                first.extend(self.one_in(2).then(|| "git lfs track '*.png'".into()));
            }
            2 | 3 if *HAS_CRYPT => first.push("git-crypt init; echo 'b* filter=git-crypt' >> .gitattributes".into()),
            _ => {}
        }
        first.extend((0..self.below(4)).map(|_| format!("git config {}", self.pick(&SETTINGS))));
        then.extend(self.one_in(3).then(|| "echo by-user-stash >> stamp; git stash -q".into()));
        then.push(self.edit("user"));
        (first.join("\n"), then.join("\n"))
    }

    pub fn edit(&mut self, author: &str) -> String {
        let (word, name) = (self.word(author), self.pick(&NAMES));
        match self.below(20) {
            0..10 => format!("f='{}'; insert {} {word}", self.pick(&NAMES[..3]), self.pick(&[1, 10, 20])),
            10 | 11 => format!("f='{name}'; insert 1 {word}"),
            12 => format!("rm -rf '{name}'"),
            13 | 14 => format!("f='{name}'; move '{}'", self.pick(&NAMES[..4])),
            15 => format!("f='{name}'; if is_file; then chmod {} \"$f\"; fi", self.pick(&["+x", "600"])),
            16 => format!("f='{name}'; free; ln -s {word} \"$f\""),
            17 => format!(r#"f='{name}'; free; printf '{word}\r\n' > "$f"; chmod 600 "$f""#),
            _ => format!(r#"f='{}'; free; printf '\0\n{word}\n' > "$f""#, self.pick(&["p.png", "d/n.png", name])),
        }
    }

    pub fn users_script(&mut self) -> String {
        let (edit, command) = (self.edit("user"), self.pick(&USERS_COMMANDS));
        match self.below(3) {
            0 => edit,
            1 => format!("{{ {command}; }} || :; {edit}"),
            _ => format!("{edit}; {{ {command}; }} || :"),
        }
    }

    pub fn agents_command(&mut self) -> &'static str {
        if self.has_lfs && self.one_in(2) {
            return "git lfs track '*.png'; git add --renormalize .";
        }
        self.pick(&AGENTS_COMMANDS)
    }

    pub fn check(&mut self) -> &'static str {
        self.pick(&CHECKS)
    }
}
