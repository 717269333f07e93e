//! Where a command comes from, and what is amiss with a worktree's environment.

use super::{Reader, text};
use crate::model::{Caveat, Origin, Spec};
use std::path::{Path, PathBuf};

pub fn origin(origin: &Origin) -> String {
    match origin {
        Origin::Flag => "--check".into(),
        Origin::Template(file) => format!("the template {}", file.display()),
        Origin::Init(file) => format!("`offshoot init`, saved in {}", file.display()),
        Origin::Settings(file) | Origin::Config(file) => file.display().to_string(),
    }
}

/// A line to follow a command's failure. It is empty if the agent no longer has that command.
pub fn where_from(spec: &Spec, command: &str) -> String {
    let own = [
        (&spec.check, &spec.origins.check),
        (&spec.setup, &spec.origins.setup),
        (&spec.teardown, &spec.origins.teardown),
    ];
    let found = own.into_iter().find(|(line, _)| line.as_deref() == Some(command)).and_then(|(_, from)| from.as_ref());
    found.map(|from| format!("\nThe command comes from {}.", origin(from))).unwrap_or_default()
}

pub fn untrusted(file: &Path) -> String {
    format!(
        "The commands in {} are ignored, since Pi has not been told to trust this project. To trust it, use /trust in \
         Pi there, then start Pi again.",
        file.display()
    )
}

pub fn init_command(reader: Reader) -> &'static str {
    if reader == Reader::Shell { "`offshoot init`" } else { "/offshoot init" }
}

pub fn no_check(reader: Reader) -> String {
    format!("This project has no check, so nothing tests an agent's changes. {} sets one up.", init_command(reader))
}

pub const OPTIONAL_STEPS: &str = "A type check, lint or format check stays in the check only if it passes today.";

pub const NO_TESTS: &str = "No tests were found that can run in a worktree, so this check runs none.";

pub fn missing_programs(names: &[String]) -> String {
    format!("These commands need {}, which is not on your PATH.", text::choices(names))
}

/// For the person, at `init`.
pub fn shared_databases(names: &[String]) -> String {
    format!(
        "A worktree gets your {}, so its tests and migrations reach your own database, also while init tries them. To \
         give each its own, add to the set-up a step such as\n  \
         createdb wt_$OFFSHOOT_PORT && printf '\\nDATABASE_URL=postgres:///wt_%s\\n' $OFFSHOOT_PORT >> .env\n\
         and run: offshoot init --teardown 'dropdb wt_$OFFSHOOT_PORT'",
        text::choices(names)
    )
}

/// For an agent in a worktree.
pub fn users_databases(names: &[String]) -> String {
    format!(
        "These settings lead to the user's own database, and not to a copy: {}. Do not migrate, reset or seed it. If \
         the task needs that, use a database of your own, or say so in your report.",
        text::choices(names)
    )
}

pub fn shared_installs(environment: &Path) -> String {
    format!(
        "The Python environment {} lies outside the project. Imports find the worktree first, but installs are shared: \
         what is installed there, you get too.",
        environment.display()
    )
}

pub fn outside_dependencies(paths: &[PathBuf]) -> String {
    format!(
        "The project refers to {}, outside the repository. A worktree is linked to yours if it lies right beside the \
         checkout. Otherwise `setup` can fetch it by way of $OFFSHOOT_ROOT, your checkout.",
        text::file_list(paths, Path::new(""))
    )
}

/// It follows the words of a pass.
pub fn caveats(caveats: &[Caveat]) -> String {
    let is_about_the_run = |one: &&Caveat| matches!(one, Caveat::Flaky | Caveat::OnSoundBase { .. });
    let (of_run, of_environment): (Vec<_>, Vec<_>) = caveats.iter().partition(is_about_the_run);
    let lead = (!of_environment.is_empty()).then(|| "It may not have tested these changes:".to_owned());
    let sentences = of_run.into_iter().map(caveat).chain(lead).chain(of_environment.into_iter().map(caveat));
    sentences.collect::<Vec<_>>().join(" ")
}

fn caveat(caveat: &Caveat) -> String {
    text::plain(&match caveat {
        Caveat::NamesCheckout => "The command names your checkout; use a relative path.".into(),
        Caveat::LeadsBack { file } => {
            format!(
                "{} in the worktree leads to your checkout; have `setup` make that virtualenv anew.",
                file.display()
            )
        }
        Caveat::FallsBack { path } => format!(
            "The worktree lacks {}, so Python can import yours; a virtualenv in the project avoids that.",
            path.display()
        ),
        Caveat::OtherWorktree { path } => {
            format!("Python imports another worktree, {}; a virtualenv in the project avoids that.", path.display())
        }
        Caveat::InstalledCopy { folder } => {
            format!("Python has an older copy of the project, {}; install it with `pip install -e`.", folder.display())
        }
        Caveat::EditedMeanwhile { files } => {
            format!("You changed {} while it ran.", text::file_list(files, Path::new("")))
        }
        Caveat::OnSoundBase { files } => format!(
            "Your own files fail it, so it ran on earlier ones. Not covered: what you have since changed in {}.",
            text::file_list(files, Path::new(""))
        ),
        Caveat::Flaky => "It has also failed on these very files, so it is flaky.".into(),
        Caveat::Incomplete { error } => format!("Its environment is incomplete: {error}."),
    })
}
