//! Offshoot's supervisor and command line. Every module is internal; `docs/architecture.md` has the map.

mod child;
mod cli;
mod client;
mod envelope;
mod framing;
mod launch;
mod panes;
mod protocol;
mod record;
mod state;
mod store;
mod supervisor;
mod text;
mod worktree;

fn main() -> std::process::ExitCode {
    cli::main()
}
