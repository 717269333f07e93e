//! Chooses the steps of a check. CI's own commands come first, and what is usual for a toolchain fills their gaps.

use super::candidate::Candidate;
use super::from_ci::FromCi;
use super::part::{Kind, Language, Step};
use super::parts::Found;
use super::project::Folder;
use super::reach::{Flaw, Judgement, Reach, tools::is_ordinary_tests};
use super::words::{is_among, operands};
use std::path::{Path, PathBuf};

/// CI may run one tool in many ways, and each makes every check slower.
const MOST_RUNS_OF_A_TOOL: usize = 3;
const MOST_STEPS: usize = 16;
/// A flag that begins so changes what a tool reports, and not what it judges.
const REPORTING: [&str; 9] = ["--cov", "--no-cov", "-cover", "--report", "--color", "--junit", "--ci", "-v", "run"];
const TASK_RUNNERS: [&str; 3] = ["make", "just", "task"];
/// A star stands for the script's name.
const SCRIPT_LINES: [&str; 4] = ["./script/*", "./scripts/*", "bash scripts/*.sh", "./bin/*"];
const USUAL_SCRIPTS: [(Kind, &str); 2] = [(Kind::Tests, "test"), (Kind::Lint, "lint")];
const USUAL_TASKS: [(Kind, &str); 4] = [
    (Kind::Tests, "test tests check"),
    (Kind::Types, "typecheck type-check types mypy"),
    (Kind::Lint, "lint"),
    (Kind::Format, "format-check fmt-check check-format check-fmt"),
];

#[derive(Default)]
pub struct Choice {
    /// The first tests of each language in each folder.
    pub tests: Vec<Candidate>,
    /// Each joins the check only if it passes today.
    pub optional: Vec<Candidate>,
    /// Where the tests of which language must pass.
    product: Vec<(PathBuf, Language)>,
    /// The languages that CI tests. `None` stands for any.
    tested_by_ci: Vec<Option<Language>>,
}

impl Choice {
    pub fn make(here: Folder, parts: &[Found], ci: FromCi) -> Choice {
        let fit = |candidates: Vec<Candidate>| {
            candidates.into_iter().filter(|candidate| is_fit(here, parts, candidate)).collect::<Vec<_>>()
        };
        let (mut ci_tests, ci_extras) = tests_and_extras(fit(ci.plain));
        ci_tests.sort_by_key(unusualness);
        let (further_tests, main_tests) = ci_tests.into_iter().partition(has_special_name);
        let (reserve_tests, reserve_extras) = tests_and_extras(fit(ci.reserves));
        let (test_tasks, extra_tasks) = tests_and_extras(fit(usual_tasks(here, parts)));
        let (guesses, known): (Vec<_>, Vec<_>) = parts.iter().partition(|found| found.part.tests_are_a_guess);

        let tested = parts.iter().filter(|found| !found.part.tests.is_empty());
        let product = tested.map(|found| (found.folder.clone(), found.language())).collect();
        let mut choice = Choice { product, tested_by_ci: ci.tested, ..Choice::default() };
        choice.take_new_runs(main_tests);
        choice.fill_gaps(fit(tests_of(here, &known)));
        choice.take_new_runs(further_tests);
        choice.take_new_runs(ci_extras);
        choice.fill_gaps([reserve_tests, test_tasks, fit(tests_of(here, &guesses))].concat());
        if choice.tests.is_empty() {
            // Tests that may not work here are better than none, since they are proved anyway.
            let mut flawed = [tests_of(here, &known), tests_of(here, &guesses)].concat();
            flawed.retain(|candidate| candidate.reach.flaw != Some(Flaw::NeverEnds));
            choice.fill_gaps(flawed);
        }
        choice.fill_gaps([extra_tasks, fit(extras_of(here, parts)), reserve_extras].concat());
        choice.optional.sort_by_key(|candidate| candidate.reach.judgements.iter().map(|judged| judged.kind).max());
        choice.add_preparations(&ci.before_tests.unwrap_or_default());
        choice.add_installs(&ci.up_to_tests.unwrap_or_default());
        choice
    }

