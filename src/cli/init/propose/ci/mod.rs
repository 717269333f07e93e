//! What a project's CI runs on Linux to judge a change: its jobs, as lists of commands.

mod github;
mod others;
mod tox;

use super::shell::Command;
use super::words::{is_among, is_named, mentions};
use crate::home::read_text;
use serde_json::Value;
use std::path::{Path, PathBuf};

const WORKFLOWS: &str = ".github/workflows";
const OTHER_FILES: [&str; 5] =
    [".gitlab-ci.yml", ".circleci/config.yml", ".travis.yml", "azure-pipelines.yml", ".buildkite/pipeline.yml"];
/// A job with such a name tests a special case, or does something else than to test.
const SPECIAL: &str = "android arm arm64 autofix bench benchmark benchmarks browser browsers canary codecov compat compatibility \
    conformance cov coverage coveralls cross deploy dist doc docker docs downstream e2e ecosystem emulator example examples \
    experimental freebsd fuzz integration integrations ios legacy loom lowest mac macos min minimal minimum miri msrv \
    multiple mutation next nightly old oldest perf performance playwright prerelease preview publish published release \
    sanitizer sanitizers site smoke snapshot sonar typescript valgrind visual wasi wasm website windows";
const USUAL: &str = "test tests unit unit-test unit-tests build ci main check linux";
/// Of a job's variables, these change what the tests do. The others serve the CI itself, or name its services.
const FOR_TESTS: [&str; 7] =
    ["TZ", "NODE_OPTIONS", "NODE_ENV", "MIX_ENV", "RAILS_ENV", "APP_ENV", "DJANGO_SETTINGS_MODULE"];

pub struct Job {
    name: String,
    /// It needs a service or an unusual compiler, may fail, or has a name that says so.
    pub is_special: bool,
    pub commands: Vec<Command>,
}

#[derive(Default)]
pub struct Ci {
    /// The most ordinary first.
    pub jobs: Vec<Job>,
    /// The lines of all its files, without their comments.
    text: String,
}

impl Ci {
    /// A file that cannot be read suggests nothing.
    pub fn read(top: &Path) -> Ci {
        let entries = top.join(WORKFLOWS).read_dir().into_iter().flatten().flatten();
        let mut workflows: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
        workflows.sort();
        let mut ci = Ci::default();
        for file in &workflows {
            let workflow = ci.take_in(file);
            ci.jobs.extend(github::jobs(top, &file.file_stem().unwrap_or_default().to_string_lossy(), &workflow));
        }
        for file in OTHER_FILES {
            let pipeline = ci.take_in(&top.join(file));
            ci.jobs.extend(others::jobs("ci", &pipeline));
        }
        if ci.says("tox") || !ci.exists() {
            ci.jobs.extend(tox::jobs(&read_text(&top.join("tox.ini")).unwrap_or_default()));
        }
        ci.jobs.sort_by_key(|job| (job.is_special, !is_among(USUAL, &job.name), !is_named(USUAL, &job.name)));
        ci
    }

    fn take_in(&mut self, file: &Path) -> Value {
        let text = read_text(file).unwrap_or_default();
        let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
        self.text.extend(lines.flat_map(|line| [line, "\n"]));
        serde_saphyr::from_str(&text).unwrap_or_default()
    }

    /// Whether it has these words, and not just the start of a longer name.
    pub fn says(&self, words: &str) -> bool {
        mentions(&self.text, words)
    }

    pub fn exists(&self) -> bool {
        !self.text.is_empty()
    }
}

/// A name such as `test-and-release` is that of the ordinary tests too.
fn is_special(name: &str) -> bool {
    is_named(SPECIAL, name) && !is_named("and", name)
}

fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// A list, or a lone value as a list of one.
fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        lone => std::slice::from_ref(lone),
    }
}

/// YAML reads some words as numbers or truth values.
fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}
