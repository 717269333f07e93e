//! Looking for words in lists, names and texts.

/// The list has spaces between its words.
pub fn is_among(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|known| known == word)
}

/// Whether a name such as `test:e2e` or `Unit tests` has a word of the list.
pub fn is_named(list: &str, name: &str) -> bool {
    name.to_lowercase().split(|letter: char| !letter.is_alphanumeric()).any(|word| is_among(list, word))
}

/// Whether a command has a word of the list, also as a flag with a value.
pub fn has_any(list: &str, words: &[String]) -> bool {
    words.iter().any(|word| is_among(list, word.split('=').next().unwrap_or_default()))
}

/// The values of these flags, whether a space or `=` comes before them.
pub fn values_of<'a>(flags: &str, words: &'a [String]) -> Vec<&'a str> {
    let value_at = |(at, word): (usize, &'a String)| match word.split_once('=') {
        Some((flag, value)) => is_among(flags, flag).then_some(value),
        None => words.get(at + 1).filter(|_| is_among(flags, word)).map(String::as_str),
    };
    words.iter().enumerate().filter_map(value_at).collect()
}

/// The words that are no flags, and no values of these flags.
pub fn operands<'a>(flags_with_values: &str, words: &'a [String]) -> Vec<&'a str> {
    let is_operand = |(at, word): &(usize, &String)| {
        !word.starts_with(['-', '+']) && words[..*at].last().is_none_or(|flag| !is_among(flags_with_values, flag))
    };
    words.iter().enumerate().filter(is_operand).map(|(_, word)| word.as_str()).collect()
}

/// Whether the words stand by themselves somewhere in the text.
pub fn mentions(text: &str, words: &str) -> bool {
    let is_in_name = |letter: char| letter.is_alphanumeric() || "-_:".contains(letter);
    let stands_alone =
        |at: usize| !text[..at].ends_with(is_in_name) && !text[at + words.len()..].starts_with(is_in_name);
    text.match_indices(words).any(|(at, _)| stands_alone(at))
}

/// The name of a program that a word starts, such as `phpstan` for `vendor/bin/phpstan.phar`.
pub fn program_name(word: &str) -> &str {
    let is_program = word.contains("bin/") || word.starts_with("./") || word.contains("/cmd/") && word.contains('@');
    let name = if is_program { word.rsplit('/').next().unwrap_or(word) } else { word };
    let name = name.split('@').next().unwrap_or(name);
    [".phar", ".js", ".mjs"].iter().find_map(|end| name.strip_suffix(end)).unwrap_or(name)
}
