//! Turns the commands of CI's jobs into candidates for the check, worded for a worktree on this machine.

use super::candidate::Candidate;
use super::ci::Job;
use super::part::{Kind, Language, Part, Step, with_variable};
use super::parts::owner_of;
use super::project::Folder;
use super::reach::build_tools::{MAVEN_VALUES, maven_goals};
use super::reach::{Reach, tools::Tool};
use super::shell::{Command, assignment, unquoted};
use super::words::{has_any, is_among, is_named, mentions, operands, program_name};
use std::path::Path;

/// What CI runs under such a name before a check, that check may need.
const PREPARING_TASKS: &str = "build compile generate gen codegen prepare stub";
const PREPARING_COMMANDS: [&str; 5] =
    ["composer bin ", "next typegen", "prisma generate", "nuxt prepare", "svelte-kit sync"];
/// A task with such a name is no part of an ordinary check.
const SIDE_TASKS: &str = "doc docs website site storybook example examples docker image release size bench benchmark perf \
    performance fuzz mutation snapshot snapshots miri tsan asan wasm cross external";
/// Such tests usually need the whole product running, or only repeat others.
const RESERVE_TASKS: &str = "e2e integration integrations browser browsers smoke visual system acceptance cov coverage";
/// These report to CI or to a service, or would refuse a change that needs a new lock file.
const DROPPED_FLAGS: [&str; 13] = [
    "--locked",
    "--frozen",
    "--shepherd",
    "--output-format=github",
    "--error-format=github",
    "--error-format=checkstyle",
    "--report=checkstyle",
    "--format=checkstyle",
    "--format=github",
    "--scan",
    "--verbose",
    "+stable",
    "--release",
];
/// These flags name a report or a measurement, in the word after them.
const REPORT_FILES: &str = "--cov --cov-report --cov-config --cov-fail-under --coverage-clover --coverage-html --coverage-xml \
    --coverage-cobertura --coverage-php -coverprofile -covermode -coverpkg -bench --log-junit --junitxml --junit-xml";
/// After one of these, a job tests other packages or other files than the project has.
const ALTERATIONS: [&str; 14] = [
    "pnpm add",
    "yarn add",
    "yarn up",
    "bun add",
    "npm link",
    "npm install --no-save",
    "npm i --no-save",
    "gem install ./",
    "cargo install --path",
    "cargo install --locked --path",
    "cargo update",
    "sed -i",
    "tar x",
    "rm -rf src",
];
/// The set-up decides how Python's programs are started.
const PYTHON_WRAPPERS: &str = "uv uvx poetry pipenv pdm pipx";
const PYTHON_PROGRAMS: &str = "coverage tox nox hatch pre-commit poe invoke";

#[derive(Default)]
pub struct FromCi {
    /// What an ordinary job runs, the most ordinary first.
    pub plain: Vec<Candidate>,
    /// These count only where nothing else checks the same.
    pub reserves: Vec<Candidate>,
    /// What the most ordinary job with tests builds before them.
    pub before_tests: Option<Vec<Step>>,
    /// The words of all that such a job runs, up to its tests. They tell which packages the tests need.
    pub up_to_tests: Option<Vec<Vec<String>>>,
    /// The language of each run of tests, whether or not a check could have it. `None` stands for any.
    pub tested: Vec<Option<Language>>,
}

/// Of what runs in this folder, or below it.
pub fn candidates(here: Folder) -> FromCi {
    let mut found = FromCi::default();
    for (number, job) in here.project.ci.jobs.iter().enumerate() {
        read_job(here, number, job, &mut found);
    }
    found
}

