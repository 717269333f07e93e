//! Reads a shell script far enough to tell which commands it runs, and where. Nothing is run.

mod tokens;
mod variables;

use super::words::is_among;
use std::path::{Component, Path, PathBuf};
use tokens::{Token, tokens};
pub use variables::Variables;

const OPEN_BLOCK: &str = "if for while until case {";
const CLOSE_BLOCK: &str = "fi done esac }";
/// These go before a command, and leave it as it is.
const TRANSPARENT: &str = "then do else elif ! time exec env export";

#[derive(Clone)]
pub struct Command {
    /// Relative to the top of the checkout.
    pub folder: PathBuf,
    /// As they were written, with their quotes and without variables.
    pub words: Vec<String>,
    /// It is known in full, always runs, and fails its script if it fails.
    pub is_certain: bool,
    /// It is one of several that a matrix makes of one line.
    pub varies: bool,
}

impl Command {
    pub fn plain_words(&self) -> Vec<String> {
        self.words.iter().map(|word| unquoted(word)).collect()
    }
}

pub fn unquoted(word: &str) -> String {
    shlex::split(word).map_or(word.into(), |parts| parts.join(" "))
}

pub fn assignment(word: &str) -> Option<(&str, &str)> {
    let is_name = |name: &str| name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    word.split_once('=').filter(|(name, _)| !name.is_empty() && is_name(name))
}

/// Where a relative path leads, if that is within the checkout.
pub fn within(folder: &Path, way: &str) -> Option<PathBuf> {
    let mut path = folder.to_owned();
    for part in Path::new(way).components() {
        match part {
            Component::Normal(name) => path.push(name),
            Component::CurDir => {}
            Component::ParentDir if path.pop() => {}
            _ => return None,
        }
    }
    Some(path)
}

/// The words between two operators.
struct Statement {
    words: Vec<String>,
    before: &'static str,
    after: &'static str,
}

fn statements(script: &str) -> Vec<Statement> {
    let mut statements = Vec::new();
    let mut words = Vec::new();
    let mut before = ";";
    let mut tokens = tokens(script).into_iter().peekable();
    while let Some(token) = tokens.next() {
        match token {
            Token::Word(word) => words.push(word),
            Token::Operator(">") => drop(tokens.next_if(|target| matches!(target, Token::Word(_)))),
            Token::Operator(after) => {
                statements.push(Statement { words: std::mem::take(&mut words), before, after });
                before = after;
            }
        }
    }
    statements
}

/// Where the shell is. After a `cd` that cannot be followed, the folder is only the last one known.
#[derive(Clone)]
struct Place {
    folder: PathBuf,
    is_known: bool,
}

struct Reader {
    place: Place,
    variables: Variables,
    open_blocks: usize,
    commands: Vec<Command>,
}

pub fn commands(script: &str, folder: &Path, variables: &Variables) -> Vec<Command> {
    let place = Place { folder: folder.to_owned(), is_known: true };
    let mut reader = Reader { place, variables: variables.clone(), open_blocks: 0, commands: Vec::new() };
    let mut outer_places = Vec::new();
    for statement in statements(script) {
        reader.read(&statement);
        match statement.after {
            "(" => outer_places.push(reader.place.clone()),
            ")" => reader.place = outer_places.pop().unwrap_or(reader.place),
            _ => {}
        }
    }
    reader.commands
}

impl Reader {
    fn read(&mut self, statement: &Statement) {
        let words = self.after_keywords(&statement.words);
        if words.iter().all(|word| assignment(word).is_some()) {
            // A later value mostly belongs to a special case.
            for (name, value) in words.iter().filter_map(|word| assignment(word)) {
                if !self.variables.has(name) {
                    self.variables.set(name, value.trim_matches(['"', '\'']));
                }
            }
            return;
        }
        let filled = self.variables.fill(words);
        let varies = filled.lines.len() > 1;
        let counts = !["||", "&"].contains(&statement.after) && !["||", "|"].contains(&statement.before);
        let is_certain = filled.is_complete && counts && self.open_blocks == 0 && self.place.is_known;
        // A variable may hold several words, or several commands.
        for Statement { words, .. } in filled.lines.iter().flat_map(|line| statements(line)) {
            match words.first().map(String::as_str) {
                None => {}
                Some("cd" | "pushd" | "popd") => self.enter(words.get(1).filter(|_| filled.is_complete && !varies)),
                Some(_) => self.commands.push(Command { folder: self.place.folder.clone(), words, is_certain, varies }),
            }
        }
    }

    fn after_keywords<'a>(&mut self, mut words: &'a [String]) -> &'a [String] {
        while let Some((first, rest)) = words.split_first() {
            if is_among(OPEN_BLOCK, first) {
                self.open_blocks += 1;
            } else if is_among(CLOSE_BLOCK, first) {
                self.open_blocks = self.open_blocks.saturating_sub(1);
            } else if !is_among(TRANSPARENT, first) {
                break;
            }
            // What follows these is a list of values.
            words = if is_among("for case", first) { &[] } else { rest };
        }
        words
    }

    fn enter(&mut self, way: Option<&String>) {
        match way.and_then(|way| within(&self.place.folder, &unquoted(way))).filter(|path| !path.ends_with("-")) {
            Some(folder) => self.place.folder = folder,
            None => self.place.is_known = false,
        }
    }
}

#[test]
fn a_script_gives_its_commands_with_their_folders() {
    let mut variables = Variables::default();
    variables.set("GO", "go");
    variables.set("LOOP", "$LOOP");
    ["a", "b"].iter().for_each(|value| variables.add("part", value));
    ["", "--old"].iter().for_each(|value| variables.add("more", value));
    for (script, expected) in [
        ("a 'b c' \\\n  \"d;e\" # f\r\ng 2>&1 >log && h | tee log", "a 'b c' \"d;e\"; g; h; tee log?"),
        ("(cd web && a); b; cd ./api\nc; cd ../..; d", "web:a; b; api:c; api:d?"),
        ("a || true; b &\nif x; then c; fi; d", "a?; true?; b?; x?; c?; d"),
        ("cat <<'END'\nit's text\nEND\na", "cat; a"),
        ("X=b; export Y=c\n$GO $X ${Y} ${Z:-d}", "go b c d"),
        ("a --all $more --tags ${part} -j $(nproc) --id=$UNKNOWN $EXTRA_ARGS", "a --all"),
        ("a test:$part", "a test:a; a test:b"),
        ("a $(list | y); ${PREFIX}b; c `d e`; f $LOOP", "a?; b?; c `d e`?; f?"),
    ] {
        let shown = |command: &Command| {
            let folder = command.folder.iter().map(|name| format!("{}:", name.display())).collect::<String>();
            format!("{folder}{}{}", command.words.join(" "), if command.is_certain { "" } else { "?" })
        };
        let found: Vec<_> = commands(script, Path::new(""), &variables).iter().map(shown).collect();
        assert_eq!(found.join("; "), expected, "{script}");
    }
}
