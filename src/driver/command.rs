//! The command line and environment that start a child. Prompts and keys are never among the arguments.

use crate::environment;
use crate::model::{ASK_TOOL, Agent, AgentId, ForkKind, Installation, MCP, Spec, Trust};
use crate::os::{marks, sweep};
use crate::protocol::{ChildRole, EQUIPMENT_VARIABLE, Env, ROLE_VARIABLE, SessionSpec, WorktreeBounds};
use serde_json::json;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

/// These save about 15 MB a child. As arguments, not in NODE_OPTIONS, so that its commands do not inherit them.
const LEAN_NODE: [&str; 2] = ["--max-semi-space-size=1", "--v8-pool-size=1"];
/// glibc's default, which it no longer raises once it is named. The worker then gives back 10 MB that its start freed.
const LEAN_MALLOC: (&str, &str) = ("MALLOC_TRIM_THRESHOLD_", "131072");
const NO_DISCOVERY: [&str; 4] = ["--no-extensions", "--no-skills", "--no-prompt-templates", "--no-themes"];

#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    pub id: AgentId,
    pub parent: String,
    pub spec: Spec,
    pub pi: Installation,
    /// The parent's. What runs for the agent gets `own_env`.
    pub env: Arc<Env>,
    pub cwd: PathBuf,
    pub session_file: PathBuf,
    /// Holds a fresh agent's system prompt.
    pub prompt_file: PathBuf,
    /// What it has been told of its worktree, if it has one.
    pub directions: Option<String>,
    /// 0 is none.
    pub turn_limit: u32,
    /// Started before its task is known, and before the call for it has been allowed.
    pub is_prestart: bool,
    /// The agent's name, if this is an interactive Pi for the user.
    pub taken_over: Option<String>,
}

impl Launch {
    pub fn of(agent: &Agent, env: Arc<Env>) -> Launch {
        Launch {
            id: agent.id.clone(),
            parent: agent.parent.clone(),
            spec: agent.spec.clone(),
            pi: agent.pi.clone(),
            env,
            cwd: agent.working_folder(),
            session_file: agent.session_file(),
            prompt_file: agent.folder.join(crate::store::PROMPT),
            directions: crate::wording::workspace::directions(agent, None),
            turn_limit: agent.runs.last().map_or(0, |run| run.limits.turns),
            is_prestart: false,
            taken_over: None,
        }
    }

    /// The top of the agent's worktree, and the checkout that it stands for.
    pub fn bounds(&self) -> Option<WorktreeBounds> {
        self.spec.worktree.as_ref().map(|worktree| WorktreeBounds {
            checkout: worktree.repository.clone(),
            worktree: self.cwd.ancestors().nth(worktree.subfolder.iter().count()).unwrap_or(&self.cwd).to_owned(),
        })
    }

    /// The variables for the agent and its commands. Its worktree must be there.
    pub fn own_env(&self) -> Arc<Env> {
        let own = |WorktreeBounds { checkout, worktree }| environment::of_worktree(&checkout, &worktree, &self.env);
        self.bounds().map_or_else(|| self.env.clone(), |bounds| Arc::new(own(bounds)))
    }

    /// Extensions, a provider's code, a launcher and a fork each need a process of their own.
    pub fn uses_worker(&self) -> bool {
        let Spec { shared, extensions, launcher, fork, .. } = &self.spec;
        *shared && extensions.is_empty() && launcher.is_empty() && fork.is_none() && !self.route_needs_code()
    }

    /// Pi takes the provider's name off the front, also where it is part of the id, as in `openrouter/auto`.
    fn model_argument(&self) -> String {
        let Spec { provider, model, .. } = &self.spec;
        let has_prefix = model.to_lowercase().starts_with(&format!("{}/", provider.to_lowercase()));
        if has_prefix { self.spec.model_name() } else { model.clone() }
    }

    fn allowed_tools(&self) -> Option<Vec<String>> {
        let mut tools = self.spec.tools.clone()?;
        if self.spec.ask {
            tools.push(ASK_TOOL.to_owned());
        }
        Some(tools)
    }

    fn pi(&self, role: ChildRole, env: &Env) -> tokio::process::Command {
        let mut words: Vec<OsString> = self.spec.launcher.iter().map(Into::into).collect();
        words.push(self.pi.program.clone().into());
        if let Some(script) = &self.pi.script {
            words.extend(LEAN_NODE.iter().map(Into::into).chain([script.into()]));
        }
        let mut command = tokio::process::Command::new(&words[0]);
        command.args(&words[1..]);
        if self.taken_over.is_none() {
            command.args(["--mode", "rpc"]);
        }
        command.args(match self.spec.trust {
            Trust::Given => Some("--approve"),
            Trust::Withheld => Some("--no-approve"),
            Trust::Unasked => None,
        });
        env.apply_to(command.as_std_mut());
        if self.is_prestart && !self.uses_worker() {
            // First, since it holds back the extensions that follow.
            command.args(self.own_extension("stand-by.ts"));
        }
        self.add_route(&mut command);
        // A launcher may have to ask for a terminal.
        command.envs(self.taken_over.as_ref().map(|_| ("OFFSHOOT_INTERACTIVE", "1")));
        command.env(ROLE_VARIABLE, json!(role).to_string());
        // By this, other subagent packages stand down.
        command.env("PI_SUBAGENT_CHILD", "1");
        command
    }

