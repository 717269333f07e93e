//! What the scripts of a `package.json` do. A name says little, so each is read with the scripts that it starts.

use super::is_among;
use super::part::Extra;
use super::project::mentions;
use serde_json::Value;

/// A kind of check beside the tests.
#[derive(Clone, Copy)]
pub struct Wanted {
    pub kind: Extra,
    /// The usual names of its script.
    pub names: &'static [&'static str],
    programs: &'static [&'static str],
}

#[rustfmt::skip]
pub const EXTRAS: [Wanted; 3] = [
    Wanted {
        kind: Extra::Types,
        names: &["typecheck", "type-check", "check-types", "check:types", "types:check", "test:types", "lint:types",
            "test:typecheck", "type-tests"],
        programs: &["tsc", "vue-tsc", "tsgo", "svelte-check", "astro check", "tsd"],
    },
    Wanted {
        kind: Extra::Lint,
        names: &["lint", "lint:check", "test:lint"],
        programs: &["eslint", "biome check", "biome ci", "biome lint", "oxlint", "xo", "standard"],
    },
    Wanted {
        kind: Extra::Format,
        names: &["format:check", "format-check", "check-format", "prettier:check", "test:format", "fmt:check",
            "check:format"],
        programs: &["prettier", "oxfmt --check"],
    },
];
/// A script with another name, such as `build`, does more than check, whatever programs it runs.
const CHECKING_WORDS: [&str; 6] = ["check", "lint", "test", "type", "format", "prettier"];
/// A script with one of these rewrites files, or never ends.
const NO_CHECK: [&str; 5] = ["--fix", "--write", "--watch", "--apply", "prettier -w"];
const RUNNERS: &str = "npm pnpm yarn bun nr turbo nx lerna run-s run-p npm-run-all";

pub struct Script<'a> {
    name: String,
    command: &'a str,
}

impl Wanted {
    pub fn is_in(&self, scripts: &[Script]) -> bool {
        let has_program = |script: &Script| self.programs.iter().any(|program| mentions(script.command, program));
        // A compiler that builds the package may not see all files.
        let mut checks = scripts.iter().filter(|script| !script.name.contains("build") && only_reads(script.command));
        checks.any(|script| self.names.contains(&script.name.as_str()) || has_program(script))
    }
}

pub fn script_of<'a>(manifest: &'a Value, name: &str) -> Option<&'a str> {
    manifest["scripts"][name].as_str().filter(|script| !script.contains("no test specified"))
}

fn scripts_in(manifest: &Value) -> impl Iterator<Item = Script<'_>> {
    let all = manifest["scripts"].as_object().into_iter().flatten();
    all.filter_map(|(name, command)| Some(Script { name: name.clone(), command: command.as_str()? }))
}

pub fn needs_browser(command: &str) -> bool {
    mentions(command, "playwright") || mentions(command, "cypress")
}

pub fn only_reads(command: &str) -> bool {
    !NO_CHECK.iter().any(|flag| mentions(command, flag))
}

/// Whether a command starts the script of this name, also by a pattern such as `test:*`.
fn starts(command: &str, name: &str) -> bool {
    let by_pattern = |(group, _)| [":*", ":.*"].iter().any(|all| command.contains(&format!("{group}{all}")));
    let names_it =
        |step: &str| step.split_whitespace().skip_while(|word| !is_among(RUNNERS, word)).any(|word| word == name);
    command.split(['&', ';', '|']).any(names_it) || name.split_once(':').is_some_and(by_pattern)
}

pub struct Scripts<'a> {
    pub own: &'a Value,
    /// The manifests of a workspace's members.
    pub members: &'a [Value],
}

impl<'a> Scripts<'a> {
    fn names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.own["scripts"].as_object().into_iter().flatten().map(|(name, _)| name.as_str())
    }

    /// All that runs for this script.
    pub fn whole(&self, name: &str) -> Vec<Script<'a>> {
        let mut names = vec![format!("pre{name}"), name.to_owned(), format!("post{name}")];
        let mut scripts = Vec::new();
        let mut next = 0;
        while let Some(name) = names.get(next).cloned() {
            next += 1;
            let Some(command) = script_of(self.own, &name) else { continue };
            scripts.push(Script { name: name.clone(), command });
            // A name that is the script's own, or that only members have, means their scripts.
            let is_theirs =
                |other: &str| starts(command, other) && (other == name || script_of(self.own, other).is_none());
            scripts.extend(self.members.iter().flat_map(scripts_in).filter(|script| is_theirs(&script.name)));
            let is_new = |other: &&str| starts(command, other) && !names.iter().any(|known| known == other);
            let started: Vec<_> = self.names().filter(is_new).map(String::from).collect();
            names.extend(started);
        }
        scripts
    }

    /// One with a usual name, or else those that have such a program, and are named `check` or run by CI.
    pub fn find(&self, wanted: &Wanted, is_in_ci: impl Fn(&str) -> bool) -> Vec<&'a str> {
        let is_fit = |script: &Script| only_reads(script.command) && !needs_browser(script.command);
        let can_run = |name: &&str| script_of(self.own, name).is_some() && self.whole(name).iter().all(is_fit);
        if let Some(usual) = wanted.names.iter().copied().find(can_run) {
            return vec![usual];
        }
        let is_check = |name: &&str| {
            let is_plain = name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_:".contains(letter));
            let is_named_so = *name != "test" && is_plain && CHECKING_WORDS.iter().any(|word| name.contains(word));
            is_named_so && (*name == "check" || is_in_ci(name)) && wanted.is_in(&self.whole(name))
        };
        self.names().filter(is_check).filter(can_run).collect()
    }
}
