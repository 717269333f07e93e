//! A command that may become a step of the check.

use super::part::{Kind, Language, Step};
use super::project::Folder;
use super::reach::{Judgement, Reach};

#[derive(Clone)]
pub struct Candidate {
    /// What must run first, such as a build.
    pub before: Vec<Step>,
    pub step: Step,
    pub reach: Reach,
    /// The number of CI's job, if it is from one.
    pub job: Option<usize>,
}

impl Candidate {
    /// Where its tools are not known, it is taken to judge what it is listed for.
    pub fn listed(here: Folder, step: &Step, language: Option<Language>, kind: Kind) -> Candidate {
        let mut reach = Reach::of_line(here.project.at(&step.folder), &step.line);
        if reach.judgements.is_empty() || kind == Kind::Tests && !reach.has(kind) {
            let folder = step.folder.clone();
            reach.judgements.push(Judgement { folder, language, kind, tool: step.line.clone(), arguments: Vec::new() });
        }
        Candidate { before: Vec::new(), step: step.clone(), reach, job: None }
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.before.iter().chain([&self.step])
    }

    pub fn has_tests(&self) -> bool {
        self.reach.has(Kind::Tests)
    }
}