    /// What CI builds before its tests, a step that CI does not have may need too.
    fn add_preparations(&mut self, preparations: &[Step]) {
        let not_from_ci = self.tests.iter_mut().chain(&mut self.optional).filter(|candidate| candidate.job.is_none());
        for candidate in not_from_ci.filter(|candidate| candidate.reach.needs_preparation()) {
            let is_own = |step: &&Step| step.folder == candidate.step.folder;
            candidate.before = preparations.iter().filter(is_own).cloned().collect();
        }
    }

    /// What CI installs for its tests, the same tests need when they are started in another way.
    fn add_installs(&mut self, commands: &[Vec<String>]) {
        for candidate in self.tests.iter_mut().filter(|candidate| candidate.job.is_none()) {
            candidate.reach.commands.extend_from_slice(commands);
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Candidate> {
        self.tests.iter().chain(&self.optional)
    }

    fn judgements(&self) -> impl Iterator<Item = (&Candidate, &Judgement)> {
        self.all().flat_map(|taken| taken.reach.judgements.iter().map(move |judgement| (taken, judgement)))
    }

    fn same_purpose(&self, wanted: &Judgement) -> impl Iterator<Item = (&Candidate, &Judgement)> {
        self.judgements().filter(|(_, judged)| {
            judged.kind == wanted.kind && judged.language == wanted.language && judged.folder == wanted.folder
        })
    }

    fn take(&mut self, candidate: Candidate) {
        let is_product = |judged: &Judgement| {
            let mut here = self.product.iter().filter(|(folder, _)| *folder == candidate.step.folder);
            self.product.is_empty() || here.any(|(_, language)| judged.language.is_none_or(|own| own == *language))
        };
        let is_first_tests = |judged: &Judgement| {
            let is_needed = if candidate.job.is_some() { is_product(judged) } else { !self.is_neglected(judged) };
            is_needed && judged.kind == Kind::Tests && !self.covers(judged, &judged.folder)
        };
        if candidate.reach.judgements.iter().any(is_first_tests) {
            self.tests.push(candidate);
        } else if self.all().count() < MOST_STEPS {
            self.optional.push(candidate);
        }
    }

    /// Tests that CI leaves aside for those of another language may not have passed for years.
    fn is_neglected(&self, tests: &Judgement) -> bool {
        let is_other = |tested: &Option<Language>| tested.zip(tests.language).is_some_and(|(one, other)| one != other);
        !self.tests.is_empty() && !self.tested_by_ci.is_empty() && self.tested_by_ci.iter().all(is_other)
    }

    /// Takes each that runs a new tool, or a tool in a new way that its job or the project's own task asks for.
    fn take_new_runs(&mut self, candidates: Vec<Candidate>) {
        for candidate in candidates {
            let is_new = |judged: &Judgement| {
                let is_same_tool =
                    |(_, other): &(_, &Judgement)| other.tool == judged.tool && other.folder == judged.folder;
                let earlier: Vec<_> = self.judgements().filter(is_same_tool).collect();
                // Another job that tests the same code does so with another runtime, or another build tool.
                let rivals =
                    if judged.kind == Kind::Tests { self.same_purpose(judged).collect() } else { earlier.clone() };
                let is_wanted = candidate.reach.outermost_task().is_some()
                    || rivals.iter().all(|(taken, _)| taken.job == candidate.job);
                let differs = earlier.iter().all(|(_, other)| subject_of(other) != subject_of(judged));
                is_wanted && differs && earlier.len() < MOST_RUNS_OF_A_TOOL
            };
            if candidate.reach.judgements.iter().any(is_new) {
                self.take(candidate);
            }
        }
    }

    fn fill_gaps(&mut self, candidates: Vec<Candidate>) {
        for candidate in candidates {
            let is_gap = |judged: &Judgement| {
                let is_its_purpose = judged.kind == Kind::Tests || !candidate.has_tests();
                is_its_purpose && !self.covers(judged, &judged.folder) && !self.covers(judged, &candidate.step.folder)
            };
            if candidate.reach.judgements.iter().any(is_gap) {
                self.take(candidate);
            }
        }
    }

    /// Whether something of this kind and language is checked in the folder already.
    fn covers(&self, wanted: &Judgement, folder: &Path) -> bool {
        self.judgements().any(|(taken, judged)| {
            let is_same_language = judged.language.zip(wanted.language).is_none_or(|(one, other)| one == other);
            let is_there = folder.starts_with(&judged.folder) || folder == taken.step.folder;
            judged.kind == wanted.kind && is_same_language && is_there
        })
    }
}

/// A missing linter is just left out. What needs the same as the set-up or the tests goes or stays with them.
fn is_fit(here: Folder, parts: &[Found], candidate: &Candidate) -> bool {
    let needed = || parts.iter().flat_map(|found| found.part.setup.iter().chain(&found.part.tests));
    let is_there = |name: &str| here.project.has_program(name) || needed().any(|step| is_among(&step.line, name));
    let mut programs = candidate.reach.programs.iter().map(String::as_str).chain(candidate.step.program());
    candidate.reach.flaw.is_none() && programs.all(is_there)
}

fn tests_and_extras(candidates: Vec<Candidate>) -> (Vec<Candidate>, Vec<Candidate>) {
    candidates.into_iter().partition(Candidate::has_tests)
}

/// Such as `test:exports`, which is not the main suite.
fn has_special_name(candidate: &Candidate) -> bool {
    candidate.reach.outermost_task().is_some_and(|task| !is_ordinary_tests(task) && !is_among("ci check verify", task))
}

/// Of the ways in which CI runs the tests, the plainest is the likeliest to work on another machine.
fn unusualness(candidate: &Candidate) -> impl Ord + use<> {
    let arguments: usize = candidate.reach.judgements.iter().map(|judged| subject_of(judged).len()).sum();
    (candidate.step.folder.iter().count(), candidate.job, arguments)
}

/// The arguments by which one run of a tool judges something else than another.
fn subject_of(judgement: &Judgement) -> Vec<&str> {
    // In these languages, only the paths tell.
    if matches!(judgement.language, Some(Language::Python | Language::Go)) {
        return operands("-m -k -n -p -W -tags -timeout -count", &judgement.arguments);
    }
    let words = judgement.arguments.iter().map(String::as_str);
    words.filter(|word| !REPORTING.iter().any(|start| word.starts_with(start))).collect()
}

fn tests_of(here: Folder, parts: &[&Found]) -> Vec<Candidate> {
    let of_part = |found: &Found| {
        let listed = |step| Candidate::listed(here, step, Some(found.language()), Kind::Tests);
        found.part.tests.iter().map(listed).collect::<Vec<_>>()
    };
    parts.iter().flat_map(|found| of_part(found)).collect()
}

fn extras_of(here: Folder, parts: &[Found]) -> Vec<Candidate> {
    let of_part = |found: &Found| {
        let listed = |(kind, step): &(Kind, Step)| Candidate::listed(here, step, Some(found.language()), *kind);
        found.part.extras.iter().map(listed).collect::<Vec<_>>()
    };
    parts.iter().flat_map(of_part).filter(|candidate| !candidate.has_tests()).collect()
}

/// The project's own tasks with the usual names. They know which of its tools count, and on which files.
fn usual_tasks(here: Folder, parts: &[Found]) -> Vec<Candidate> {
    let own_parts = parts.iter().filter(|found| found.folder == here.path);
    let prefix: String = own_parts.map(|found| found.part.runner_prefix.as_str()).collect();
    let mut lines = Vec::new();
    for (kind, names) in USUAL_TASKS {
        lines.extend(names.split(' ').flat_map(|name| TASK_RUNNERS.map(|runner| (kind, format!("{runner} {name}")))));
    }
    for (kind, name) in USUAL_SCRIPTS.into_iter().filter(|_| cfg!(unix)) {
        lines.extend(SCRIPT_LINES.map(|line| (kind, line.replace('*', name))));
    }
    lines.retain(|(_, line)| Reach::of_line(here, line).outermost_task().is_some());
    let listed = |(kind, line)| Candidate::listed(here, &here.step(format!("{prefix}{line}")), None, kind);
    let is_worth_it = |candidate: &Candidate| candidate.has_tests() || !candidate.reach.makes_environment;
    lines.into_iter().map(listed).filter(is_worth_it).collect()
}