fn read_job(here: Folder, number: usize, job: &Job, found: &mut FromCi) {
    let mut preparations: Vec<(Step, Reach)> = Vec::new();
    let mut commands_so_far = Vec::new();
    let mut is_special = job.is_special;
    let commands = job.commands.iter().filter(|command| here.project.folders.contains(&command.folder));
    for command in &commands.flat_map(|command| whole_or_by_target(here, command)).collect::<Vec<_>>() {
        let folder = here.project.at(&command.folder);
        let words = command.plain_words();
        let reach = Reach::of(folder, &words);
        commands_so_far.extend(reach.commands.iter().cloned());
        is_special |= command.is_certain && ALTERATIONS.iter().any(|known| words.join(" ").starts_with(known));
        let tests = reach.judgements.iter().filter(|judged| judged.kind == Kind::Tests);
        found.tested.extend(tests.map(|judged| judged.language));
        if reach.has(Kind::Tests) && reach.needs_preparation() && !is_special {
            found.before_tests.get_or_insert_with(|| preparations.iter().map(|(step, _)| step.clone()).collect());
        }
        if reach.has(Kind::Tests) && !reach.makes_environment && !is_special {
            found.up_to_tests.get_or_insert_with(|| commands_so_far.clone());
        }
        if !may_join(here, command, &reach) {
            continue;
        }
        let Some(step) = worded(folder, command, &reach) else { continue };
        if reach.judgements.is_empty() {
            preparations.extend(prepares(command, &reach).then_some((step, reach)));
            continue;
        }
        let is_reserve = is_special || is_reserve(command, &reach);
        let mut candidate = Candidate { before: Vec::new(), step, reach, job: Some(number) };
        if candidate.reach.needs_preparation() {
            for (step, reach) in &preparations {
                candidate.before.push(step.clone());
                candidate.reach.programs.extend(reach.programs.iter().cloned());
            }
        }
        candidate.reach.commands.clone_from(&commands_so_far);
        if is_reserve { &mut found.reserves } else { &mut found.plain }.push(candidate);
    }
}

/// Of `make install lint`, only the first target is unfit for a check.
fn whole_or_by_target(here: Folder, command: &Command) -> Vec<Command> {
    let words = command.plain_words();
    let has_only_targets = words.iter().all(|word| !word.starts_with('-') && !word.contains('='));
    let is_make = words.first().is_some_and(|program| program == "make") && has_only_targets;
    if !is_make || Reach::of(here.project.at(&command.folder), &words).flaw.is_none() {
        return vec![command.clone()];
    }
    let for_target = |target: &String| Command { words: vec!["make".into(), target.clone()], ..command.clone() };
    command.words[1..].iter().map(for_target).collect()
}

fn may_join(here: Folder, command: &Command, reach: &Reach) -> bool {
    let is_product = |folder: &Path| folder.starts_with(here.path) && !here.keeps_aside(folder);
    let judges_product =
        reach.judgements.is_empty() || reach.judgements.iter().any(|judged| is_product(&judged.folder));
    let is_side_task = reach.outermost_task().is_some_and(|task| is_named(SIDE_TASKS, task));
    command.is_certain && is_product(&command.folder) && judges_product && reach.flaw.is_none() && !is_side_task
}

fn prepares(command: &Command, reach: &Reach) -> bool {
    let line = command.words.join(" ");
    let is_known = PREPARING_COMMANDS.iter().any(|known| line.contains(known));
    !command.varies && (is_known || reach.outermost_task().is_some_and(|task| is_named(PREPARING_TASKS, task)))
}

fn is_reserve(command: &Command, reach: &Reach) -> bool {
    let is_special = match reach.outermost_task() {
        Some(task) => is_named(RESERVE_TASKS, task) || is_named("build", task) && !is_named("test", task),
        None => selects_special_tests(&command.plain_words()),
    };
    is_special || reach.is_partial || reach.makes_environment || command.varies
}

fn selects_special_tests(words: &[String]) -> bool {
    let leaves_out = |word: &String| is_named("not ignore exclude deselect skip", word);
    let selects = |(at, word): (usize, &String)| {
        let is_left_out = leaves_out(word) || words[..at].last().is_some_and(leaves_out);
        is_named("e2e integration benchmarks", word) && !is_left_out
    };
    words.iter().enumerate().any(selects)
}

