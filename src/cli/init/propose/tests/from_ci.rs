//! What is taken from a project's CI.

use super::*;

const CARGO: (&str, &str) = ("Cargo.toml", "");
const GO: (&str, &str) = ("go.mod", "");
const MIX: (&str, &str) = ("mix.exs", "");
const SCRIPTS: (&str, &str) = (
    "package.json",
    r#"{"scripts": {"build": "x", "test": "vitest", "test:edge": "vitest --project edge", "types": "tsc",
        "lint": "eslint", "e2e": "playwright test", "docs:lint": "eslint docs"}, "devDependencies": {}}"#,
);

/// Each case is a CI, and the check that it leads to.
#[track_caller]
fn assert_checks(files: Files, cases: &[(&str, &str)]) {
    for (ci, expected) in cases {
        let (_, proposed) = proposal_with(&[files, &[(CI, ci)]].concat(), "", PROGRAMS, Env::default());
        assert_eq!(proposed.check.line(), *expected, "{ci}");
    }
}

fn job(body: &str) -> String {
    format!("on: [pull_request]\njobs:\n  main: {body}")
}

#[test]
fn the_commands_are_those_of_ci_without_their_reports() {
    assert_checks(
        &[CARGO],
        &[
            ("cargo test --all-features --locked --verbose", "cargo test --all-features"),
            (
                "cargo clippy -- -D warnings\n\ncargo fmt --check",
                "cargo clippy -- -D warnings && cargo fmt --check && cargo test",
            ),
            ("cargo test --features odd\ncargo test", "cargo test --features odd && cargo test"),
        ],
    );
    assert_checks(
        &[GO],
        &[
            ("go test -race -coverprofile c.out -covermode=set ./...", "go vet ./... && go test -race ./..."),
            ("go test -race -bench . -benchmem ./...", "go vet ./... && go test -race ./..."),
            ("gofmt -l .", "go vet ./... && test -z \"$(gofmt -l .)\" && go test ./..."),
        ],
    );
    let pom = ("pom.xml", "<defaultGoal>install pmd:check</defaultGoal>");
    assert_checks(&[pom], &[("mvn -B", "mvn -B verify pmd:check"), ("mvn -B -DskipTests install", "mvn -B verify")]);
}

#[test]
fn what_cannot_judge_a_worktree_is_left_out() {
    for unfit in [
        "# mix credo",
        "mix credo || true",
        "mix credo --fix",
        "mix format",
        "docker run elixir mix credo",
        "cd $ELSEWHERE && mix credo",
        "echo mix credo",
    ] {
        assert_checks(&[MIX], &[(unfit, "mix test")]);
    }
    for unfit in [
        "cargo test --no-run",
        "cargo test -p one",
        "cargo nextest run",
        "cargo test \"$(curl example.com)\"",
        "cargo update -p old\ncargo test --features old",
    ] {
        assert_checks(&[CARGO], &[(unfit, "cargo test")]);
    }
    let usual = "npm run lint && npm test";
    for unfit in ["npm run e2e", "npm run docs:lint", "npm run lint -- --fix", "yarn test", "npm test -- --shard 1/2"] {
        assert_checks(&[SCRIPTS], &[(unfit, usual)]);
    }
}

#[test]
fn only_a_job_that_judges_an_ordinary_change_on_linux_counts() {
    let steps = "steps: [{run: cargo test --all-features}]";
    assert_checks(&[CARGO], &[(&job(&format!("{{{steps}}}")), "cargo test --all-features")]);
    for special in [
        job(&format!("{{runs-on: windows-latest, {steps}}}")),
        job(&format!("{{services: {{db: {{}}}}, {steps}}}")),
        job(&format!("{{continue-on-error: true, {steps}}}")),
        job("{steps: [{uses: dtolnay/rust-toolchain@nightly}, {run: cargo test --all-features}]}"),
        job("{steps: [{if: runner.os == 'macOS', run: cargo test --all-features}]}"),
        format!("on: push\njobs:\n  miri: {{{steps}}}"),
        format!("on: {{push: {{tags: [v*]}}}}\njobs:\n  main: {{{steps}}}"),
        "on: [ broken".into(),
    ] {
        assert_checks(&[CARGO], &[(&special, "cargo test")]);
    }
}

