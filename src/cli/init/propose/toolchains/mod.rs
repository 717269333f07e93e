//! The toolchains that `init` knows. A new one is a row of `TOOLCHAINS`.

mod cmake;
pub mod node;
mod python;
mod python_needs;

use super::part::Kind::{self, Format, Lint, Types};
use super::part::Language::{self, *};
use super::part::Part;
use super::project::Folder;
use super::reach::task_files::written_tasks;
use super::words::mentions;
use When::{Always, File, Key, Says, Uses};

/// Of the rows for one language, the first that applies to a folder wins.
pub struct Toolchain {
    pub language: Language,
    /// Any of these shows that a folder uses it.
    marks: &'static [When],
    commands: Commands,
}

enum Commands {
    Listed(Listed),
    /// For a toolchain whose commands depend on more than a row can say.
    Read(fn(Folder, &[Vec<String>]) -> Part),
}

/// Of the tests, the first command whose condition holds is taken.
struct Listed {
    /// The commands run in the outermost folder of the checkout that has one of these.
    root: &'static [When],
    setup: &'static str,
    tests: &'static [(When, &'static str)],
    extras: &'static [(Kind, When, &'static str)],
    /// Programs as CI may name them, and how each is started here.
    spellings: &'static [(&'static str, &'static str)],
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
    /// CI or a task names this tool, perhaps in a command that cannot run here.
    Uses(&'static str),
}

const NOTHING: Listed = Listed { root: &[], setup: "", tests: &[], extras: &[], spellings: &[], copy: &[] };

const fn row(language: Language, marks: &'static [When], listed: Listed) -> Toolchain {
    Toolchain { language, marks, commands: Commands::Listed(listed) }
}

const MAVEN_WRAPPER: &str = if cfg!(windows) { ".\\mvnw -B verify" } else { "./mvnw -B verify" };
/// A project's settings may publish a report of each build.
const GRADLE_WRAPPER: &str = if cfg!(windows) { ".\\gradlew check --no-scan" } else { "./gradlew check --no-scan" };
/// gofmt only lists what it would change, and passes all the same.
const GO_FORMAT: &str = "test -z \"$(gofmt -l .)\"";