fn without_reporting(words: &[String]) -> Vec<String> {
    let is_dropped = |(at, word): &(usize, &String)| {
        let is_value = !word.starts_with('-') && words[..*at].last().is_some_and(|flag| is_among(REPORT_FILES, flag));
        let measures = ["--cov", "-cover", "-bench"].iter().any(|start| word.starts_with(start));
        let reports = is_among(REPORT_FILES, word) || DROPPED_FLAGS.iter().any(|flag| mentions(word, flag));
        is_value || measures || reports
    };
    let mut kept: Vec<_> =
        words.iter().enumerate().filter(|word| !is_dropped(word)).map(|(_, word)| word.clone()).collect();
    kept.pop_if(|last| last == "--");
    kept
}

/// `None` if it would not mean the same here, or would lead to a service.
fn worded(folder: Folder, command: &Command, reach: &Reach) -> Option<Step> {
    let is_portable = |letter: char| !letter.is_control() && letter != '$' && (cfg!(unix) || !"'*".contains(letter));
    if !command.words.iter().all(|word| word.chars().all(is_portable) && !word.contains("://")) {
        return None;
    }
    let (variables, words) = command.words.split_at(command.words.iter().position(|word| assignment(word).is_none())?);
    let words = without_reporting(words);
    let languages = || reach.judgements.iter().filter_map(|judgement| judgement.language);
    let line = if languages().any(|language| language == Language::Python) {
        in_virtualenv(&owner_of(folder, Language::Python)?.part, &words, reach)?
    } else if is_among("mvn mvnw", program_name(words.first()?)) {
        for_maven(folder, &words)
    } else if is_among("gradle gradlew", program_name(words.first()?)) {
        format!("{} --no-scan", words.join(" "))
    } else {
        let mut owners = languages().chain([Language::JavaScript]).filter_map(|language| owner_of(folder, language));
        let respelled = owners.find_map(|owner| owner.part.respell(&words));
        // A job may try the project with another package manager than its own.
        if respelled.is_none() && is_among("pnpm yarn", words.first()?) {
            return None;
        }
        respelled.unwrap_or(words.join(" "))
    };
    let assignments: String = variables.iter().map(|variable| with_variable(variable)).collect();
    Some(folder.step(assignments + &line))
}

fn in_virtualenv(part: &Part, words: &[String], reach: &Reach) -> Option<String> {
    let is_module = |words: &[String]| is_among(PYTHON_PROGRAMS, &words[0]) || Tool::starting(words).is_some();
    let starts = |at: &usize| {
        let is_value = is_among("--with --group --only-group --extra --from", &words[at - 1]);
        let is_program = is_among("python python3 bash sh make just task", &words[*at]) || words[*at].contains('/');
        !is_value && !words[*at].starts_with('-') && (is_program || is_module(&words[*at..]))
    };
    let start = if is_among(PYTHON_WRAPPERS, words.first()?) { (1..words.len()).find(starts)? } else { 0 };
    // Coverage only slows the tests down.
    let measured = (start..words.len()).find(|at| has_any("coverage", &words[..*at]) && words[at - 1] == "-m");
    let mut words = words[measured.map_or(start, |module| module - 1)..].to_vec();
    words.splice(..0, measured.map(|_| "python".into()));
    words[0] = unquoted(words[0].split('@').next()?);
    // CI picks the environment by its own version of Python.
    if has_any("tox", &words) && reach.has(Kind::Tests) {
        words = ["tox", "-e", "py"].map(String::from).into();
    }
    if is_module(&words) && !words[0].ends_with(".py") {
        words[0] = program_name(&words[0]).replace('-', "_");
        words.splice(..0, ["python", "-m"].map(String::from));
    }
    let prefix = if reach.has(Kind::Tests) { part.tests_prefix.as_str() } else { "" };
    let respelled = part.respell(&words).map(|line| format!("{prefix}{line}"));
    Some(respelled.unwrap_or(format!("{}{}", part.runner_prefix, words.join(" "))))
}

/// `install` would put an agent's work into the user's own repository of packages.
fn for_maven(folder: Folder, words: &[String]) -> String {
    let named = operands(MAVEN_VALUES, &words[1..]);
    let flags = words.iter().filter(|word| *word != "-X" && !named.contains(&word.as_str())).cloned();
    let goals = maven_goals(folder, &words[1..]).into_iter();
    flags.chain(goals.map(|goal| if goal == "install" { "verify".into() } else { goal })).collect::<Vec<_>>().join(" ")
}
