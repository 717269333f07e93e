//! Splits code into tokens, and holds the words that mean the same in many languages.

/// A list of words, with spaces between them.
#[derive(Clone, Copy)]
pub struct Words(&'static str);

impl Words {
    pub fn has(self, word: &str) -> bool {
        self.0.split(' ').any(|known| known == word)
    }
}

pub const IMPORTS: Words = Words("import from use using require include extern");
pub const DEFINES: Words = Words(
    "def defp defmodule fn func fun function sub class struct enum trait impl interface type mod module namespace \
     record message macro_rules",
);
/// Calls that define a test, and take its name first.
pub const TESTS: Words = Words("it test describe context suite Run TEST TEST_F TEST_CASE");
pub const CLOSURES: Words = Words("=> function func lambda");
pub const CONTROLS: Words = Words(
    "if unless guard for foreach while until loop repeat do try with match switch select when defer go await lock \
     synchronized using",
);
pub const BRANCHES: Words = Words("if elif else }");
pub const LEAVES: Words = Words(
    "return break continue goto yield raise throw exit exec quit die abort panic bail ensure skip fail \
     Skip Fatal Fatalf Exit",
);
/// A line that starts with one of these belongs to the statement above it.
pub const CONTINUES: Words =
    Words("else elif elsif elseif except catch finally rescue case default end fi done esac then where");
/// Lines under one of these declare things, and do not run.
pub const HOLDS_FIELDS: Words = Words("struct enum interface union message const var");
/// These name no variable.
pub const GRAMMAR: Words = Words(
    "self this as is in not and or of new let var val const static final mut pub crate public private protected \
     readonly export async local null nil true false None True False int bool str string float usize",
);

/// A token is a name with its dots, a string, a bracket, a comma or semicolon, or a run of other signs.
pub fn tokens(code: &str) -> Vec<String> {
    let code = code.replace("::", ".").replace("->", ".").replace("?.", ".");
    let mut tokens = Vec::new();
    let mut rest = code.trim_start();
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '"' => rest[1..].find('"').map(|at| at + 2),
            _ if is_letter(first) => rest.find(|c| !is_letter(c) && c != '.' && c != '-'),
            _ if stands_alone(first) => Some(1),
            _ => rest.find(|c: char| is_letter(c) || stands_alone(c) || c.is_whitespace()),
        };
        let (token, after) = rest.split_at(length.unwrap_or(rest.len()));
        tokens.push(token.to_owned());
        rest = after.trim_start();
    }
    tokens
}

fn is_letter(sign: char) -> bool {
    sign.is_alphanumeric() || sign == '_' || sign == '$'
}

fn stands_alone(sign: char) -> bool {
    "()[]{},;\"".contains(sign)
}

pub fn is_word(token: &str) -> bool {
    token.starts_with(|first: char| is_letter(first) && !first.is_numeric())
}

pub fn is_variable(token: &str) -> bool {
    is_word(token) && ![GRAMMAR, CONTROLS, CONTINUES, IMPORTS].iter().any(|words| words.has(token))
}

/// `exit` of `sys.exit`.
pub fn last_part(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or(path)
}

/// Whether one path is the other, or a part of it, as `ctx.params` is of `ctx`.
pub fn overlap(one: &str, other: &str) -> bool {
    one.split('.').zip(other.split('.')).all(|(one, other)| one == other)
}

/// By how much the token changes the number of open brackets.
pub fn nesting(token: &str) -> isize {
    match token {
        "(" | "[" | "{" => 1,
        ")" | "]" | "}" => -1,
        _ => 0,
    }
}
