//! The part for a Maven project, whose lints are often goals that `verify` does not reach.

use super::part::{Extra, Part};
use super::project::{Folder, mentions};

const MANIFEST: &str = "pom.xml";
const WRAPPER: &str = if cfg!(windows) { ".\\mvnw" } else { "./mvnw" };
const LINTS: [&str; 4] = ["checkstyle:check", "pmd:check", "spotbugs:check", "spotless:check"];

pub fn part(folder: Folder) -> Part {
    let root = folder.and_above().filter(|above| above.text(MANIFEST).contains("<module>")).last().unwrap_or(folder);
    let program = if root.has("mvnw") { WRAPPER } else { "mvn" };
    let manifest = root.text(MANIFEST);
    let default_goals = manifest.split("<defaultGoal>").nth(1).and_then(|rest| rest.split('<').next());
    let is_run = |goal: &&str| root.project.ci_says(goal) || default_goals.is_some_and(|goals| mentions(goals, goal));
    let goals = LINTS.into_iter().filter(is_run).collect::<Vec<_>>().join(" ");
    // Some read the compiled classes, and a module finds its siblings only once they are compiled.
    let lint = (!goals.is_empty()).then(|| (Extra::Lint, root.step(format!("{program} -B test-compile {goals}"))));
    Part {
        tests: Some(root.step(format!("{program} -B verify"))),
        extras: Vec::from_iter(lint),
        covers_below: true,
        ..Part::default()
    }
}
