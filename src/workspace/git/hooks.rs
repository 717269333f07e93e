//! The user's settings and hooks, and git commands that may have a question for the user.

use super::{Call, Git, NO_GIT, fields, line};
use crate::confine::{Scope, denials};
use crate::os::{files, spawn};
use crate::protocol::{Foreground, USE_A_TERMINAL};
use crate::wording::{Reader, confinement, text};
use anyhow::{Context, Result};
use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::Stdio;

const COMPLAINT_BYTES: usize = 2000;
/// Colours take room, and are dropped.
const READ_BYTES: u64 = 16 * COMPLAINT_BYTES as u64;

pub struct Settings {
    pub values: HashMap<String, String>,
    /// The folder of the hooks, and the events that have one in the configuration.
    pub hooks: PathBuf,
    events: Vec<String>,
}

impl Settings {
    pub fn has_hook(&self, event: &str) -> bool {
        self.hooks.join(event).is_file() || self.events.iter().any(|known| known == event)
    }
}

impl Git {
    pub fn with_hooks_in(self, scope: Option<Scope>) -> Git {
        Git { scope, ..self }
    }

    /// The user's settings, by their names in lower case. The last of several values counts.
    pub fn settings(&self) -> Result<Settings> {
        let listing = self.call(&["config", "-z", "--list"]).with_hooks().bytes()?;
        let setting = |field: String| {
            field.split_once('\n').map_or((field.clone(), "true".into()), |(key, value)| (key.into(), value.into()))
        };
        let all: Vec<(String, String)> = fields(&listing).map(line).map(setting).collect();
        let is_event = |key: &str| key.starts_with("hook.") && key.ends_with(".event");
        let events = all.iter().filter(|(key, _)| is_event(key)).map(|(_, event)| event.clone()).collect();
        let values: HashMap<_, _> = all.into_iter().collect();
        let hooks = match values.contains_key("core.hookspath") {
            true => self.folder.join(self.call(&["config", "--type=path", "core.hooksPath"]).with_hooks().text()?),
            false => self.common_folder().join("hooks"),
        };
        Ok(Settings { values, events, hooks })
    }

    /// Runs one of the user's hooks here. Returns the end of its output if it fails.
    pub fn run_hook(&self, settings: &Settings, event: &str, args: &[&OsStr]) -> Result<Option<String>> {
        self.run_hook_with(settings, event, args, &[])
    }

    /// As `run_hook`, with more variables for the hook.
    pub fn run_hook_with(
        &self,
        settings: &Settings,
        event: &str,
        args: &[&OsStr],
        variables: &[(&str, String)],
    ) -> Result<Option<String>> {
        if !settings.has_hook(event) {
            return Ok(None);
        }
        let folder = format!("core.hooksPath={}", settings.hooks.display());
        // Git would hand a named git folder on to the hook, and so to every repository that the hook works in.
        let unnamed = Git::new(&self.folder, PathBuf::new(), &self.job).with_hooks_in(self.scope.clone());
        let call = unnamed.call(&["-c", &folder, "hook", "run", "--ignore-missing", event, "--"]).args(args);
        let call = call.env("GIT_EDITOR", ":").env("PWD", self.linked_path().unwrap_or(self.folder.clone()));
        let call = variables.iter().fold(call, |call, (name, value)| call.env(name, value));
        Ok(match call.with_hooks().attended()? {
            Attended::Succeeded { .. } => None,
            Attended::Failed { complaint } if complaint.contains("/dev/tty") && !self.job.has_terminal() => {
                Some(format!("{complaint}\nThe hook wants a terminal, so {USE_A_TERMINAL}."))
            }
            Attended::Failed { complaint } => Some(self.with_denials(complaint)?),
        })
    }

    /// Adds to a hook's complaint what it was denied, and the way out.
    fn with_denials(&self, complaint: String) -> Result<String> {
        let Some(scope) = &self.scope else { return Ok(complaint) };
        let found = denials::in_output(scope, &self.job.env(), &self.folder, &complaint)?;
        if found.is_empty() {
            return Ok(complaint);
        }
        Ok(format!("{complaint}\n{}", confinement::denied(&found, Reader::Model)))
    }
}

pub enum Attended {
    Succeeded {
        output: String,
    },
    /// With the end of what it wrote to stderr, and how it ended.
    Failed {
        complaint: String,
    },
}

impl Call<'_> {
    /// Runs it in the terminal of the person who waits for it, if there is one. Elsewhere a question fails at once,
    /// since a supervisor has no terminal. It takes no input.
    pub fn attended(self) -> Result<Attended> {
        let job = self.git.job.clone();
        // Files, because something that a hook leaves running would hold a pipe open.
        let folder = files::private_temp_folder()?;
        let (stdout, stderr) = (folder.path().join("stdout"), folder.path().join("stderr"));
        let scope = self.git.scope.as_ref();
        let mut command = self.command()?;
        if let Some(scope) = scope {
            command = scope.confine_apart(&command);
            command.stdin(Stdio::null());
        }
        let exit_code = if job.has_terminal() {
            job.run_in_terminal(Foreground::of(&command, &stdout, &stderr))?
        } else {
            // With this, gpg would ask in a terminal that Pi is drawing in, or that nobody watches.
            command.env_remove("GPG_TTY");
            spawn::status(command.stdout(File::create(&stdout)?).stderr(File::create(&stderr)?)).context(NO_GIT)?.code()
        };
        job.go_on()?;
        let ending = match exit_code {
            Some(0) => return Ok(Attended::Succeeded { output: end_of(&stdout)? }),
            Some(code) => format!("exit status: {code}"),
            None => "ended by a signal".into(),
        };
        let all = format!("{} ({ending})", end_of(&stderr)?);
        Ok(Attended::Failed { complaint: text::plain(text::tail(all.trim_start(), COMPLAINT_BYTES)) })
    }
}

fn end_of(path: &Path) -> Result<String> {
    let mut file = File::open(path)?;
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(fs::metadata(path)?.len().saturating_sub(READ_BYTES)))?;
    file.take(READ_BYTES).read_to_end(&mut bytes)?;
    Ok(line(&bytes))
}
