//! Proposes a set-up, a check and what to copy, from a project's own files. Installing is the slow part of a start,
//! so a worktree copies what the checkout has installed or built, and its set-up only brings that up to date.

mod ci_checks;
mod cmake;
mod maven;
mod node;
mod node_scripts;
mod part;
mod pre_commit;
mod project;
mod python;
mod python_needs;
mod task_runners;
#[cfg(all(test, unix))]
mod tests;
mod toolchains;

use crate::environment::is_env_file;
use crate::home::projects::ProjectFolder;
use crate::protocol::Env;
use part::{Extra, Part, Step};
use project::{Folder, Project};
use std::path::{Path, PathBuf};
use toolchains::{JAVASCRIPT, NATIVE, TOOLCHAINS};

/// The folders of the parts of one product. Beside a project that has tests of its own, only these count, and those
/// that CI tests.
const PRODUCT_FOLDERS: &str = "frontend front-end backend back-end client server web webapp app apps api ui services";
/// What lies in these is no part of the product.
const SIDE_FOLDERS: &str = "doc docs website www site example examples sample samples demo demos playground test tests \
    e2e fixtures bench benches benchmark benchmarks fuzz vendor third_party contrib scripts tools template templates";
const DEEPEST_PART: usize = 2;
/// A repository with more is a collection of projects, and has no one check.
const MOST_PARTS: usize = 12;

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

/// The steps of a check.
#[derive(Clone, Default)]
pub struct Steps {
    /// A type check, lint or further suite, each of which stays only if it passes today.
    pub optional: Vec<String>,
    pub tests: String,
}

impl Steps {
    /// What must fail once the source is spoiled. A type check in front would hide tests that read another copy.
    pub fn proved_line(&self) -> String {
        if self.tests.is_empty() { self.line() } else { self.tests.clone() }
    }

    pub fn line(&self) -> String {
        // A build that both need runs once.
        let after_build = self.optional.first().and_then(|first| self.tests.strip_prefix(&format!("{first} && ")));
        let tests = Some(after_build.unwrap_or(&self.tests)).filter(|tests| !tests.is_empty());
        self.optional.iter().map(String::as_str).chain(tests).collect::<Vec<_>>().join(" && ")
    }
}

struct Found {
    language: &'static str,
    folder: PathBuf,
    part: Part,
}

pub fn propose(here: &ProjectFolder, env: &Env) -> Proposed {
    let project = Project::read(&here.top, env);
    let folder = project.at(&here.subfolder);
    // A folder such as `src` belongs to the project above it.
    let mut proposals = folder.and_above().map(parts_from);
    let own = proposals.next().unwrap_or_default();
    // A workspace often keeps the tests of all its members at its root.
    let is_member = own.iter().filter_map(|part| part.setup.as_ref()).any(|step| !step.folder.starts_with(folder.path));
    let wants_tests = is_member && own.iter().any(Part::has_check);
    let is_enough =
        |parts: &Vec<Part>| parts.iter().any(|part| if wants_tests { part.tests.is_some() } else { part.has_check() });
    let parts = if is_enough(&own) { own } else { proposals.find(is_enough).unwrap_or(own) };

    let setup = distinct(parts.iter().filter_map(|part| part.setup.as_ref()));
    let tests = distinct(parts.iter().filter_map(|part| part.tests.as_ref()));
    let is_missing = |program: &&str| !project.has_program(program);
    let extras = parts.iter().flat_map(|part| &part.extras).map(|(_, step)| step);
    let missing = distinct(setup.iter().chain(&tests).filter_map(|step| step.program()).filter(is_missing));
    // A missing linter is just left out. One that needs what the tests need goes or stays with them.
    let can_run = |step: &&Step| step.program().is_none_or(|name| project.has_program(name) || missing.contains(&name));
    let lines = |steps: &[&Step]| steps.iter().map(|step| step.run_from(&here.subfolder)).collect::<Vec<_>>();
    let sample = env_from_sample(&project);
    let env_files = env_files(&project);
    let ignored_env_files = env_files.iter().filter(|file| !project.files.contains(file));
    let env_patterns = ignored_env_files.filter_map(|file| Some(project.at(file.parent()?).pattern(".env*")));
    Proposed {
        setup: lines(&Vec::from_iter(setup.iter().copied().chain(&sample))).join(" && "),
        check: Steps { optional: lines(&distinct(extras.filter(can_run))), tests: lines(&tests).join(" && ") },
        copy: distinct(parts.iter().flat_map(|part| part.copy.clone()).chain(env_patterns)),
        env_files,
        missing: missing.into_iter().map(String::from).collect(),
    }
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

/// The parts of the project in this folder, and of those in its subfolders.
fn parts_from(folder: Folder) -> Vec<Part> {
    let mut found = found_in(folder);
    let has_own_tests = found.iter().any(|one| one.part.tests.is_some());
    // A manifest without a check serves a site or a release. Only JavaScript's may hold what the tests need too.
    let is_needed = |one: &Found| {
        let installer = one.part.setup.as_ref().and_then(Step::program);
        one.part.has_check() || one.language == JAVASCRIPT && installer.is_some_and(|name| folder.project.may_run(name))
    };
    found.retain(|one| !has_own_tests || is_needed(one));
    let own_count = found.len();
    let tested_by_ci = folder.project.folders_tested_by_ci();
    for below in folder.folders_below().filter(|below| may_hold_part(folder.path, below.path)) {
        let is_in_ci = tested_by_ci.contains(&below.path);
        if has_own_tests && !is_in_ci && !is_product_folder(folder.path, below.path) {
            continue;
        }
        for candidate in found_in(below) {
            let is_installed_apart = candidate.part.setup.as_ref().is_none_or(|step| step.folder == below.path);
            let stands_alone = is_in_ci && is_installed_apart && candidate.language != NATIVE;
            let covers = |other: &Found| {
                let is_same_project = other.language == candidate.language || candidate.language == NATIVE;
                is_same_project && other.part.covers_below && below.path.starts_with(&other.folder)
            };
            if candidate.part.has_check() && (stands_alone || !found.iter().any(covers)) {
                found.push(candidate);
            }
        }
    }
    if found.len() > MOST_PARTS {
        found.truncate(own_count);
    }
    if found.iter().any(|one| one.part.tests.is_some() && !one.part.tests_need_browser) {
        found.iter_mut().filter(|one| one.part.tests_need_browser).for_each(|one| one.part.tests = None);
    }
    // A workspace is installed once, as its members with tests need it. A second install could undo that.
    let installed_for_tests =
        |one: &Found| Some((one.language, one.part.tests.as_ref().and(one.part.setup.clone())?.folder));
    let installed: Vec<_> = found.iter().filter_map(installed_for_tests).collect();
    for one in found.iter_mut().filter(|one| one.part.tests.is_none()) {
        one.part.setup.take_if(|setup| installed.contains(&(one.language, setup.folder.clone())));
    }
    prefer_tasks(folder, found)
}

/// A part for each language in this very folder.
fn found_in(folder: Folder) -> Vec<Found> {
    let mut found: Vec<Found> = Vec::new();
    for toolchain in TOOLCHAINS {
        let is_outranked = |other: &Found| {
            other.part.tests.is_some() && (other.language == toolchain.language || toolchain.language == NATIVE)
        };
        if !found.iter().any(is_outranked) {
            let place = |part| Found { language: toolchain.language, folder: folder.path.to_owned(), part };
            found.extend(toolchain.part(folder).map(place));
        }
    }
    found
}

/// In lower case, the names on the way from `folder` down to `below`.
fn names_between(folder: &Path, below: &Path) -> Vec<String> {
    below.iter().skip(folder.iter().count()).map(|name| name.to_string_lossy().to_lowercase()).collect()
}

fn is_among(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|known| known == name)
}

