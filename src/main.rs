//! Offshoot's supervisor and command line. Every module is internal; `docs/architecture.md` has the map.

// Tests start processes as they like.
#![cfg_attr(test, allow(clippy::disallowed_methods))]

mod change;
mod cli;
mod confine;
mod driver;
mod environment;
mod home;
mod ipc;
mod launch;
mod model;
mod os;
mod panes;
mod protocol;
mod state;
mod store;
mod supervisor;
mod wording;
mod workspace;

fn main() -> std::process::ExitCode {
    cli::main()
}
