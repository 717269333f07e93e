//! The steps of a proposed check, as the shell runs them.

use super::distinct;

#[derive(Clone, Default)]
pub struct Steps {
    /// A type check, lint or further suite, each after the build that it needs. Each stays only if it passes today.
    pub optional: Vec<Vec<String>>,
    pub tests: Vec<String>,
    /// How the toolchains run the tests by themselves, for where CI's way needs more than this machine has.
    pub usual_tests: Vec<String>,
}

impl Steps {
    /// A check that the person or a model has written stays whole.
    pub fn whole(line: &str) -> Steps {
        Steps { tests: vec![line.to_owned()], ..Steps::default() }
    }

    /// What must fail once the source is spoiled. A type check in front would hide tests that read another copy.
    pub fn proved_line(&self) -> String {
        if self.tests.is_empty() { self.line() } else { self.tests.join(" && ") }
    }

    /// A build that several steps need runs once.
    pub fn line(&self) -> String {
        distinct(self.optional.iter().flatten().chain(&self.tests).map(String::as_str)).join(" && ")
    }

    /// `None` if the tests are the usual ones already.
    pub fn with_usual_tests(&self) -> Option<Steps> {
        let differs = !self.usual_tests.is_empty() && self.usual_tests != self.tests;
        differs.then(|| Steps { tests: self.usual_tests.clone(), ..self.clone() })
    }
}
