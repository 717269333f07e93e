//! What an unknown key or tool is probably about, by the words in its name.

/// The words of `max_turns`, `max-turns` and `maxTurns` alike.
pub fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (before, letter) in std::iter::once(' ').chain(name.chars()).zip(name.chars()) {
        spaced.extend((letter.is_uppercase() && before.is_lowercase()).then_some(' '));
        spaced.push(letter);
    }
    spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// `list` is separated by spaces.
pub fn has_any(words: &[String], list: &str) -> bool {
    list.split_whitespace().any(|listed| words.iter().any(|word| word == listed))
}
