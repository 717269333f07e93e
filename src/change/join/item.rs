//! What one inserted statement defines and uses, and whether two can go in either order.

use super::block::{self, Part};
use super::lines::Line;
use super::words::{self, BRANCHES, CLOSURES, CONTROLS, DEFINES, HOLDS_FIELDS, IMPORTS, LEAVES, TESTS};

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Code,
    /// Each line is an entry, as in `.gitignore`.
    List,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Import,
    /// A function, a type, a test, or an entry with a key. Nothing in it runs at this place.
    Definition,
    Assignment,
    /// An entry with no key, or an assertion.
    Value,
    /// Anything else. It may change whatever it names.
    Action,
}

pub struct Item {
    pub kind: Kind,
    defines: Vec<String>,
    uses: Vec<String>,
    /// Values of which a second one would mean something else: the number of an enum's member, or `queue.pop()`.
    takes: Vec<String>,
}

impl Item {
    /// There is no item for a statement whose place matters whatever stands beside it. `parent` is the line that the
    /// statement is nested in.
    pub fn read(part: &Part, parent: Option<&Line>, syntax: Syntax) -> Option<Item> {
        let first = &part.lines[part.head];
        let mut head = words::tokens(&first.code);
        head.extend(part.lines.get(part.head + 1).map(|next| next.code.clone()).filter(|code| code == "{"));
        let all: Vec<_> = part.lines[part.head..].iter().flat_map(|line| words::tokens(&line.code)).collect();
        let around = parent.map(|line| words::tokens(&line.code)).unwrap_or_default();
        if syntax == Syntax::List {
            // A line with `!` takes back the lines above it.
            let name = package_name(first.text.split_whitespace().next()?);
            return (!name.starts_with('!')).then(|| Item::named(Kind::Definition, vec![name]));
        }
        if block::is_section(first) {
            let is_repeatable = first.code.starts_with("[[");
            return Some(Item::named(Kind::Definition, if is_repeatable { vec![] } else { vec![first.code.clone()] }));
        }
        // A file of the project that is imported for no name is imported for what it does.
        if head[0] == "import" && ["import '.", "import \"."].iter().any(|start| first.text.trim().starts_with(start)) {
            return Some(Item::named(Kind::Action, Vec::new()));
        }
        if is_import(&head) || is_import(&around) || around.first().is_some_and(|word| IMPORTS.has(word)) {
            return Some(Item::named(Kind::Import, imported_names(&all)));
        }
        if let Some(name) = defined_name(&head) {
            return Some(Item::named(Kind::Definition, vec![name]));
        }
        let is_controlled = CONTROLS.has(&head[0]) || LEAVES.has(&head[0]);
        // What is spread into an object overrides the entries above it.
        if can_leave(&head, &all) || head[0] == "..." || head[0] == "**" {
            return None;
        }
        if let Some(item) = Item::choice(&part.lines[part.head..]).filter(|_| head[0] == "if") {
            return Some(item);
        }
        // A step of a workflow, `- run: x`, has a key that is not its own.
        if !is_controlled && head[0] != "-" {
            if let Some(at) = outer_position(&all, |token| token == ":" || token == "=>" || assigns(token)) {
                return Item::keyed(&all[..at], &all[at..]);
            }
            if around.iter().any(|word| HOLDS_FIELDS.has(word))
                && !around.iter().any(|token| token == ")" || token == "=")
            {
                return Some(Item::named(Kind::Definition, variables(&head).into_iter().take(1).collect()));
            }
        }
        // An argument with no name is known only by its place.
        if matches!(&around[..], [.., name, open] if open == "(" && words::is_variable(name)) {
            return None;
        }
        let in_list = parent.is_some_and(|line| line.code.ends_with('['));
        let is_entry = in_list || all.last()? == "," || head[0] == "-" && !all.iter().any(|token| token == ":");
        let is_assertion = ["assert", "expect"].iter().any(|word| words::last_part(&head[0]).starts_with(word));
        let kind = if is_entry || is_assertion { Kind::Value } else { Kind::Action };
        let is_text = is_entry && head[0].starts_with('"');
        let defines = Vec::from_iter(is_text.then(|| package_name(first.text.trim().trim_matches(['"', '\'', ',']))));
        Some(Item { kind, defines, uses: variables(&all), takes: Vec::new() })
    }