#[rustfmt::skip]
pub const TOOLCHAINS: &[Toolchain] = &[
    Toolchain { language: JavaScript, marks: &[File("package.json")], commands: Commands::Read(node::part) },
    row(JavaScript, &[File("deno.json"), File("deno.jsonc")], Listed {
        setup: "deno install",
        tests: &[
            (Key("deno.json", "/tasks/test"), "deno task test"),
            (Key("deno.jsonc", "/tasks/test"), "deno task test"),
            (Always, "deno test --allow-all"),
        ],
        ..NOTHING
    }),
    Toolchain {
        language: Python,
        marks: &[File("pyproject.toml"), File("setup.py"), File("Pipfile"), File("requirements.txt"),
            File("requirements"), File("requirements-dev.txt")],
        commands: Commands::Read(python::part),
    },
    row(Rust, &[File("Cargo.toml")], Listed {
        root: &[Says("Cargo.toml", "[workspace")],
        tests: &[
            (Says("Cargo.toml", "[workspace"), "cargo test --workspace"),
            (Always, "cargo test"),
        ],
        extras: &[
            (Lint, Uses("clippy"), "cargo clippy --all-targets -- -D warnings"),
            (Format, Uses("cargo fmt"), "cargo fmt --check"),
        ],
        // The project's own crates are built again anyway, and that folder is the largest.
        copy: &["target/", "!target/*/incremental/"],
        ..NOTHING
    }),
    row(Go, &[File("go.mod")], Listed {
        tests: &[(Always, "go test ./...")],
        extras: &[
            (Types, Always, "go vet ./..."),
            (Lint, File(".golangci.yml"), "golangci-lint run"),
            (Lint, File(".golangci.yaml"), "golangci-lint run"),
            (Format, Uses("gofmt"), GO_FORMAT),
            (Format, Uses("go fmt"), GO_FORMAT),
        ],
        ..NOTHING
    }),
    row(Java, &[File("pom.xml")], Listed {
        root: &[Says("pom.xml", "<module>")],
        tests: &[(File("mvnw"), MAVEN_WRAPPER), (Always, "mvn -B verify")],
        ..NOTHING
    }),
    row(Java, &[File("build.gradle"), File("build.gradle.kts"), File("gradlew")], Listed {
        root: &[File("settings.gradle"), File("settings.gradle.kts")],
        tests: &[(File("gradlew"), GRADLE_WRAPPER), (Always, "gradle check --no-scan")],
        ..NOTHING
    }),
    row(Java, &[File("build.sbt")], Listed { tests: &[(Always, "sbt --batch test")], ..NOTHING }),
    row(Ruby, &[File("Gemfile")], Listed {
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
        ],
        spellings: &[("rake", "bundle exec rake"), ("rspec", "bundle exec rspec"), ("rubocop", "bundle exec rubocop")],
        copy: &["vendor/bundle/", ".bundle/"],
        ..NOTHING
    }),
    row(Php, &[File("composer.json")], Listed {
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
        ],
        spellings: &[("phpunit", "vendor/bin/phpunit"), ("phpstan", "vendor/bin/phpstan"), ("phpcs", "vendor/bin/phpcs")],
        copy: &["vendor/"],
        ..NOTHING
    }),
    row(Elixir, &[File("mix.exs")], Listed {
        root: &[Says("mix.exs", "apps_path")],
        setup: "mix deps.get",
        tests: &[(Always, "mix test")],
        copy: &["deps/", "_build/"],
        ..NOTHING
    }),
    row(DotNet, &[File("*.sln"), File("*.slnx"), File("*.csproj"), File("*.fsproj")], Listed {
        root: &[File("*.sln"), File("*.slnx")],
        tests: &[(Always, "dotnet test")],
        ..NOTHING
    }),
    row(Dart, &[File("pubspec.yaml")], Listed {
        tests: &[(Says("pubspec.yaml", "sdk: flutter"), "flutter test"), (Always, "dart test")],
        extras: &[(Types, Always, "dart analyze")],
        ..NOTHING
    }),
    row(Swift, &[Says("Package.swift", "testTarget")], Listed { tests: &[(Always, "swift test")], ..NOTHING }),
    row(Zig, &[Says("build.zig", "\"test\"")], Listed { tests: &[(Always, "zig build test")], ..NOTHING }),
    Toolchain { language: Native, marks: &[File("CMakeLists.txt")], commands: Commands::Read(cmake::part) },
    row(Native, &[File("meson.build")], Listed {
        root: &[File("meson.build")],
        setup: "meson setup build-check",
        tests: &[(Always, "meson test -C build-check --print-errorlogs")],
        ..NOTHING
    }),
    row(Native, &[File("configure.ac")], Listed {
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
            Uses(tool) => folder.project.ci.says(tool) || mentions(&written_tasks(folder), tool),
        }
    }
}

impl Toolchain {
    /// `None` if the folder does not use it. The set-up installs what the `commands` of the check need.
    pub fn part(&self, folder: Folder, commands: &[Vec<String>]) -> Option<Part> {
        self.marks.iter().any(|mark| mark.holds(folder)).then(|| match &self.commands {
            Commands::Read(read) => read(folder, commands),
            Commands::Listed(listed) => listed.part(folder),
        })
    }
}

impl Listed {
    fn part(&self, folder: Folder) -> Part {
        let is_root = |above: &Folder| self.root.iter().any(|mark| mark.holds(*above));
        let root = folder.and_above().filter(is_root).last().unwrap_or(folder);
        let tests = self.tests.iter().find(|(when, _)| when.holds(root)).map(|(_, line)| root.step(*line));
        // A manifest without tests, such as the Gemfile of a project's site, has nothing else to check either.
        let extras = self.extras.iter().filter(|(_, when, _)| tests.is_some() && when.holds(root));
        let pattern = |line: &&str| match line.strip_prefix('!') {
            Some(path) => format!("!{}", root.pattern(path)),
            None => root.pattern(line),
        };
        Part {
            setup: (!self.setup.is_empty()).then(|| root.step(self.setup)),
            extras: extras.map(|(kind, _, line)| (*kind, root.step(*line))).collect(),
            copy: self.copy.iter().map(pattern).collect(),
            spellings: self.spellings.iter().map(|(name, start)| (*name, start.to_string())).collect(),
            covers_below: tests.is_some(),
            tests: Vec::from_iter(tests),
            ..Part::default()
        }
    }
}
