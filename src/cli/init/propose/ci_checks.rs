//! The checks beside the usual tests that CI runs through a toolchain's own programs, in CI's own words.

use super::is_among;
use super::part::Extra::{self, Format, Lint, Suite, Types};
use super::project::{Project, mentions};

/// The tools, and the usual names of tasks, for each kind.
const CHECKERS: [(Extra, &str); 3] = [
    (Types, "phpstan psalm dialyzer srb steep typecheck check:types check"),
    (Lint, "lint phpcs credo rubocop standardrb"),
    (Format, "fmt format pint php-cs-fixer ecs"),
];
/// A formatter rewrites files without one of these.
const ONLY_CHECKS: &str = "--check --check-formatted --dry-run --test";
/// A command with one of these installs, rewrites files, reports to a service, or only prepares a check.
const UNFIT: &str = "install update require remove global bin -a -A --autocorrect --fix --shepherd --version --plt";
/// Such a suite needs more than a worktree has, repeats the tests, or is none.
const UNFIT_SUITES: [&str; 10] =
    ["e2e", "integration", "browser", "system", "docker", "cov", "watch", "update", "setup", "prepare"];

/// `starts` are the ways in which the toolchain's commands begin. What the `known` extras do is left out.
pub fn beyond(project: &Project, starts: &[&str], tests: &str, known: &[&str]) -> Vec<(Extra, String)> {
    let mut found: Vec<(Extra, String)> = Vec::new();
    let commands = || project.ci_jobs().flat_map(str::lines).filter_map(plain_command);
    // Beside the usual tests, a task with a like name mostly repeats them on another runtime.
    let runs_usual_tests = commands().any(|line| format!("{line} ").starts_with(&format!("{tests} ")));
    for line in commands() {
        let Some(rest) = starts.iter().find_map(|start| line.strip_prefix(start)) else { continue };
        let name = rest.split(' ').next().unwrap_or_default();
        let suite = (!runs_usual_tests && is_suite(name)).then_some(Suite);
        let Some(kind) = kind_of(name).or(suite) else { continue };
        let has_any = |list: &str| rest.split(' ').any(|word| is_among(list, word));
        let mut earlier = known.iter().copied().chain(found.iter().map(|(_, line)| line.as_str()));
        let is_new = !earlier.any(|other| mentions(other, name));
        if is_new && !has_any(UNFIT) && (kind != Format || has_any(ONLY_CHECKS)) {
            found.push((kind, line.to_owned()));
        }
    }
    found
}

fn kind_of(name: &str) -> Option<Extra> {
    CHECKERS.into_iter().find(|(_, names)| is_among(names, name)).map(|(kind, _)| kind)
}

fn is_suite(name: &str) -> bool {
    (name.starts_with("test.") || name.starts_with("test:")) && !UNFIT_SUITES.iter().any(|word| name.contains(word))
}

/// Go's flag for the build tags without which CI never tests the whole module, or nothing.
pub fn go_tags(project: &Project) -> String {
    fn tags_in(line: &str) -> Option<&str> {
        let (_, rest) = line.split_once("-tags")?;
        let tags = rest.trim_start_matches([' ', '=']).split(' ').next()?.trim_matches(['"', '\'']);
        let is_plain =
            !tags.is_empty() && tags.chars().all(|letter| letter.is_ascii_alphanumeric() || "_,".contains(letter));
        (is_plain && !UNFIT_SUITES.iter().any(|word| tags.contains(word))).then_some(tags)
    }
    let lines =
        project.ci_jobs().flat_map(str::lines).filter(|line| mentions(line, "go test") && line.contains(" ./..."));
    let of_each: Option<Vec<_>> = lines.map(tags_in).collect();
    let fewest = of_each.into_iter().flatten().min_by_key(|tags| tags.len());
    fewest.map(|tags| format!(" -tags {tags}")).unwrap_or_default()
}

/// The command on a line of a CI file, if it means the same in any shell. A last argument that CI fills in is dropped.
fn plain_command(line: &str) -> Option<&str> {
    let value = line.trim().trim_start_matches("- ").trim_start_matches("run:").trim().trim_matches(['"', '\'']);
    let filled_in = value.split_once(" ${{").filter(|(_, rest)| rest.ends_with("}}"));
    let command = filled_in.map_or(value, |(before, _)| before);
    command.chars().all(|letter| letter.is_ascii_alphanumeric() || " -_./:=".contains(letter)).then_some(command)
}
