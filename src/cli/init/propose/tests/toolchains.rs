//! What a project's manifests and tasks suggest.

use super::*;

#[test]
fn each_package_manager_gets_flags_that_it_knows() {
    let yarn_4 = r#"{"packageManager": "yarn@4.4.1", "scripts": {"test": "x"}, "dependencies": {}}"#;
    assert_each(&[
        (&[("package.json", NPM)], "--no-fund --no-save | npm test | node_modules/"),
        (&[("package.json", NPM), ("package-lock.json", "")], "--no-fund | npm test | "),
        (&[("package.json", NPM), ("pnpm-lock.yaml", "")], "--config.confirmModulesPurge=false | pnpm test"),
        (&[("package.json", NPM), ("yarn.lock", "")], "yarn install --prefer-offline | yarn test"),
        (&[("package.json", NPM), ("yarn.lock", "# a\n\n__metadata:\n")], "yarn install --no-immutable | yarn test"),
        (&[("package.json", yarn_4)], "yarn install --no-immutable | yarn test"),
        (&[("package.json", NPM), ("bun.lock", "")], "| bun run test"),
        (&[("package.json", "\u{feff}{\"scripts\": {\"test\": \"x\"}}")], " | npm test | "),
    ]);
    let files = [("package.json", NPM), ("pnpm-lock.yaml", "")];
    assert!(proposal_with(&files, "", "corepack", Env::default()).0.contains("| corepack pnpm test |"));
    assert_eq!(proposal_with(&files, "", "npm", Env::default()).1.missing, ["pnpm"]);
}

