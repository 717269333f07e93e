//! Services: programs that others come to depend on, whoever happened to start them.

use super::title::is_assignment;
use std::path::Path;

/// The same program is also the service's client, so these count only once they have left their parent.
#[rustfmt::skip]
const ONCE_DETACHED: [&str; 18] = [
    "tmux", "screen", "zellij", "herdr", "wezterm-mux-server", "abduco", "dtach",
    "ssh-agent", "gpg-agent", "keyboxd", "dirmngr", "gnome-keyring-daemon", "dbus-daemon",
    "watchman", "sccache", "bazel", "buck2d", "VBCSCompiler",
];
const DAEMONS: [&str; 11] = [
    "ssh [mux]",
    "git credential-cache--daemon",
    "git-credential-cache--daemon",
    "git fsmonitor--daemon",
    "java org.gradle.launcher.daemon.bootstrap.GradleDaemon",
    "java org.jetbrains.kotlin.daemon.KotlinCompileDaemon",
    "java org.mvndaemon.mvnd.common.MavenDaemon",
    "dotnet VBCSCompiler.dll",
    "turbo daemon",
    "adb fork-server",
    "emacs --daemon",
];
const INTERPRETERS: [&str; 11] = ["node", "bun", "deno", "python", "ruby", "perl", "php", "sh", "bash", "dash", "zsh"];
/// What follows these is code, not a script's name.
const INLINE_CODE: [&str; 8] = ["-c", "-lc", "-ec", "-e", "-p", "-r", "--eval", "--print"];

/// A process's name and arguments.
pub struct CommandLine {
    pub name: String,
    pub args: Vec<String>,
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

fn is_called(file: &str, name: &str) -> bool {
    file.eq_ignore_ascii_case(name) || Path::new(file).file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case(name))
}

/// Of a title such as `tmux: server` or `bazel(project)`.
fn first_word(title: &str) -> &str {
    title.split([' ', ':', '(']).next().unwrap_or(title)
}

impl CommandLine {
    fn program(&self) -> &str {
        // Linux cuts a name after 15 bytes, and some programs name their main thread instead.
        let first = self.args.first().filter(|first| !first.is_empty()).unwrap_or(&self.name);
        let program = first_word(if Path::new(first).is_absolute() { file_name(first) } else { first });
        file_name(program).trim_end_matches(".exe")
    }

    fn script(&self) -> Option<&str> {
        let unversioned = self.program().trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        if !INTERPRETERS.iter().any(|interpreter| interpreter.eq_ignore_ascii_case(unversioned)) {
            return None;
        }
        let mut args = self.args.iter().skip(1).take_while(|arg| !INLINE_CODE.contains(&arg.as_str()));
        // A variable can be listed as an argument, and its value must never be shown as a name.
        args.find(|arg| !arg.starts_with('-')).filter(|arg| !is_assignment(arg)).map(|script| file_name(script))
    }

    /// What a person would call it. Never its arguments, which can hold keys.
    pub fn label(&self) -> &str {
        self.script().unwrap_or(self.program())
    }

    /// `entry` is a program or script, then any words that must be among its arguments.
    fn matches(&self, entry: &str) -> bool {
        let mut wanted = entry.split_whitespace().map(file_name);
        let Some(program) = wanted.next() else { return false };
        let words = || self.args.iter().flat_map(|arg| arg.split_whitespace()).map(file_name);
        let has = |wanted: &str| words().any(|word| word == wanted || word.split('=').next() == Some(wanted));
        [Some(self.program()), self.script()].into_iter().flatten().any(|file| is_called(file, program))
            && wanted.all(has)
    }

    pub fn is_service(&self, is_detached: bool, users: &[String]) -> bool {
        self.is_among(users) || self.is_among(&DAEMONS) || is_detached && self.is_among(&ONCE_DETACHED)
    }

    pub fn is_among(&self, entries: &[impl AsRef<str>]) -> bool {
        entries.iter().any(|entry| self.matches(entry.as_ref()))
    }

    /// A worktree's keeper, or a process that stands in for one of its commands.
    pub fn is_confining(&self) -> bool {
        self.program().starts_with("offshoot") && self.args.get(1).is_some_and(|verb| verb == "confined")
    }

    pub fn is_supervisor(&self) -> bool {
        self.program().starts_with("offshoot") && self.args.get(1).is_some_and(|verb| verb == "supervise")
    }

    /// Windows gives each console one, which ends by itself with the last program in that console.
    pub fn is_console_host(&self) -> bool {
        self.name.eq_ignore_ascii_case("conhost.exe")
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn line(args: &str) -> CommandLine {
        CommandLine { name: "name".into(), args: args.split('|').map(Into::into).collect() }
    }

    #[test]
    fn a_variable_is_never_a_label() {
        assert_eq!(line("node|API_KEY=top/secret").label(), "node");
        assert_eq!(line("node|app/server.js").label(), "server.js");
    }

    #[test]
    fn a_service_is_known_by_its_program_and_not_by_a_mention() {
        let users = ["vite".to_owned(), "npm run dev".to_owned(), "http.server".to_owned(), " ".to_owned()];
        for (args, attached, detached) in [
            ("tmux|new|-d", false, true),
            ("SCREEN|-dm", false, true),
            ("bazel(project)|-Xmx1g", false, true),
            ("ssh: /home/u/.ssh/socket [mux]", true, true),
            ("ssh|host", false, false),
            ("/usr/lib/git-core/git|fsmonitor--daemon|run", true, true),
            ("git|status", false, false),
            ("/opt/My Java/bin/java|-cp|a.jar|org.gradle.launcher.daemon.bootstrap.GradleDaemon|8.5", true, true),
            ("emacs|--daemon=work", true, true),
            ("node|--inspect|/app/node_modules/vite/bin/vite.js", true, true),
            ("python3.12|-m|http.server", true, true),
            ("npm run dev", true, true),
            ("npm run test", false, false),
            ("bash|-c|cd app; node_modules/.bin/vite", false, false),
            ("tail|-f|vite.log", false, false),
            ("node|build.js|vite", false, false),
            ("man|tmux", false, false),
        ] {
            let found = [false, true].map(|is_detached| line(args).is_service(is_detached, &users));
            assert_eq!(found, [attached, detached], "{args}");
        }
    }
}
