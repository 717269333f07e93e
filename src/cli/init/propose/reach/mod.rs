//! What a command does in the end. A name says little, so each task and script is followed down to the tools it starts.

pub mod build_tools;
mod node;
pub mod task_files;
pub mod tools;

use super::part::{Kind, Language};
use super::project::Folder;
use super::shell::{self, Command, Variables};
use super::words::{is_among, is_named};
use std::path::PathBuf;
use tools::Tool;

/// The words after these are no commands.
const INERT: &str = "echo printf rm rimraf cp mv mkdir cat ls which type command test [ [[ git grep sed chmod touch ln \
    install add require update upgrade remove uninstall sync";
/// The word after these is a value, and starts nothing.
const TAKE_VALUES: &str =
    "--with --group --only-group --extra --no-extra --from --package -p --source --cov -r --require";
/// A script may run its tools through these, which no set-up installs.
const WRAPPERS: &str = "uv uvx poetry pipenv pdm pipx mise";
/// Tasks start each other, and a workspace has many.
const MOST_TASKS: usize = 500;

/// Why a command is no good in a check, the mildest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    Rewrites,
    NeedsOwnVirtualenv,
    NeedsBrowser,
    ReachesOutside,
    NeverEnds,
}

/// One run of a tool that judges code.
#[derive(Clone)]
pub struct Judgement {
    pub folder: PathBuf,
    /// `None` for a task that only its name tells of.
    pub language: Option<Language>,
    pub kind: Kind,
    /// Such as `cargo test`, or the name of that task.
    pub tool: String,
    pub arguments: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Reach {
    pub judgements: Vec<Judgement>,
    /// The words of every command on the way.
    pub commands: Vec<Vec<String>>,
    /// The names of the tasks on the way, the outermost first, each with its folder.
    tasks: Vec<(PathBuf, String)>,
    /// The programs that must be on the PATH.
    pub programs: Vec<String>,
    pub flaw: Option<Flaw>,
    /// It runs only some of the tests, or only those that git's history points to.
    pub is_partial: bool,
    /// It installs its own packages, which is slow in a new worktree.
    pub makes_environment: bool,
}

impl Reach {
    pub fn of(folder: Folder, words: &[String]) -> Reach {
        let mut reach = Reach::default();
        reach.follow(folder, words);
        reach
    }

    pub fn of_line(folder: Folder, line: &str) -> Reach {
        let mut reach = Reach::default();
        reach.follow_script(folder, line, &Variables::default());
        reach
    }

    /// A script that is named after a task runner only passes its arguments on.
    pub fn outermost_task(&self) -> Option<&str> {
        self.tasks.iter().map(|(_, name)| name.as_str()).find(|name| !is_among("turbo nx lerna", name))
    }

    pub fn has(&self, kind: Kind) -> bool {
        self.judgements.iter().any(|judgement| judgement.kind == kind)
    }

    /// The tools of the other languages build what they need.
    pub fn needs_preparation(&self) -> bool {
        self.judgements
            .iter()
            .any(|judged| matches!(judged.language, None | Some(Language::JavaScript | Language::Php)))
    }

    /// What counts is the first word that is known. Those before it, such as `npx` or `coverage run -m`, only start it.
    fn follow(&mut self, folder: Folder, words: &[String]) {
        if words.first().is_some_and(|program| is_among("echo printf", program)) {
            return;
        }
        self.flaw = self.flaw.max(tools::flaw_of(words));
        self.commands.push(words.to_vec());
        self.programs.extend(tools::cargo_plugin(words));
        for (at, word) in words.iter().enumerate() {
            if words[..at].last().is_some_and(|flag| is_among(TAKE_VALUES, flag)) {
                continue;
            }
            if is_among(WRAPPERS, word) && !self.tasks.is_empty() {
                self.programs.push(word.clone());
            }
            let rest = &words[at..];
            let is_known = is_among(INERT, word)
                || self.follow_tool(folder, rest)
                || node::follow(self, folder, rest)
                || build_tools::follow(self, folder, rest)
                || task_files::follow(self, folder, rest);
            if is_known {
                return;
            }
        }
    }

    fn follow_tool(&mut self, folder: Folder, words: &[String]) -> bool {
        let Some(tool) = Tool::starting(words) else { return false };
        let arguments = &words[1..];
        if tool.rewrites(arguments) {
            self.flaw = self.flaw.max(Some(Flaw::Rewrites));
        }
        if tool.kind == Kind::Tests && tool.language == Language::JavaScript && node::needs_browser(folder, arguments) {
            self.flaw = self.flaw.max(Some(Flaw::NeedsBrowser));
        }
        if tool.judges(arguments) {
            self.is_partial |= tool.runs_only_some(arguments);
            // Go fetches and builds a tool that is named with its version.
            self.programs.extend(tool.needs().filter(|_| !words[0].contains('@')).map(String::from));
            self.add(folder, Some(tool.language), tool.kind, tool.name, arguments);
        }
        true
    }

    fn add(&mut self, folder: Folder, language: Option<Language>, kind: Kind, tool: &str, arguments: &[String]) {
        let folder = folder.path.to_owned();
        self.judgements.push(Judgement {
            folder,
            language,
            kind,
            tool: tool.to_owned(),
            arguments: arguments.to_vec(),
        });
    }

    fn follow_script(&mut self, folder: Folder, script: &str, variables: &Variables) {
        for command in shell::commands(script, folder.path, variables) {
            self.follow_command(folder, &command);
        }
    }

    fn follow_command(&mut self, folder: Folder, command: &Command) {
        self.follow(folder.project.at(&command.folder), &command.plain_words());
    }

    /// `body` follows what the task runs. If no known tool is among that, the task's name must tell.
    fn follow_task(&mut self, folder: Folder, language: Option<Language>, name: &str, body: impl FnOnce(&mut Reach)) {
        let task = (folder.path.to_owned(), name.to_owned());
        if self.tasks.contains(&task) || self.tasks.len() >= MOST_TASKS {
            return;
        }
        self.tasks.push(task);
        let before = self.judgements.len();
        body(self);
        let named = tools::kind_by_name(name);
        if is_named("build compile", name) && !is_named("test tests check lint", name) {
            // A compiler that builds the package may not see all files.
            let found = self.judgements.split_off(before);
            self.judgements.extend(found.into_iter().filter(|judgement| judgement.kind != Kind::Types));
        }
        if let Some(kind) = named.filter(|_| self.judgements.len() == before) {
            self.add(folder, language, kind, name, &[]);
        }
    }
}