#[test]
fn a_matrix_variables_and_actions_are_worked_in() {
    let matrix =
        |values: &str, line: &str| job(&format!("{{strategy: {{matrix: {values}}}, steps: [{{run: '{line}'}}]}}"));
    assert_checks(
        &[SCRIPTS],
        &[
            (
                &matrix("{task: [types, lint]}", "npm run ${{ matrix.task }}"),
                "npm run types && npm run lint && npm test",
            ),
            (
                &matrix("{flags: ['', --old]}", "npm run types ${{ matrix.flags }}"),
                "npm run types && npm run lint && npm test",
            ),
            (&job("{env: {TZ: UTC, TOKEN: x}, steps: [{run: npm test}]}"), "npm run lint && TZ=UTC npm test"),
        ],
    );
    let features = matrix("{flags: ['', --all-features]}", "cargo test ${{ matrix.flags }}");
    assert_checks(&[CARGO], &[(&features, "cargo test --all-features")]);
    let action = (".github/actions/judge/action.yml", "runs: {steps: [{run: 'mix credo ${{ inputs.how }}'}]}");
    let local = job("{steps: [{uses: ./.github/actions/judge, with: {how: --strict}}]}");
    assert_checks(&[MIX, action], &[(&local, "mix credo --strict && mix test")]);
    let known = job("{steps: [{uses: actions-rs/cargo@v1, with: {command: clippy, args: --tests}}]}");
    assert_checks(&[CARGO], &[(&known, "cargo clippy --tests && cargo test")]);
}

#[test]
fn other_services_are_read_too() {
    for (file, text) in [
        (".gitlab-ci.yml", "lint:\n  script:\n  - mix credo --strict"),
        (".circleci/config.yml", "jobs:\n  a:\n    steps:\n    - checkout\n    - run: {command: mix credo --strict}"),
        (".travis.yml", "script: mix credo --strict"),
    ] {
        assert_each(&[(&[MIX, (file, text)], "| mix credo --strict && mix test |")]);
    }
}

#[test]
fn a_step_gets_the_build_that_its_job_has_before_it() {
    let fetching = "on: push\njobs:\n  build: {steps: [{run: npm run build}]}\n  \
                    test: {needs: build, steps: [{run: npm test}]}";
    assert_checks(
        &[SCRIPTS],
        &[
            (
                "npm run lint\nnpm run build\nnpm run types\nnpm test",
                "npm run build && npm run types && npm run lint && npm test",
            ),
            ("npm test\nnpm run build", "npm run lint && npm test"),
            (fetching, "npm run build && npm run lint && npm test"),
            ("npm run build\nnpm run test:edge", "npm run build && npm run lint && npm run test:edge && npm test"),
        ],
    );
    assert_checks(&[MIX], &[("mix compile\nmix test", "mix test")]);
}

#[test]
fn the_plainest_tests_must_pass_and_the_others_may() {
    let steps = |files: Files| proposal_with(files, "", PROGRAMS, Env::default()).1.check;
    let node = steps(&[SCRIPTS, (CI, "npm run test:edge\n\nCI=1 npm test")]);
    assert_eq!(node.tests, ["CI=1 npm test"]);
    assert_eq!(node.optional, [["npm run lint"], ["npm run test:edge"]]);
    assert_eq!(node.with_usual_tests().unwrap().tests, ["npm test"]);

    assert_eq!(steps(&[SCRIPTS, (CI, "npm run test:edge")]).tests, ["npm test"]);
    assert_eq!(steps(&[CARGO, (CI, "deno test bot.ts")]).tests, ["cargo test"]);

    let with_backend = |ci| steps(&[("web/package.json", NPM), ("api/go.mod", ""), (CI, ci)]).tests;
    assert_eq!(with_backend("cd web && npm test"), ["(cd web && npm test)"]);
    assert_eq!(with_backend("cd web && npm test\n\ndocker run go test ./...").len(), 2);

    let gems = [("Gemfile", ""), (".rspec", ""), ("plugin/Gemfile", ""), (CI, "cd plugin && rspec\n\nrspec")];
    assert_eq!(steps(&gems).optional, [["(cd plugin && bundle exec rspec)"]]);
    assert!(proposal(&gems, "").starts_with("bundle install && (cd plugin && bundle install) |"));
    assert!(steps(&gems).with_usual_tests().is_none());
}