fn is_aside(folder: &Path, below: &Path) -> bool {
    names_between(folder, below).iter().any(|name| is_among(SIDE_FOLDERS, name))
}

fn may_hold_part(folder: &Path, below: &Path) -> bool {
    names_between(folder, below).len() <= DEEPEST_PART && !is_aside(folder, below)
}

fn is_product_folder(folder: &Path, below: &Path) -> bool {
    names_between(folder, below).first().is_some_and(|name| is_among(PRODUCT_FOLDERS, name))
}

/// The project's own task takes the place of a toolchain's command if CI runs it, or if there is no such command.
fn prefer_tasks(folder: Folder, found: Vec<Found>) -> Vec<Part> {
    let is_here = |one: &Found| one.folder == folder.path;
    let prefix: String = found.iter().filter(|one| is_here(one)).map(|one| one.part.runner_prefix.as_str()).collect();
    let within = |step: Step| Step { line: format!("{prefix}{}", step.line), ..step };
    // The tasks stand for the project in their folder, or if there is none, for all below.
    let has_project_here = found.iter().any(|one| is_here(one) && one.part.tests.is_some());
    let (replaceable, others): (Vec<_>, Vec<_>) = found.into_iter().partition(|one| is_here(one) || !has_project_here);
    let mut parts: Vec<_> = replaceable.into_iter().map(|one| one.part).collect();
    let mut tasks = Part::default();
    let has_tests = parts.iter().any(|part| part.tests.is_some());
    if let Some(task) = task_runners::tests(folder).filter(|task| task.is_in_ci || !has_tests) {
        parts.iter_mut().for_each(|part| part.tests = None);
        tasks.tests = Some(within(task.step));
    }
    for (kind, task) in task_runners::extras(folder) {
        // It knows which of the project's type checkers counts, and on which files.
        let is_type_check = kind == Extra::Types && task.step.line.ends_with("check");
        if task.is_in_ci || is_type_check || parts.iter().flat_map(|part| &part.extras).all(|(other, _)| *other != kind)
        {
            parts.iter_mut().for_each(|part| part.extras.retain(|(other, _)| *other != kind));
            tasks.extras.push((kind, within(task.step)));
        }
    }
    parts.into_iter().chain([tasks]).chain(others.into_iter().map(|one| one.part)).collect()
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
    if top.has(".env") || !top.has(".env.example") || !project.ci_says("cp .env.example .env") {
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
