//! The programs that judge code, and what makes a command unfit for a check. A new tool is a word in `TOOLS`.

use super::super::part::Kind::{self, Format, Lint, Tests, Types};
use super::super::part::Language::{self, *};
use super::super::words::{has_any, is_among, is_named, operands, program_name};
use super::Flaw;

/// Commas part the tools. A word after the program is its first operand, or a flag. The first match counts.
#[rustfmt::skip]
const TOOLS: &[(Language, Kind, &str)] = &[
    (JavaScript, Types, "tsc, vue-tsc, tsgo, svelte-check, astro check, tsd, tstyche, flow check, deno check, \
        nuxt typecheck, nuxi typecheck, vitest typecheck, vitest --typecheck.only"),
    (JavaScript, Tests, "vitest, jest, mocha, _mocha, ava, tap, tape, uvu, jasmine, borp, node --test, tsx --test, \
        bun test, deno test, react-scripts test, vp test"),
    (JavaScript, Lint, "eslint, oxlint, xo, standard, biome check, biome ci, biome lint, stylelint, knip, next lint, \
        deno lint, vp lint, vp check"),
    (JavaScript, Format, "prettier, oxfmt, dprint, deno fmt, vp fmt"),
    (Python, Tests, "pytest, unittest, manage.py test, django test, nose2"),
    (Python, Types, "mypy, pyright, basedpyright, ty check, pyrefly check"),
    (Python, Format, "ruff format, black, isort"),
    (Python, Lint, "ruff, flake8, pylint"),
    (Rust, Tests, "cargo test, cargo nextest"),
    (Rust, Lint, "cargo clippy"),
    (Rust, Format, "cargo fmt"),
    (Go, Tests, "go test, gotestsum, ginkgo"),
    (Go, Types, "go vet"),
    (Go, Lint, "golangci-lint run, staticcheck, revive"),
    (Go, Format, "gofmt, gofumpt, goimports"),
    (Ruby, Tests, "rspec, cucumber"),
    (Ruby, Types, "srb tc, steep check"),
    (Ruby, Lint, "rubocop, standardrb"),
    (Php, Tests, "phpunit, simple-phpunit, pest, paratest, artisan test, behat, phpspec run, codecept run"),
    (Php, Types, "phpstan, psalm, phan"),
    (Php, Lint, "phpcs, parallel-lint, ecs"),
    (Php, Format, "php-cs-fixer, pint"),
    (Elixir, Tests, "mix test"),
    (Elixir, Types, "mix dialyzer, mix compile --warnings-as-errors"),
    (Elixir, Lint, "mix credo"),
    (Elixir, Format, "mix format"),
    (DotNet, Format, "dotnet format"),
    (Dart, Tests, "dart test, flutter test"),
    (Dart, Types, "dart analyze, flutter analyze"),
    (Dart, Format, "dart format"),
];
/// What a task that runs no known tool checks, by a word of its name. The first match counts.
const NAMES: [(Kind, &str); 2] = [
    (Types, "typecheck typechecks types typing typings mypy pyright phpstan psalm dialyzer steep"),
    (Lint, "lint linting linters style clippy vet flake8 ruff rubocop standard phpcs credo"),
];
/// The name of the task that runs the ordinary tests has one of these, and besides them only words that say nothing.
const FOR_TESTS: &str = "test tests spec specs unit unittest unittests pytest rspec runtests vitest jest mocha";
const SAY_NOTHING: &str = "all ci run node js sh py only";
/// A task with such a word gets something ready, or changes files.
const NO_CHECK: &str = "build install setup prepare download clean update fix generate gen ensure deps dev start serve";
/// A formatter rewrites files without one of these.
const ONLY_CHECKS: &str = "--check check -c -l --list-different --check-only --check-formatted --dry-run --diff -d \
    --test --verify-no-changes --set-exit-if-changed";
const REWRITES: &str = "--fix --write --apply --autocorrect --auto-correct --autocorrect-all --prune-suppressions";
/// With one of these, a tool only prints, prepares or measures.
const JUDGES_NOTHING: &str = "--version --help --init --plt --no-run --list --collect-only --clear-cache --showConfig \
    --install-types --set-baseline --generate-baseline --exit-zero -fuzz bench";
/// With one of these, a tool runs only some of the tests.
const NARROWS: &str = "--shard --partition --changed --changedSince --onlyChanged --last-failed -run -k --only";
const NARROWS_CARGO: &str = "-p --package --target --doc --lib --bins --test --example --examples --benches \
    --no-default-features --manifest-path --ignored +nightly";

/// Cargo's other commands are programs of their own.
const PART_OF_CARGO: &str =
    "test t build b check c clippy fmt run r doc bench clean metadata fetch tree update package";

/// These reach beyond the worktree.
const OUTSIDE: &str = "docker docker-compose podman sudo curl wget ssh kubectl nix nix-shell earthly brew apt apt-get rustup push \
    publish deploy codecov coveralls sonar:sonar";