    pub(super) fn own_extension(&self, file: &str) -> [OsString; 2] {
        ["--extension".into(), self.pi.extension_folder.join("child").join(file).into()]
    }

    pub fn command(&self) -> tokio::process::Command {
        let spec = &self.spec;
        let role = match &spec.fork {
            Some(fork) => ChildRole::Fork {
                tools: spec.tools.clone().unwrap_or_default(),
                read_only: fork.kind != ForkKind::Full,
                cache_key: self.parent.clone(),
                template_list: fork.template_list.clone(),
                worktree: self.bounds(),
            },
            None => ChildRole::Fresh,
        };
        let mut command = self.pi(role, &self.own_env());
        command.current_dir(&self.cwd);
        command.args(["--provider", &spec.provider, "--model", &self.model_argument(), "--thinking", &spec.thinking]);
        // Pi creates its session folder at once, so name one that exists: an unused prestart leaves no trace.
        command.arg("--session").arg(&self.session_file).arg("--session-dir").args(self.prompt_file.parent());
        if let Some(equipment) = self.equipment() {
            command.args(self.own_extension("equip.ts")).env(EQUIPMENT_VARIABLE, json!(equipment).to_string());
        }
        command.args(spec.extension_flags.iter().filter_map(|flag| self.env.whole_flag(flag)));
        match &spec.fork {
            Some(fork) => {
                // First, so that other extensions find the system prompt as the parent had it.
                command.args(self.own_extension("fork.ts")).args(&fork.pi_args);
                if fork.kind == ForkKind::Full {
                    return command;
                }
                command.arg("--no-mcp");
            }
            None => {
                command
                    .args(NO_DISCOVERY.into_iter().filter(|flag| *flag != "--no-themes" || self.taken_over.is_none()));
                command.args((!spec.context_files).then_some("--no-context-files"));
                command.args((!spec.loads_extension(MCP)).then_some("--no-mcp"));
                // The empty addition keeps Pi from discovering APPEND_SYSTEM.md.
                command.arg("--system-prompt").arg(&self.prompt_file).args(["--append-system-prompt", ""]);
                command.args(spec.extensions.iter().flat_map(|extension| ["--extension", extension]));
                command.args(spec.skills.iter().flat_map(|skill| ["--skill".as_ref(), skill.as_os_str()]));
            }
        }
        match self.allowed_tools().as_deref() {
            Some([]) => command.arg("--no-tools"),
            Some(tools) => command.args(["--tools", &tools.join(",")]),
            None => &mut command,
        };
        if !spec.denied_tools.is_empty() {
            command.args(["--exclude-tools", &spec.denied_tools.join(",")]);
        }
        command
    }

    pub(super) fn worker_command(&self, socket: &std::path::Path) -> tokio::process::Command {
        let tuning = Some(LEAN_MALLOC).filter(|(name, _)| !self.env.has(name));
        let own_variables = tuning.iter().map(|(name, _)| (*name).to_owned()).collect();
        let mut command = self.pi(ChildRole::Worker { socket: socket.to_owned(), own_variables }, &self.env);
        command.envs(tuning);
        command.current_dir(&self.spec.cwd).args(NO_DISCOVERY).args([
            "--no-mcp",
            "--no-context-files",
            "--no-session",
            "--no-tools",
        ]);
        command.args(["--provider", &self.spec.provider, "--model", &self.model_argument()]);
        command.args(self.own_extension("worker.ts"));
        command
    }

    pub(super) fn worker_session(&self) -> SessionSpec {
        let spec = self.spec.clone();
        SessionSpec {
            marker: [(sweep::MARKER.to_owned(), self.id.to_string())].into(),
            bash_prefix: marks::bash_prefix(&self.id),
            variables: self.own_env().changes_from(&self.env),
            cwd: self.cwd.clone(),
            trusted: spec.trust == Trust::Given,
            session_file: self.session_file.clone(),
            prompt_file: self.prompt_file.clone(),
            provider: spec.provider,
            model: spec.model,
            thinking: spec.thinking,
            tools: self.allowed_tools(),
            denied_tools: spec.denied_tools,
            skills: spec.skills,
            context_files: spec.context_files,
            equipment: self.equipment(),
            route: self.route(),
        }
    }
}