    fn named(kind: Kind, defines: Vec<String>) -> Item {
        Item { kind, defines, uses: Vec::new(), takes: Vec::new() }
    }

    /// An `if` whose branches do nothing but assign counts as those assignments.
    fn choice(lines: &[Line]) -> Option<Item> {
        let mut whole = Item::named(Kind::Assignment, Vec::new());
        for line in lines.iter().filter(|line| !line.code.is_empty()) {
            let tokens = words::tokens(&line.code);
            if BRANCHES.has(&tokens[0]) && (tokens.len() == 1 || line.code.ends_with([':', '{'])) {
                whole.uses.extend(variables(&tokens));
                continue;
            }
            let at = outer_position(&tokens, assigns).filter(|_| !BRANCHES.has(&tokens[0]))?;
            let item = Item::keyed(&tokens[..at], &tokens[at..])?;
            whole.defines.extend(item.defines);
            whole.uses.extend(item.uses);
            whole.takes.extend(item.takes);
        }
        (!whole.defines.is_empty()).then_some(whole)
    }

    /// `rest` starts with the sign that follows the key.
    fn keyed(key: &[String], rest: &[String]) -> Option<Item> {
        // Of two arms of a match that may overlap, the first wins.
        if rest[0] == "=>" && key.iter().any(|token| ["if", "_", ".."].contains(&token.as_str())) {
            return None;
        }
        let defines = key_names(key);
        let Some(at) = outer_position(rest, assigns) else { return Some(Item::named(Kind::Definition, defines)) };
        let value: Vec<_> = rest[at + 1..].iter().filter(|token| *token != "," && *token != ";").cloned().collect();
        let text = value.concat();
        let is_number = text.parse::<u64>().is_ok_and(|number| number > 0);
        let takes = (is_number || text.ends_with(')') && text.starts_with(char::is_lowercase)).then_some(text);
        Some(Item { kind: Kind::Assignment, defines, uses: variables(&value), takes: Vec::from_iter(takes) })
    }

    /// Whether the two mean the same in either order.
    pub fn is_independent_of(&self, other: &Item) -> bool {
        let both_act = self.kind == Kind::Action && other.kind == Kind::Action;
        let take_the_same = self.takes.iter().any(|value| other.takes.contains(value));
        !both_act && !take_the_same && !self.affects(other) && !other.affects(self)
    }

    fn uses_own_field(&self) -> bool {
        self.uses.iter().any(|path| path.starts_with("self.") || path.starts_with("this."))
    }

    fn affects(&self, other: &Item) -> bool {
        let mut changed = self.defines.clone();
        if self.kind == Kind::Action {
            changed.extend(self.uses.iter().map(|path| changed_by_use(path).to_owned()));
        }
        // A method may set any field that the other reads.
        if self.kind == Kind::Action && self.uses_own_field() && other.uses_own_field() {
            return true;
        }
        let mut touched = other.defines.iter().chain(&other.uses);
        touched.any(|name| changed.iter().any(|own| words::overlap(own, name)))
    }
}

/// `items.sort()` changes `items`. That every method changes all of `self` would be too much to assume.
fn changed_by_use(path: &str) -> &str {
    path.rsplit_once('.').map(|(owner, _)| owner).filter(|owner| words::is_variable(owner)).unwrap_or(path)
}

/// `flask` of `Flask>=3`.
fn package_name(entry: &str) -> String {
    entry.split(['=', '<', '>', '~', '[']).next().unwrap_or(entry).trim().to_lowercase()
}

fn variables(tokens: &[String]) -> Vec<String> {
    tokens.iter().filter(|token| words::is_variable(token)).cloned().collect()
}

fn assigns(token: &str) -> bool {
    token.ends_with('=') && !["==", "===", "!=", "!==", "<=", ">="].contains(&token)
}

fn outer_position(tokens: &[String], is_wanted: impl Fn(&str) -> bool) -> Option<usize> {
    let mut open_brackets = 0;
    tokens.iter().position(|token| {
        open_brackets += words::nesting(token);
        open_brackets == 0 && is_wanted(token)
    })
}

