//! `offshoot confined`, by which a child and the supervisor use a confinement. Internal. The scope is in a variable.

use super::output;
use crate::confine::{self, Policy, Scope, denials};
use crate::model::Denial;
use crate::protocol::{Env, SCOPE_VARIABLE};
use crate::wording::confinement as wording;
use anyhow::{Context, Result};
use std::io::Read;
use std::path::PathBuf;

#[derive(clap::Subcommand)]
pub enum Verb {
    /// Runs a shell on the script in a variable. As an argument, it would be found by the script's own `pgrep -f`.
    #[cfg(unix)]
    Run {
        shell: std::ffi::OsString,
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<std::ffi::OsString>,
    },
    #[cfg(unix)]
    Keep,
    /// Becomes this program, confined by itself.
    #[cfg(unix)]
    Apart { program: std::ffi::OsString, arguments: Vec<std::ffi::OsString> },
    /// Prints why a tool may not write to this file, or nothing.
    JudgeWrite { file: PathBuf },
    /// Prints what the agent should know about the output on stdin, or nothing.
    Explain {
        #[arg(long)]
        failed: bool,
    },
}

fn scope() -> Result<Scope> {
    let json = std::env::var(SCOPE_VARIABLE).with_context(|| format!("{SCOPE_VARIABLE} is not set"))?;
    serde_json::from_str(&json).context("Offshoot was upgraded during this run. Stop the agent, and resume it")
}

pub fn run(verb: Verb) -> Result<()> {
    let scope = scope()?;
    let env = Env::of_this_process();
    match verb {
        #[cfg(unix)]
        Verb::Run { shell, mut arguments } => {
            // A sweep signals the command itself, which must get its time to clean up before this process takes it along.
            let _ignored = crate::os::platform::Terminations::listen();
            arguments.extend(std::env::var_os(crate::protocol::SCRIPT_VARIABLE));
            // Only the text is passed on, since `main` takes a broken pipe for success.
            let code = confine::keeper::run(&scope, shell, arguments).map_err(|error| anyhow::anyhow!("{error:#}"))?;
            Err(output::Exit(code).into())
        }
        #[cfg(unix)]
        Verb::Keep => confine::keeper::keep(),
        #[cfg(unix)]
        Verb::Apart { program, arguments } => confine::apart::become_program(&scope, &program, &arguments),
        Verb::JudgeWrite { file } => {
            scope.create_missing(&env);
            if Policy::of(&scope, &env)?.allows(&file) {
                return Ok(());
            }
            tell_agent(&scope, &[denials::of_write(&scope, &env, &file)])
        }
        Verb::Explain { failed } => {
            let mut output = Vec::new();
            std::io::stdin().read_to_end(&mut output)?;
            let output = String::from_utf8_lossy(&output);
            let denials = denials::in_output(&scope, &env, &std::env::current_dir()?, &output)?;
            let may_be_denied = failed && denials::has_complaint(&output);
            if denials.is_empty() && !may_be_denied {
                return Ok(());
            }
            tell_agent(&scope, &denials)
        }
    }
}

fn tell_agent(scope: &Scope, denials: &[Denial]) -> Result<()> {
    denials::record(scope, denials)?;
    output::print(wording::to_agent(denials, &scope.worktree, &confine::temporary_folder(scope)?))
}