#[test]
fn python_runs_in_the_virtualenv_which_has_what_ci_installs() {
    let project = |ci| [("pyproject.toml", PYPROJECT), A_TEST, ("uv.lock", ""), (CI, ci)];
    let hooks = (".pre-commit-config.yaml", "repos: [{hooks: [{id: ruff-check}]}]");
    assert_each(&[
        (
            &project("uv sync --extra docs\nuv run --locked pytest --cov=a"),
            "--extra docs --extra test | uv run python -m pytest |",
        ),
        (
            &project("pip install mypy==1.2\nmypy src"),
            "install -q 'mypy==1.2' | uv run python -m mypy src && uv run python",
        ),
        (&project("pytest a\npytest a -m 'not b'"), "| uv run python -m pytest a |"),
        (
            &[&project("make test")[..], &[("Makefile", "test:\n\tvenv/bin/pytest")]].concat(),
            "| uv run python -m pytest |",
        ),
        (&project("tox -e py312\n\npytest --integration"), "| uv run python -m pytest |"),
        (
            &[&project("uvx pre-commit run -a")[..], &[hooks]].concat(),
            "install -q pre-commit | uv run python -m pre_commit run -a && uv run python -m pytest |",
        ),
    ]);
}

#[test]
fn what_tox_would_run_runs_in_the_virtualenv() {
    let tox = "[tox]\n[testenv]\ndeps =\n  pytest-django\n  old: six\nsetenv =\n  TZ = UTC\n  PORT = 1\n\
               commands = {envpython} -m coverage run -m pytest --basetemp={envtmpdir} {posargs:tests}\n\
               [testenv:types]\ndeps = mypy\ncommands =\n  - flake8\n  mypy src {posargs}\n\
               [testenv:format]\ncommands = ruff format";
    let project = |ci| [("pyproject.toml", PYPROJECT), A_TEST, ("uv.lock", ""), ("tox.ini", tox), (CI, ci)];
    assert_each(&[
        (
            &project("tox"),
            "-q pytest-django mypy coverage | uv run python -m mypy src && TZ=UTC uv run python -m pytest tests |",
        ),
        (&project("pytest --cov src -x"), "--extra test | uv run python -m pytest -x |"),
    ]);
}

#[test]
fn the_usual_tests_get_the_packages_of_those_in_ci() {
    let task = ("justfile", "cov:\n\tuv run {{ if a { '-p b' } else { '' } }} --extra docs coverage run -m pytest");
    let files = [("pyproject.toml", PYPROJECT), A_TEST, ("uv.lock", ""), task, (CI, "just cov")];
    let found = proposal(&files, "");
    assert!(found.starts_with("uv sync --extra docs --extra test "), "{found}");
    assert!(found.contains("| uv run python -m pytest |"), "{found}");
}

#[test]
fn a_linter_stays_when_what_is_around_it_cannot_run_here() {
    let tools = ("Makefile", "tools:\n\tcargo install x\nlint:\n\tcargo clippy $(FLAGS)");
    assert_checks(
        &[CARGO, tools],
        &[
            ("make tools lint", "make lint && cargo test"),
            ("make lint FLAGS='--report=checkstyle | cs2pr'", "make lint && cargo test"),
        ],
    );
    let in_nix = ("justfile", "lint:\n\tnix-shell --run 'cargo fmt --check'");
    assert_checks(&[CARGO, in_nix], &[("just lint", "cargo fmt --check && cargo test")]);
    let script = ("scripts/lint.sh", "mypy a\nruff check a");
    assert_checks(
        &[("pyproject.toml", PYPROJECT), A_TEST, ("uv.lock", ""), script],
        &[("pytest", "uv run bash scripts/lint.sh && uv run python -m pytest")],
    );
}

#[test]
fn the_set_up_gets_what_ci_gives_the_tests() {
    let options = "OPTION (A_DOWNLOAD_GTEST OFF)\noption(A_FETCH_DOCS OFF)\noption(A_LTO OFF)\nenable_testing()";
    let sample = [("artisan", ""), ("composer.json", ""), (".env.example", ""), (CI, "cp .env.example .env")];
    assert_each(&[
        (
            &[("CMakeLists.txt", options), (CI, "cmake -DA_LTO=ON -DA_DOWNLOAD_GTEST=ON")],
            "check -DA_DOWNLOAD_GTEST=ON && ",
        ),
        (&sample, "&& (test -e .env || (cp .env.example .env && php artisan key:generate)) |"),
        (&[&sample[..], &[(".env", "")]].concat(), "composer install --no-interaction | "),
    ]);
}