/// A `return` inside a closure leaves only that. After `match`, an arrow starts no closure.
fn can_leave(head: &[String], tokens: &[String]) -> bool {
    let leaves = |token: &str| LEAVES.has(words::last_part(token));
    let opener = head.iter().find(|token| CLOSURES.has(token) || CONTROLS.has(token) && *token != "await");
    if opener.is_some_and(|token| CLOSURES.has(token)) {
        return outer_position(tokens, leaves).is_some();
    }
    let passes_error_on = tokens.windows(2).any(|pair| pair[0] == "?" && [";", ")", ","].contains(&pair[1].as_str()));
    passes_error_on || tokens.iter().any(|token| leaves(token))
}

fn is_import(head: &[String]) -> bool {
    let head: Vec<_> = head.iter().map(String::as_str).skip_while(|token| ["pub", "#"].contains(token)).collect();
    match head[..] {
        ["export", "{" | "*", ..] | ["export", "type", "{", ..] => true,
        [first, second, ..] => IMPORTS.has(first) && !["(", ":", "=", ","].contains(&second),
        _ => false,
    }
}

/// The last name before each comma and at the end, as `b` and `d` in `from m import a as b, d`.
fn imported_names(tokens: &[String]) -> Vec<String> {
    let last_name = |piece: &[String]| variables(piece).pop().map(|path| words::last_part(&path).to_owned());
    // A header has no name but its path.
    let names = tokens.split(|token| token == ",").filter_map(last_name);
    names.filter(|name| !name.is_empty() && name != "h" && name != "type").collect()
}

/// The name of the function, type or test whose first line this is.
pub fn defined_name(head: &[String]) -> Option<String> {
    let first = head.first()?;
    if CONTROLS.has(first) || LEAVES.has(first) || words::CONTINUES.has(first) {
        return None;
    }
    let is_test = first.split('.').any(|part| TESTS.has(part));
    if is_test && let Some(name) = head.iter().take(3).find(|token| token.starts_with('"')) {
        let has_body = head.iter().any(|token| CLOSURES.has(token) || token == "do" || token == "{");
        return has_body.then(|| name.clone());
    }
    let is_modifier = |token: &&String| words::is_word(token) || *token == "(" || *token == ")";
    let modifiers = head.iter().take_while(is_modifier);
    let keyword = modifiers.take(5).position(|token| DEFINES.has(token));
    // In `run(func() {`, the keyword is inside a call.
    if let Some(at) = keyword.filter(|&at| head[..at].iter().map(|token| words::nesting(token)).sum::<isize>() == 0) {
        return match &head[at + 1..] {
            rest if head[at] == "impl" => Some(rest.concat()),
            [name, ..] if words::is_word(name) => Some(name.clone()),
            // A method in Go follows its receiver.
            [open, rest @ ..] if open == "(" && head[at] == "func" => {
                let close = rest.iter().position(|token| token == ")")?;
                Some(rest.get(close.checked_sub(1)?..=close + 1)?.concat())
            }
            _ => None,
        };
    }
    // A method with no keyword, as `int size() {`.
    let open = head.iter().position(|token| token == "(")?;
    let is_plain = |token: &String| !assigns(token) && !CLOSURES.has(token) && token != ":";
    let is_balanced = head.iter().map(|token| words::nesting(token)).sum::<isize>() == 1 && head.last()? == "{";
    let name = head[..open].last().filter(|name| words::is_word(name) && !name.contains('.'))?;
    (is_balanced && head[..open].iter().all(is_plain)).then(|| name.clone())
}

fn key_names(key: &[String]) -> Vec<String> {
    // A word that another follows is a type, as in `Widget first = make()`.
    let is_type = |at: usize| key.get(at + 1).is_some_and(|next| words::is_variable(next));
    let named = key.iter().enumerate().filter(|(at, token)| words::is_variable(token) && !is_type(*at));
    let names: Vec<_> = named.map(|(_, token)| token.clone()).collect();
    if names.is_empty() { vec![key.concat().replace('"', "")] } else { names }
}
