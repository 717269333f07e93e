//! The toolchains that `init` knows. A new one is a row of `TOOLCHAINS`.

use super::part::Extra::{self, Format, Lint, Suite, Types};
use super::part::Part;
use super::project::{Folder, mentions};
use super::{ci_checks, cmake, maven, node, python};
use When::{Always, Ci, CiPlainly, File, Key, Says};

/// Of the rows for one language, the first that applies to a folder wins.
pub struct Toolchain {
    pub language: &'static str,
    /// Any of these shows that a folder uses it.
    marks: &'static [When],
    commands: Commands,
}

enum Commands {
    Listed(Listed),
    /// For a toolchain whose commands depend on more than a row can say.
    Read(fn(Folder) -> Part),
}

/// In each list, the first command whose condition holds is taken, and among the extras the first of each kind.
/// `{tags}` stands for the build tags that CI gives Go.
struct Listed {
    /// The commands run in the outermost folder of the checkout that has one of these.
    root: &'static [When],
    setup: &'static str,
    tests: &'static [(When, &'static str)],
    extras: &'static [(Extra, When, &'static str)],
    /// How its commands begin, up to the name of a tool or task. The checks that CI runs so join the extras.
    starts: &'static [&'static str],
    /// Ignored paths to copy, as lines of `.gitignore` without their leading slash.
    copy: &'static [&'static str],
}

