//! Proposes a set-up, a check and what to copy, from a project's own files. The check is what CI runs, as far as a
//! worktree can run it. Installing is the slow part of a start, so a worktree copies what the checkout has installed or
//! built, and its set-up only brings that up to date.

mod candidate;
mod choice;
mod ci;
mod from_ci;
mod part;
mod parts;
mod project;
mod reach;
mod shell;
mod steps;
#[cfg(all(test, unix))]
mod tests;
mod toolchains;
mod words;

use crate::environment::is_env_file;
use crate::home::projects::ProjectFolder;
use crate::protocol::Env;
use candidate::Candidate;
use choice::Choice;
use from_ci::FromCi;
use part::{Language, Part, Step};
use parts::{Found, owner_of, parts_from};
use project::{Folder, Project};
use std::path::{Path, PathBuf};
pub use steps::Steps;

/// Each command is as the shell runs it in the folder that was asked about.
#[derive(Default)]
pub struct Proposed {
    pub setup: String,
    pub check: Steps,
    pub copy: Vec<String>,
    /// The `.env` files in the checkout, relative to its top.
    pub env_files: Vec<PathBuf>,
    /// The programs that the set-up and the tests need, and that are not installed.
    pub missing: Vec<String>,
}

/// What is proposed for one folder.
struct Plan {
    choice: Choice,
    /// What would be chosen if there were no CI.
    usual: Choice,
    /// Those that are set up.
    parts: Vec<Part>,
}

pub fn propose(here: &ProjectFolder, env: &Env) -> Proposed {
    let project = Project::read(&here.top, env);
    let Plan { choice, usual, parts } = nearest_plan(project.at(&here.subfolder));
    let setup = distinct(parts.iter().filter_map(|part| part.setup.as_ref()));
    let programs =
        setup.iter().copied().chain(choice.tests.iter().flat_map(Candidate::steps)).filter_map(Step::program);
    let missing = distinct(programs.filter(|program| !project.has_program(program)).map(String::from));
    let lines = |candidates: &[Candidate]| {
        distinct(candidates.iter().flat_map(Candidate::steps).map(|step| step.run_from(&here.subfolder)))
    };
    let sample = env_from_sample(&project);
    let setup_lines: Vec<_> = setup.into_iter().chain(&sample).map(|step| step.run_from(&here.subfolder)).collect();
    let env_files = env_files(&project);
    let ignored_env_files = env_files.iter().filter(|file| !project.files.contains(file));
    let env_patterns = ignored_env_files.filter_map(|file| Some(project.at(file.parent()?).pattern(".env*")));
    Proposed {
        setup: setup_lines.join(" && "),
        check: Steps {
            optional: choice.optional.chunks(1).map(lines).collect(),
            tests: lines(&choice.tests),
            usual_tests: lines(&usual.tests),
        },
        copy: distinct(parts.iter().flat_map(|part| part.copy.clone()).chain(env_patterns)),
        env_files,
        missing,
    }
}

/// A folder such as `src` belongs to the project above it, and a workspace often keeps all tests at its root.
fn nearest_plan(folder: Folder) -> Plan {
    let own = plan_for(folder);
    let has_check = |plan: &Plan| plan.choice.all().next().is_some();
    let mut setups = own.parts.iter().filter_map(|part| part.setup.as_ref());
    let wants_tests = has_check(&own) && setups.any(|step| !step.folder.starts_with(folder.path));
    let is_enough = |plan: &Plan| if wants_tests { !plan.choice.tests.is_empty() } else { has_check(plan) };
    if is_enough(&own) { own } else { folder.and_above().skip(1).map(plan_for).find(is_enough).unwrap_or(own) }
}

fn plan_for(folder: Folder) -> Plan {
    let found = parts_from(folder);
    let ci = from_ci::candidates(folder);
    let usual = Choice::make(folder, &found, FromCi { before_tests: ci.before_tests.clone(), ..FromCi::default() });
    let choice = Choice::make(folder, &found, ci);
    let used: Vec<_> = choice.all().chain(&usual.tests).collect();
    let commands: Vec<_> = used.iter().flat_map(|candidate| candidate.reach.commands.iter().cloned()).collect();
    let judged = used.iter().flat_map(|candidate| &candidate.reach.judgements);
    let judged = judged.filter(|judgement| !folder.keeps_aside(&judgement.folder));
    let places = distinct(judged.filter_map(|judgement| Some((&judgement.folder, judgement.language?))));
    let owners = places.into_iter().filter_map(|(path, language)| owner_of(folder.project.at(path), language));
    let has_tests = !choice.tests.is_empty();
    let mut installed = Vec::new();
    let mut parts = Vec::new();
    for one in found.into_iter().filter(|one| !has_tests || is_needed(folder.project, one)).chain(owners) {
        let Some(mut part) = one.toolchain.part(folder.project.at(&one.folder), &commands) else { continue };
        // A workspace is installed once. A second install could undo the first.
        let place = part.setup.as_ref().map(|setup| (one.language(), setup.folder.clone()));
        part.setup.take_if(|_| installed.contains(&place));
        installed.push(place);
        parts.push(part);
    }
    Plan { choice, usual, parts }
}

/// A manifest without a check serves a site or a release. Only JavaScript's may hold what the tests need too.
fn is_needed(project: &Project, found: &Found) -> bool {
    let installer = found.part.setup.as_ref().and_then(Step::program);
    let may_run = |name: &str| !project.ci.exists() || name == "corepack" || project.ci.says(name);
    found.part.has_check() || found.language() == Language::JavaScript && installer.is_some_and(may_run)
}

fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}

fn env_files(project: &Project) -> Vec<PathBuf> {
    let in_folder = |folder: &PathBuf| {
        let entries = project.top.join(folder).read_dir().into_iter().flatten().flatten();
        entries.map(|entry| folder.join(entry.file_name())).collect::<Vec<_>>()
    };
    let files = project.folders.iter().flat_map(in_folder);
    files.filter(|file| is_env_file(file) && project.top.join(file).is_file()).collect()
}

/// Where CI makes its `.env` from the sample, so does a worktree, unless the user has one to copy.
fn env_from_sample(project: &Project) -> Option<Step> {
    let top = project.at(Path::new(""));
    if top.has(".env") || !top.has(".env.example") || !project.ci.says("cp .env.example .env") {
        return None;
    }
    // Laravel starts only with a key.
    let key = if top.has("artisan") { " && php artisan key:generate" } else { "" };
    // By the time that this runs, the user may have one.
    Some(top.step(if cfg!(windows) {
        format!("(if not exist .env (copy .env.example .env{key}))")
    } else {
        format!("(test -e .env || (cp .env.example .env{key}))")
    }))
}
