//! The tools whose tasks are programs or settings that are not read. The names of those tasks must tell.

use super::super::part::Kind::{Lint, Tests};
use super::super::part::Language::{self, Elixir, Java, Python, Ruby};
use super::super::project::Folder;
use super::super::words::{has_any, is_among, operands, program_name, values_of};
use super::tools::Tool;
use super::{Flaw, Reach};
use serde_json::Value;

pub const MAVEN_VALUES: &str = "-f --file -s --settings -P -D -T -pl --projects";
const SKIP_TESTS: [&str; 3] = ["-DskipTests", "-DskipTests=true", "-Dmaven.test.skip=true"];
const GRADLE_LINTS: &str = "spotlessCheck ktlintCheck detekt apiCheck checkstyleMain lintKotlin";

/// Returns whether the words start such a tool.
pub fn follow(reach: &mut Reach, folder: Folder, words: &[String]) -> bool {
    let Some((program, arguments)) = words.split_first() else { return false };
    match program_name(program) {
        "mvn" | "mvnw" => follow_maven(reach, folder, arguments),
        "gradle" | "gradlew" => follow_gradle(reach, folder, arguments),
        "rake" => follow_names(reach, folder, Ruby, or_tests(operands("", arguments))),
        "rails" => follow_names(reach, folder, Ruby, operands("", arguments)),
        "mix" => follow_names(reach, folder, Elixir, operands("", arguments).into_iter().take(1).collect()),
        "poe" | "invoke" => follow_names(reach, folder, Python, operands("", arguments)),
        "tox" | "nox" | "hatch" => {
            reach.makes_environment = true;
            follow_names(reach, folder, Python, python_environments(program, arguments));
        }
        "pre-commit" | "pre_commit" | "prek" if has_any("run", arguments) => follow_hooks(reach, folder, arguments),
        _ => return false,
    }
    true
}

/// Without a name, such a tool runs the tests.
fn or_tests(names: Vec<&str>) -> Vec<&str> {
    if names.is_empty() { vec!["test"] } else { names }
}

fn follow_names(reach: &mut Reach, folder: Folder, language: Language, names: Vec<&str>) {
    for name in names {
        reach.follow_task(folder, Some(language), if name == "default" { "test" } else { name }, |_| {});
    }
}

/// An environment such as `py312` runs the tests.
fn python_environments<'a>(program: &str, arguments: &'a [String]) -> Vec<&'a str> {
    if program == "hatch" {
        return operands("", arguments).into_iter().filter(|word| *word != "run").take(1).collect();
    }
    let names = values_of("-e -f -m -s --session", arguments).into_iter().flat_map(|list| list.split(','));
    let is_version = |name: &str| name.strip_prefix("py").is_some_and(|rest| !rest.starts_with(char::is_alphabetic));
    or_tests(names.map(|name| if is_version(name) { "test" } else { name }).collect())
}

/// The goals that a command names, or else the project's own.
pub fn maven_goals(folder: Folder, arguments: &[String]) -> Vec<String> {
    let named = operands(MAVEN_VALUES, arguments);
    let manifest = folder.text("pom.xml");
    let default = manifest.split("<defaultGoal>").nth(1).and_then(|rest| rest.split('<').next()).unwrap_or_default();
    let goals = if named.is_empty() { default.split_whitespace().collect() } else { named };
    goals.into_iter().map(String::from).collect()
}

fn follow_maven(reach: &mut Reach, folder: Folder, arguments: &[String]) {
    let goals = maven_goals(folder, arguments);
    let skips_tests = arguments.iter().any(|word| SKIP_TESTS.contains(&word.as_str()));
    reach.is_partial |= has_any("-pl --projects -Dtest", arguments);
    if !skips_tests && has_any("test package verify install", &goals) {
        reach.add(folder, Some(Java), Tests, "mvn", &[]);
    }
    for goal in goals.iter().filter(|goal| goal.ends_with(":check")) {
        reach.add(folder, Some(Java), Lint, goal, &[]);
    }
}

fn follow_gradle(reach: &mut Reach, folder: Folder, arguments: &[String]) {
    let left_out = values_of("-x --exclude-task", arguments);
    for task in operands("-x --exclude-task", arguments) {
        if task.contains("publish") {
            reach.flaw = reach.flaw.max(Some(Flaw::ReachesOutside));
        } else if is_among("build check test", task) && !left_out.iter().any(|task| is_among("test check", task)) {
            reach.add(folder, Some(Java), Tests, "gradle", &[]);
        } else if is_among(GRADLE_LINTS, task) {
            reach.add(folder, Some(Java), Lint, task, &[]);
        }
    }
}

/// A hook that rewrites a file also fails, so each known one judges.
fn follow_hooks(reach: &mut Reach, folder: Folder, arguments: &[String]) {
    reach.makes_environment = true;
    reach.is_partial |= !has_any("--all-files -a", arguments);
    let settings: Value = serde_saphyr::from_str(&folder.text(".pre-commit-config.yaml")).unwrap_or_default();
    let sources = settings["repos"].as_array().into_iter().flatten();
    for hook in sources.flat_map(|source| source["hooks"].as_array()).flatten() {
        let line =
            hook["entry"].as_str().map_or(hook["id"].as_str().unwrap_or_default().replace('-', " "), String::from);
        let words: Vec<_> = line.split(' ').map(String::from).collect();
        let tool = (0..words.len()).find_map(|at| Tool::starting(&words[at..]));
        let is_run = |tool: &Tool| {
            tool.language == Python && tool.kind != Tests && hook["stages"] != serde_json::json!(["manual"])
        };
        if let Some(tool) = tool.filter(is_run) {
            reach.add(folder, Some(Python), tool.kind, "pre-commit", &[]);
        }
    }
}
