//! Opens a `/btw` fork, or an agent to take over, in a pane of the terminal host. A question is in no command: it
//! waits in a private file, which the extension in the new Pi takes.

mod herdr;
mod rex;
mod tmux;
mod zellij;

use crate::home::Home;
use crate::home::config::{Config, PaneHost};
use crate::model::Agent;
use crate::os::{ancestors, files};
use crate::protocol::PaneRequest;
use crate::store;
use crate::wording::text;
use anyhow::{Context, Result, anyhow};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const SCOPE: &str = "PI_INTERCOM_SCOPE_ID";
/// Panes do not inherit our environment. These settings travel; credentials never do.
const SETTINGS: [&str; 6] = [
    "PI_CODING_AGENT_SESSION_DIR",
    "PI_PACKAGE_DIR",
    "PI_OFFLINE",
    "PI_SKIP_VERSION_CHECK",
    "PI_CACHE_RETENTION",
    "PI_SUBAGENT_PI_BIN",
];

struct Pane {
    cwd: String,
    label: String,
    program: Vec<String>,
    args: Vec<String>,
    /// `NAME=value`.
    settings: Vec<String>,
    scope: Option<String>,
    /// Set for a fork. That answers by itself, so the focus stays; in any other pane the user is to type.
    question_file: Option<PathBuf>,
}

impl Pane {
    fn takes_focus(&self) -> bool {
        self.question_file.is_none()
    }

    /// For hosts that take a command.
    fn command(&self) -> Vec<String> {
        let scope =
            self.scope.as_ref().map_or(vec!["-u".into(), SCOPE.into()], |scope| vec![format!("{SCOPE}={scope}")]);
        [&["env".to_owned()][..], &scope, &self.settings, &self.program, &self.args].concat()
    }
}

fn lossy(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// The host's output, or its own words for what went wrong.
fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    crate::os::platform::hide_window(command);
    let output =
        crate::os::spawn::output(command.stdin(Stdio::null())).with_context(|| format!("Cannot run {program}"))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    anyhow::ensure!(output.status.success(), "{} ({})", text::one_line(&complaint, 1000), output.status);
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

impl PaneHost {
    pub fn name(self) -> &'static str {
        match self {
            PaneHost::Herdr => "Herdr",
            PaneHost::Rex => "Rex",
            PaneHost::Tmux => "tmux",
            PaneHost::Zellij => "Zellij",
        }
    }

    fn open(self, program: &str, pane: &Pane) -> Result<()> {
        match self {
            PaneHost::Herdr => herdr::open(program, pane),
            PaneHost::Rex => rex::open(program, pane),
            PaneHost::Tmux => tmux::open(program, pane),
            PaneHost::Zellij => zellij::open(program, pane),
        }
    }

    /// The host's program, if we are inside that host.
    pub fn program(self) -> Option<String> {
        match self {
            PaneHost::Herdr => herdr::program(),
            PaneHost::Rex => rex::program(),
            PaneHost::Tmux => variable("TMUX").map(|_| "tmux".into()),
            PaneHost::Zellij => variable("ZELLIJ").map(|_| "zellij".into()),
        }
    }
}

/// A host that runs inside another inherits that one's variables, so only the line of processes tells which is inner.
fn innermost_first(ancestors: &[String]) -> [PaneHost; 4] {
    let mut all = [PaneHost::Herdr, PaneHost::Rex, PaneHost::Tmux, PaneHost::Zellij];
    all.sort_by_key(|host| {
        let is_host = |name: &String| name.split([':', '.', '-']).any(|word| word.eq_ignore_ascii_case(host.name()));
        ancestors.iter().position(is_host).unwrap_or(usize::MAX)
    });
    all
}

/// The first host that applies, and its program.
pub fn find_host(config: &Config) -> Option<(PaneHost, String)> {
    let hosts = config.btw.hosts.clone().unwrap_or_else(|| innermost_first(&ancestors::names()).into());
    hosts.into_iter().find_map(|host| Some((host, host.program()?)))
}

/// The name of the host that was used; `None`, and nothing written, if none applies.
/// `on_asking` gets that name when only the host's part is left.
pub fn open(home: &Home, request: PaneRequest, on_asking: impl FnOnce(&'static str)) -> Result<Option<&'static str>> {
    let Some((host, program)) = find_host(&Config::read(home)?) else { return Ok(None) };
    let handover = home.btw().join(crate::model::parent_key(&request.session_id));
    let question_file = handover.join("question.txt");
    let mut pane = Pane {
        cwd: lossy(&request.cwd),
        label: "btw".into(),
        program: [Some(request.pi.program), request.pi.script].iter().flatten().map(|path| lossy(path)).collect(),
        args: [vec!["--session".into(), lossy(&request.session_file)], request.pi_args].concat(),
        settings: SETTINGS.iter().filter_map(|name| Some(format!("{name}={}", variable(name)?))).collect(),
        scope: variable(SCOPE),
        question_file: Some(question_file.clone()),
    };
    pane.settings.push(format!("PI_CODING_AGENT_DIR={}", home.agent_dir.display()));
    files::create_folder(&handover)?;
    store::spill_prompts(&mut pane.args, &handover)?;
    files::write_unsynced(&question_file, request.question.as_bytes())?;
    request.session_file.parent().map(files::create_folder).transpose()?;
    files::write_from(&request.session_file, std::fs::File::open(&request.snapshot)?)?;

    on_asking(host.name());
    host.open(&program, &pane).map(|()| Some(host.name())).map_err(|error| {
        let by_hand = text::shell_line(["pi"].into_iter().chain(pane.args.iter().map(String::as_str)));
        anyhow!(
            "{} could not start the fork: {error:#}\nOpen it by hand, and it asks your question: {by_hand}",
            host.name()
        )
    })
}

/// Runs `offshoot open` in a pane, where it finds the environment that was left for it. `None` if no host applies.
pub fn take_over(home: &Home, agent: &Agent) -> Result<Option<&'static str>> {
    let Some((host, program)) = find_host(&Config::read(home)?) else { return Ok(None) };
    let pane = Pane {
        // Its worktree may not exist yet.
        cwd: lossy(&agent.folder),
        label: agent.name.clone(),
        program: vec![lossy(&std::env::current_exe()?)],
        args: ["open", "--here", &agent.id, "--agent-dir", &lossy(&home.agent_dir)].map(Into::into).into(),
        settings: Vec::new(),
        scope: variable(SCOPE),
        question_file: None,
    };
    host.open(&program, &pane).map(|()| Some(host.name())).map_err(|error| {
        anyhow!("{} could not open a pane: {error:#}\nRun `offshoot open --here {}`.", host.name(), agent.short_id())
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_innermost_host_comes_first() {
        for (ancestors, first) in [
            (&["pi", "zsh", "tmux: server", "herdr"][..], "tmux"),
            (&["pi", "zsh", "herdr", "zsh", "tmux: server"], "Herdr"),
            (&["zellij.exe", "Rex"], "Zellij"),
            (&["rex-server", "tmux"], "Rex"),
            (&["tmuxinator", "launchd"], "Herdr"),
        ] {
            let names = Vec::from_iter(ancestors.iter().map(|name| name.to_string()));
            assert_eq!(super::innermost_first(&names)[0].name(), first, "{ancestors:?}");
        }
    }
}