#[test]
fn the_type_check_and_lint_come_first_unless_they_rewrite_files_or_the_tests_run_them() {
    let with = |scripts: &str| format!(r#"{{"scripts": {{{scripts}}}, "devDependencies": {{"typescript": "5"}}}}"#);
    for (scripts, check) in [
        (r#""test": "vitest", "typecheck": "tsc", "lint": "eslint""#, "npm run typecheck && npm run lint && npm test"),
        (r#""test": "vitest", "lint": "eslint --fix""#, "npx tsc --noEmit && npm test"),
        (r#""test": "vitest", "check": "svelte-check""#, "npm run check && npm test"),
        (r#""test": "tsc && npm run lint && vitest", "lint": "biome check""#, "npm test"),
        (r#""test": "run-s test:*", "test:types": "tsc""#, "npm test"),
        (r#""test": "playwright test", "test:unit": "vitest""#, "npx tsc --noEmit && npm run test:unit"),
    ] {
        let found = proposal(&[("package.json", &with(scripts)), ("tsconfig.json", "{}")], "");
        assert!(found.contains(&format!("| {check} |")), "{scripts}: {found}");
    }
    let hooked = with(r#""pretest": "eslint", "test": "vitest", "lint": "eslint""#);
    assert_each(&[
        (&[("package.json", &hooked)], "| npm test |"),
        (&[("package.json", &hooked), ("yarn.lock", ""), (".yarnrc.yml", "")], "| yarn run lint && yarn test |"),
    ]);
    let only_references = [("package.json", &*with("")), ("tsconfig.json", "{\"references\": []} // x")];
    let steps = proposal_with(&only_references, "", PROGRAMS, Env::default()).1.check;
    assert_eq!(steps.optional, [["npx tsc --build"]]);
    assert!(steps.tests.is_empty());
}

#[test]
fn a_script_is_judged_by_all_that_it_starts() {
    let check = |scripts: &str, ci: &str| {
        let manifest =
            format!(r#"{{"workspaces": ["web", "examples/*"], "scripts": {{"test": "vitest", {scripts}}}}}"#);
        let web = ("web/package.json", r#"{"scripts": {"lint": "biome check --write"}}"#);
        let example = ("examples/a/package.json", r#"{"scripts": {"typecheck": "tsc"}}"#);
        proposal_with(&[("package.json", &manifest), web, example, (CI, ci)], "", PROGRAMS, Env::default())
            .1
            .check
            .optional
            .concat()
    };
    assert!(check(r#""lint": "npm run -w web lint""#, "").is_empty());
    assert!(check(r#""lint": "run-s lint:*", "lint:js": "eslint --fix""#, "").is_empty());
    assert!(check(r#""test:code": "eslint .", "build": "tsc""#, "npm run build").is_empty());
    assert_eq!(check(r#""test:code": "eslint .""#, "npm run test:code"), ["npm run test:code"]);
    let two = r#""type": "tsc", "test:type": "tsc -p tests""#;
    assert_eq!(check(two, "npm run type\nnpm run test:type").len(), 2);
    assert_eq!(check(r#""format": "prettier --check .""#, "npm run format"), ["npm run format"]);
    assert_eq!(check(r#""lint": "tsc && eslint && prettier -c .""#, "npm run lint"), ["npm run lint"]);
}

#[test]
fn python_installs_the_lists_that_its_tests_and_tools_are_in() {
    assert_each(&[
        (&[("pyproject.toml", PYPROJECT), ("uv.lock", ""), A_TEST], "uv sync --extra test | uv run python -m pytest"),
        (
            &[("pyproject.toml", GROUPS), ("uv.lock", ""), A_TEST],
            "uv sync --group tests --group typing | uv run python -m mypy && uv run python -m pytest | ",
        ),
        (
            &[("pyproject.toml", GROUPS), A_TEST],
            "'pip>=25.1' && .venv/bin/python -m pip install -q -e . --group tests --group typing | ",
        ),
        (
            &[("pyproject.toml", "[tool.poetry.dev-dependencies]\npytest = '8'"), A_TEST],
            "poetry install | poetry run python -m pytest",
        ),
        (&[("pyproject.toml", "[tool.poetry]"), ("uv.lock", ""), A_TEST], "| poetry run python -m pytest"),
        (&[("setup.py", "extras_require={'tests': []}"), A_TEST], "-e '.[tests]' pytest |"),
        (
            &[("setup.py", "console_scripts"), A_TEST],
            "| PATH=\"$PWD\"/.venv/bin:\"$PATH\" .venv/bin/python -m pytest |",
        ),
        (&[("Pipfile", "[dev-packages]\npytest = '*'"), A_TEST], "pipenv install --dev | pipenv run python -m pytest"),
        (
            &[("pyproject.toml", PYPROJECT), ("venv/pyvenv.cfg", ""), ("venv/bin/pip", ""), A_TEST],
            "venv/bin/python -m pip install -q -e '.[test]' | venv/bin/python -m pytest | /venv/",
        ),
        (
            &[("requirements.txt", "flask"), ("tests/test_a.py", "import unittest")],
            "python3 -m venv .venv && .venv/bin/python -m pip install -q -r requirements.txt | \
             .venv/bin/python -m unittest discover -s tests | /.venv/",
        ),
        (
            &[("requirements.txt", "django"), ("manage.py", ""), ("shop/tests.py", "")],
            "| .venv/bin/python manage.py test |",
        ),
        (&[("setup.py", ""), ("requirements/tests.txt", "pytest"), A_TEST], "-q -r requirements/tests.txt -e . | "),
    ]);
}

#[test]
fn without_uv_a_virtualenv_does_the_same() {
    let files = [("pyproject.toml", PYPROJECT), ("uv.lock", ""), (".venv/pyvenv.cfg", ""), A_TEST];
    assert_eq!(
        proposal_with(&files, "", "python3", Env::default()).0,
        ".venv/bin/python -m ensurepip && .venv/bin/python -m pip install -q -e '.[test]' | \
         .venv/bin/python -m pytest | /.venv/"
    );
    let only_locked = proposal_with(&[files[0], files[1], A_TEST], "", "python3", Env::default()).0;
    assert!(only_locked.contains("install -q uv && .venv/bin/python -m uv sync --extra test "), "{only_locked}");
}

#[test]
fn nothing_is_installed_into_an_environment_that_the_user_shares() {
    let mut env = Env::default();
    env.set("VIRTUAL_ENV", "/elsewhere");
    let shared = |manifest| proposal_with(&[("pyproject.toml", manifest), A_TEST], "", PROGRAMS, env.clone()).0;
    assert_eq!(shared(PYPROJECT), " | python -m pytest | ");
    assert_eq!(shared("[tool.poetry]"), " | poetry run python -m pytest | ");
}

#[test]
fn each_row_of_the_table_gives_its_commands() {
    assert_each(&[
        (
            &[("Cargo.toml", "[workspace]"), ("go.mod", "")],
            " | go vet ./... && cargo test --workspace && go test ./... | /target/",
        ),
        (&[("pom.xml", ""), ("mvnw", ""), ("build.gradle", "")], " | ./mvnw -B verify | "),
        (&[("build.gradle.kts", ""), ("gradlew", "")], " | ./gradlew check --no-scan | "),
        (
            &[("Gemfile", ""), (".rspec", ""), (".rubocop.yml", "")],
            "bundle install | bundle exec rubocop && bundle exec rspec |",
        ),
        (&[("Gemfile", "gem 'jekyll'")], " |  | "),
        (&[("composer.json", r#"{"require-dev": {"phpunit/phpunit": "11"}}"#)], "| composer exec phpunit | /vendor/"),
        (&[("mix.exs", "")], "mix deps.get | mix test | /deps/ /_build/"),
        (&[("deno.json", r#"{"tasks": {"test": "deno test"}}"#)], "deno install | deno task test | "),
        (&[("shop.sln", "")], " | dotnet test | "),
        (&[("CMakeLists.txt", "enable_testing()")], "| cmake --build build-check --parallel 4 && ctest "),
        (
            &[("CMakeLists.txt", "option(A_BUILD_TESTS \"\" OFF)\noption(A_CUDA_TEST \"\" OFF)\nenable_testing()")],
            "cmake -S . -B build-check -DA_BUILD_TESTS=ON && ",
        ),
        (&[("CMakeLists.txt", "option(MY_A_BUILD_TESTS OFF)\ninclude(CTest)")], " -DMY_A_BUILD_TESTS=ON && "),
        (&[("configure.ac", ""), ("Makefile.am", "")], "./configure | make -j4 check | "),
        (&[("CMakeLists.txt", "enable_testing()"), ("Cargo.toml", "")], " | cargo test | "),
    ]);
}

#[test]
fn a_task_is_taken_if_ci_runs_it_or_nothing_else_is_known() {
    let makefile = ("Makefile", "test:\n\tgo test -race ./...\nlint:\n\tx --fix\n");
    assert_each(&[
        (&[("Makefile", "all:\n\tcc\nlint test: all\r\n\t./t")], " | make lint && make test | "),
        (&[("Makefile", "test:=1\n# test: no"), ("pyproject.toml", "[tool.ruff]")], " |  | "),
        (&[("go.mod", ""), makefile, (CI, "make test-all")], " | go vet ./... && go test ./... | "),
        (&[("go.mod", ""), makefile, (CI, "make test")], " | go vet ./... && make test | "),
        (&[("Makefile", "test:\n\tdocker compose run tests")], " |  | "),
        (&[("Makefile", "test:\n\t./t\nlint: tidy\n\tx\ntidy: lint\n\truff format .")], " | make test | "),
        (&[("go.mod", ""), ("Makefile", "typecheck:\n\tx")], " | make typecheck && go test ./... | "),
        (
            &[("go.mod", ""), ("script/test", "#!/bin/sh\nTZ=UTC go test ./..."), (CI, "bash script/test")],
            "&& bash script/test | ",
        ),
        (&[("go.mod", ""), ("script/test", "docker run t"), (CI, "script/test")], "&& go test ./... | "),
        (&[("justfile", "@test *args:\n  ./t")], " | just test | "),
        (&[("Taskfile.yml", "tasks:\n  test:\n    cmds: [./t]")], " | task test | "),
        (
            &[
                ("pyproject.toml", PYPROJECT),
                ("uv.lock", ""),
                A_TEST,
                ("Makefile", "test:\n\tpytest"),
                (CI, "make test"),
            ],
            "| uv run make test |",
        ),
    ]);
}

#[test]
fn a_frontend_and_a_backend_are_both_checked_and_examples_are_not() {
    let both = [
        ("frontend/package.json", NPM),
        (".gitignore", ".env.*"),
        (".env", ""),
        ("frontend/.env.local", ""),
        ("backend/go.mod", ""),
        ("backend/.env.example", ""),
        ("examples/one/package.json", NPM),
    ];
    let found = proposal(&both, "");
    assert!(found.starts_with("(cd frontend && npm install "), "{found}");
    assert!(found.contains("(cd backend && go test ./...) && (cd frontend && npm test) | node_modules/"), "{found}");
    assert!(
        found.ends_with(".cache/ /frontend/.env*") && !found.contains("examples") && !found.contains("backend/.env"),
        "{found}"
    );
    assert_each(&[
        (&[("go.mod", ""), ("web/package.json", r#"{"scripts": {"test": "playwright test"}}"#)], "&& go test ./... | "),
        (
            &[
                ("go.mod", ""),
                ("ui/serve.go", "//go:embed dist"),
                (
                    "ui/package.json",
                    r#"{"scripts": {"build": "x", "test": "jest"}, "dependencies": {"puppeteer": "1"}}"#,
                ),
            ],
            " && npm run build) | go vet ./... && go test ./... | ",
        ),
        (&[("Cargo.toml", ""), ("package.json", NPM), ("vitest.config.ts", "instances: []")], "| cargo test |"),
        (&[("Cargo.toml", ""), ("web/package.json", NPM)], "| cargo test && (cd web && npm test) |"),
        (&[("Cargo.toml", ""), ("editor-plugin/package.json", NPM), ("app/Cargo.toml", "")], " | cargo test | "),
    ]);
}

#[test]
fn a_workspace_is_installed_by_its_own_tool_from_its_root() {
    let pnpm =
        [("package.json", "{}"), ("pnpm-workspace.yaml", "packages: ['apps/*']"), ("apps/web/package.json", NPM)];
    assert!(proposal(&pnpm, "").contains("| pnpm --recursive run test |"));
    let in_member = proposal(&pnpm, "apps/web");
    assert!(in_member.starts_with("(cd ../.. && pnpm install ") && in_member.contains("| pnpm test |"), "{in_member}");

    let tested_at_root =
        [("package.json", NPM), pnpm[1], ("apps/web/package.json", r#"{"scripts": {"lint": "eslint"}}"#)];
    assert!(proposal(&tested_at_root, "apps/web").contains("&& (cd ../.. && pnpm test) |"));

    let built = r#"{"workspaces": ["a"], "scripts": {"build": "x", "test": "x", "lint": "x"}}"#;
    let with_ci = |ci| proposal(&[("package.json", built), ("a/package.json", "{}"), (CI, ci)], "");
    assert!(with_ci("npm run build\nnpm test").contains("| npm run build && npm run lint && npm test |"));
    let all_built = with_ci("npm run build\nnpm run lint\nnpm test");
    assert!(all_built.contains("| npm run build && npm run lint && npm test |"), "{all_built}");
    assert!(with_ci("npm run build\n\nnpm test").contains("| npm run lint && npm test |"));

    let turbo = r#"{"workspaces": ["apps/*"], "scripts": {"lint": "turbo lint", "typecheck": "turbo typecheck"}}"#;
    assert_each(&[
        (&[("package.json", turbo), ("apps/a/package.json", "{}")], "| npm run typecheck && npm run lint |"),
        (
            &[("package.json", turbo), ("apps/a/package.json", NPM), ("turbo.json", "\"test\"")],
            " && npx turbo run test |",
        ),
    ]);

    let uv = [
        ("pyproject.toml", "[tool.uv.workspace]\nmembers = ['libs/*']\n[dependency-groups]\ndev = ['pytest']"),
        ("libs/a/pyproject.toml", "[project]\nname = 'a'"),
        ("libs/a/tests/test_a.py", ""),
    ];
    assert_eq!(proposal(&uv, ""), "uv sync --all-packages --group dev | (cd libs/a && uv run python -m pytest) | ");
    assert_eq!(
        proposal(&uv, "libs/a"),
        "(cd ../.. && uv sync --all-packages --group dev) | uv run python -m pytest | "
    );
    let with_pip = proposal_with(&uv, "libs/a", "python3", Env::default()).0;
    assert!(with_pip.ends_with("-e libs/a --group dev) | ../../.venv/bin/python -m pytest | /.venv/"), "{with_pip}");

    let cargo = [("Cargo.toml", "[workspace]"), ("crates/a/Cargo.toml", ""), ("crates/a/src/lib.rs", "")];
    assert!(proposal(&cargo, "crates/a/src").starts_with(" | (cd ../../.. && cargo test --workspace) | /target/"));
}

#[test]
fn a_manifest_without_a_check_is_installed_only_if_the_tests_may_need_it() {
    let gem = [("Gemfile", ""), (".rspec", ""), ("package.json", r#"{"dependencies": {}}"#)];
    let with_ci = |ci| proposal(&[&gem[..], &[(CI, ci)]].concat(), "");
    assert!(with_ci("rspec").starts_with("bundle install |"));
    assert!(with_ci("npm ci").starts_with("npm install "));
    assert!(proposal(&gem, "").starts_with("npm install "));
    assert!(proposal(&[("setup.py", ""), ("CMakeLists.txt", "enable_testing()")], "").starts_with("cmake -S"));
}