const INSTALLS_OUTSIDE: &str = "go cargo gem pip pip3 pipx tool";
const BROWSERS: &str = "playwright cypress karma wdio web-test-runner nightwatch testcafe --browser --browser.name";
const NEVER_ENDS: &str = "--watch --watchAll watch --ui";

pub struct Tool {
    pub language: Language,
    pub kind: Kind,
    /// Such as `cargo test`.
    pub name: &'static str,
}

impl Tool {
    /// The tool that these words begin with.
    pub fn starting(words: &[String]) -> Option<Tool> {
        let (program, arguments) = words.split_first()?;
        let is_given = |part: &str| match part.starts_with('-') {
            true => has_any(part, arguments),
            false => operands("", arguments).first() == Some(&part),
        };
        let matches = |name: &&str| {
            let mut parts = name.split(' ');
            parts.next() == Some(program_name(program)) && parts.all(is_given)
        };
        TOOLS.iter().find_map(|&(language, kind, names)| {
            Some(Tool { language, kind, name: names.split(',').map(str::trim).find(matches)? })
        })
    }

    pub fn program(&self) -> &'static str {
        self.name.split(' ').next().unwrap_or_default()
    }

    /// What must be on the PATH, since no set-up installs it.
    pub fn needs(&self) -> Option<&'static str> {
        let is_global =
            matches!(self.language, Go | Rust | Dart | DotNet | Elixir) || is_among("deno bun", self.program());
        is_global.then(|| self.program())
    }

    pub fn judges(&self, arguments: &[String]) -> bool {
        // These only list what they would change, and pass all the same.
        let never_fails = self.language == Go && self.kind == Format;
        !never_fails && !has_any(JUDGES_NOTHING, arguments)
    }

    pub fn rewrites(&self, arguments: &[String]) -> bool {
        let corrects = self.name == "rubocop" && has_any("-a -A", arguments);
        let formats = self.kind == Format && (!has_any(ONLY_CHECKS, arguments) || has_any("-w", arguments));
        corrects || formats
    }

    pub fn runs_only_some(&self, arguments: &[String]) -> bool {
        let names_file = |word: &&str| word.contains("::") || word.contains("test") && word.ends_with(".py");
        let is_narrow = match self.language {
            Rust => has_any(NARROWS_CARGO, arguments),
            Go => self.name == "go test" && !arguments.iter().any(|word| word.starts_with('.')),
            _ => operands("--ignore --deselect", arguments).iter().any(names_file),
        };
        self.kind == Tests && (is_narrow || has_any(NARROWS, arguments))
    }
}

pub fn kind_by_name(task: &str) -> Option<Kind> {
    let checks_format = is_named("format formatting fmt prettier", task) && is_named("check test verify", task);
    let checks_types = is_named("type", task) && is_named("check checks", task);
    let named = NAMES.into_iter().find(|(_, names)| is_named(names, task)).map(|(kind, _)| kind);
    let plain = if is_ordinary_tests(task) { Some(Tests) } else { (task == "check").then_some(Lint) };
    let kind = if checks_format { Some(Format) } else { checks_types.then_some(Types).or(named).or(plain) };
    kind.filter(|_| !is_named(NO_CHECK, task))
}

/// Such as `test` or `run-unit-tests`, but not `test-completions`.
pub fn is_ordinary_tests(task: &str) -> bool {
    let mut words = task.split(|letter: char| !letter.is_alphanumeric());
    is_named(FOR_TESTS, task) && words.all(|word| is_named(FOR_TESTS, word) || is_named(SAY_NOTHING, word))
}

pub fn flaw_of(words: &[String]) -> Option<Flaw> {
    let installs = |pair: &[String]| is_among(INSTALLS_OUTSIDE, &pair[0]) && is_among("install get", &pair[1]);
    let switched_on: Vec<_> = words.iter().filter(|word| !word.ends_with("=false")).cloned().collect();
    if has_any(NEVER_ENDS, &switched_on) {
        Some(Flaw::NeverEnds)
    } else if has_any(OUTSIDE, words) || has_any("--global", words) || words.windows(2).any(installs) {
        Some(Flaw::ReachesOutside)
    } else if has_any(BROWSERS, &switched_on) {
        Some(Flaw::NeedsBrowser)
    } else if words.iter().any(|word| word.contains("env/bin/") && !word.contains(".venv/bin/")) {
        Some(Flaw::NeedsOwnVirtualenv)
    } else {
        has_any(REWRITES, &switched_on).then_some(Flaw::Rewrites)
    }
}

/// Such as `cargo-hack` for `cargo hack check`.
pub fn cargo_plugin(words: &[String]) -> Option<String> {
    let ["cargo", command, ..] = operands("", words)[..] else { return None };
    (!is_among(PART_OF_CARGO, command) && command != "xtask").then(|| format!("cargo-{command}"))
}