enum When {
    Always,
    File(&'static str),
    /// This file holds this text.
    Says(&'static str, &'static str),
    /// This JSON file has a value at this pointer.
    Key(&'static str, &'static str),
    /// CI has these words.
    Ci(&'static str),
    /// CI runs this command with this flag, in a job that needs no special compiler or system package.
    CiPlainly(&'static str, &'static str),
}

const NOTHING: Listed = Listed { root: &[], setup: "", tests: &[], extras: &[], starts: &[], copy: &[] };
pub const JAVASCRIPT: &str = "javascript";
/// Such a build is often only a helper of another language's, which then wins.
pub const NATIVE: &str = "c";

const fn row(language: &'static str, marks: &'static [When], listed: Listed) -> Toolchain {
    Toolchain { language, marks, commands: Commands::Listed(listed) }
}

const GRADLE_WRAPPER: &str = if cfg!(windows) { ".\\gradlew check" } else { "./gradlew check" };

#[rustfmt::skip]
pub const TOOLCHAINS: &[Toolchain] = &[
    Toolchain { language: JAVASCRIPT, marks: &[File("package.json")], commands: Commands::Read(node::part) },
    row(JAVASCRIPT, &[File("deno.json"), File("deno.jsonc")], Listed {
        setup: "deno install",
        tests: &[
            (Key("deno.json", "/tasks/test"), "deno task test"),
            (Key("deno.jsonc", "/tasks/test"), "deno task test"),
            (Always, "deno test --allow-all"),
        ],
        starts: &["deno task ", "deno "],
        ..NOTHING
    }),
    Toolchain {
        language: "python",
        marks: &[File("pyproject.toml"), File("setup.py"), File("Pipfile"), File("requirements.txt"),
            File("requirements"), File("requirements-dev.txt")],
        commands: Commands::Read(python::part),
    },
    row("rust", &[File("Cargo.toml")], Listed {
        root: &[Says("Cargo.toml", "[workspace")],
        tests: &[
            (CiPlainly("cargo test", "--all-features"), "cargo test --workspace --all-features"),
            (Says("Cargo.toml", "[workspace"), "cargo test --workspace"),
            (Always, "cargo test"),
        ],
        extras: &[
            (Lint, Ci("clippy"), "cargo clippy --workspace --all-targets -- -D warnings"),
            (Format, Ci("cargo fmt"), "cargo fmt --all --check"),
        ],
        // The project's own crates are built again anyway, and that folder is the largest.
        copy: &["target/", "!target/*/incremental/"],
        ..NOTHING
    }),
    row("go", &[File("go.mod")], Listed {
        tests: &[(Always, "go test{tags} ./...")],
        extras: &[
            (Types, Always, "go vet{tags} ./..."),
            (Lint, File(".golangci.yml"), "golangci-lint run"),
            (Lint, File(".golangci.yaml"), "golangci-lint run"),
            (Lint, Ci("golangci-lint-action"), "golangci-lint run"),
            (Lint, Ci("staticcheck"), "staticcheck{tags} ./..."),
        ],
        ..NOTHING
    }),
    Toolchain { language: "java", marks: &[File("pom.xml")], commands: Commands::Read(maven::part) },
    row("java", &[File("build.gradle"), File("build.gradle.kts"), File("gradlew")], Listed {
        root: &[File("settings.gradle"), File("settings.gradle.kts")],
        tests: &[(File("gradlew"), GRADLE_WRAPPER), (Always, "gradle check")],
        ..NOTHING
    }),
    row("java", &[File("build.sbt")], Listed { tests: &[(Always, "sbt --batch test")], ..NOTHING }),
    row("ruby", &[File("Gemfile")], Listed {
        setup: "bundle install",
        tests: &[
            (File(".rspec"), "bundle exec rspec"),
            (File("spec/spec_helper.rb"), "bundle exec rspec"),
            (File("bin/rails"), "bundle exec rails test"),
            (Says("Rakefile", "test"), "bundle exec rake test"),
            (Says("Rakefile", "Test"), "bundle exec rake test"),
            (Says("Rakefile", "spec"), "bundle exec rake spec"),
        ],
        extras: &[
            (Types, File("sorbet/config"), "bundle exec srb tc"),
            (Lint, File(".standard.yml"), "bundle exec standardrb"),
            (Lint, File(".rubocop.yml"), "bundle exec rubocop"),
            (Suite, File("features/step_definitions"), "bundle exec cucumber"),
            (Suite, File("features/step_definitions.rb"), "bundle exec cucumber"),
        ],
        starts: &["bundle exec rake ", "bundle exec "],
        copy: &["vendor/bundle/", ".bundle/"],
        ..NOTHING
    }),
    row("php", &[File("composer.json")], Listed {
        setup: "composer install --no-interaction",
        tests: &[
            (Key("composer.json", "/scripts/test"), "composer test"),
            (File("artisan"), "php artisan test"),
            (Says("composer.json", "pestphp/pest"), "composer exec pest"),
            (Says("composer.json", "phpunit"), "composer exec phpunit"),
        ],
        extras: &[
            (Types, File("vendor-bin/phpstan"), "composer bin phpstan install -n && composer exec phpstan analyse"),
            (Types, Says("composer.json", "stan/"), "composer exec phpstan analyse"),
            (Types, Says("composer.json", "vimeo/psalm"), "composer exec psalm"),
            (Lint, Says("composer.json", "php_codesniffer"), "composer exec phpcs"),
            (Format, Ci("pint"), "composer exec pint -- --test"),
            (Suite, Ci("behat"), "composer exec behat"),
        ],
        starts: &["composer run-script ", "composer run ", "composer ", "vendor/bin/", "./vendor/bin/"],
        copy: &["vendor/"],
        ..NOTHING
    }),
    row("elixir", &[File("mix.exs")], Listed {
        root: &[Says("mix.exs", "apps_path")],
        setup: "mix deps.get",
        tests: &[(Always, "mix test")],
        extras: &[
            (Types, Ci("--warnings-as-errors"), "mix compile --warnings-as-errors"),
            (Format, Ci("mix format"), "mix format --check-formatted"),
        ],
        starts: &["mix "],
        copy: &["deps/", "_build/"],
    }),
    row("dotnet", &[File("*.sln"), File("*.slnx"), File("*.csproj"), File("*.fsproj")], Listed {
        root: &[File("*.sln"), File("*.slnx")],
        tests: &[(Always, "dotnet test")],
        ..NOTHING
    }),
    row("dart", &[File("pubspec.yaml")], Listed {
        tests: &[(Says("pubspec.yaml", "sdk: flutter"), "flutter test"), (Always, "dart test")],
        extras: &[(Types, Always, "dart analyze")],
        ..NOTHING
    }),
    row("swift", &[Says("Package.swift", "testTarget")], Listed { tests: &[(Always, "swift test")], ..NOTHING }),
    row("zig", &[Says("build.zig", "\"test\"")], Listed { tests: &[(Always, "zig build test")], ..NOTHING }),
    Toolchain { language: NATIVE, marks: &[File("CMakeLists.txt")], commands: Commands::Read(cmake::part) },
    row(NATIVE, &[File("meson.build")], Listed {
        root: &[File("meson.build")],
        setup: "meson setup build-check",
        tests: &[(Always, "meson test -C build-check --print-errorlogs")],
        ..NOTHING
    }),
    row(NATIVE, &[File("configure.ac")], Listed {
        setup: "autoreconf --install && ./configure",
        tests: &[(File("Makefile.am"), "make -j4 check")],
        ..NOTHING
    }),
];

impl When {
    fn holds(&self, folder: Folder) -> bool {
        match self {
            Always => true,
            File(name) => folder.has(name),
            Says(name, text) => folder.text(name).contains(text),
            Key(name, pointer) => folder.json(name).pointer(pointer).is_some(),
            Ci(words) => folder.project.ci_says(words),
            CiPlainly(command, flag) => {
                let is_plain = |job: &&str| !["nightly", "apt", "apt-get"].iter().any(|word| mentions(job, word));
                let mut lines = folder.project.ci_jobs().filter(is_plain).flat_map(str::lines);
                lines.any(|line| mentions(line, command) && mentions(line, flag))
            }
        }
    }
}

impl Toolchain {
    /// `None` if the folder does not use it.
    pub fn part(&self, folder: Folder) -> Option<Part> {
        if !self.marks.iter().any(|mark| mark.holds(folder)) {
            return None;
        }
        match &self.commands {
            Commands::Read(read) => Some(read(folder)),
            Commands::Listed(listed) => listed.part(folder),
        }
    }
}

impl Listed {
    /// A manifest without tests, such as the Gemfile of a project's site, gives nothing.
    fn part(&self, folder: Folder) -> Option<Part> {
        let is_root = |above: &Folder| self.root.iter().any(|mark| mark.holds(*above));
        let root = folder.and_above().filter(is_root).last().unwrap_or(folder);
        let (_, tests) = self.tests.iter().find(|(when, _)| when.holds(root))?;
        let extra = |wanted: Extra| {
            let (_, _, line) = self.extras.iter().find(|(kind, when, _)| *kind == wanted && when.holds(root))?;
            Some((wanted, *line))
        };
        let listed: Vec<_> = [Types, Lint, Format, Suite].into_iter().filter_map(extra).collect();
        let known: Vec<_> = listed.iter().map(|(_, line)| *line).collect();
        let of_ci = ci_checks::beyond(root.project, self.starts, tests, &known);
        let extras = listed.into_iter().map(|(kind, line)| (kind, line.to_owned())).chain(of_ci);
        let pattern = |line: &&str| match line.strip_prefix('!') {
            Some(path) => format!("!{}", root.pattern(path)),
            None => root.pattern(line),
        };
        let step = |line: &str| root.step(line.replace("{tags}", &ci_checks::go_tags(root.project)));
        Some(Part {
            setup: (!self.setup.is_empty()).then(|| root.step(self.setup)),
            tests: Some(step(tests)),
            extras: extras.map(|(kind, line)| (kind, step(&line))).collect(),
            copy: self.copy.iter().map(pattern).collect(),
            covers_below: true,
            ..Part::default()
        })
    }
}
