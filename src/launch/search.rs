//! Finding templates by a misspelt name, or by words from their descriptions.

use super::template::Template;

/// A word counts this many times in a name.
const NAME_WEIGHT: f64 = 3.0;
/// Words that share this many first letters are taken as forms of one word.
const STEM_LETTERS: usize = 5;

fn words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

fn likeness(wanted: &str, word: &str) -> f64 {
    let shared = wanted.chars().zip(word.chars()).take_while(|(a, b)| a == b).count();
    let is_inflected = shared >= 3 && shared == wanted.chars().count().min(word.chars().count());
    if wanted == word {
        1.0
    } else if shared >= STEM_LETTERS || is_inflected && wanted.len().abs_diff(word.len()) <= 3 {
        0.7
    } else if wanted.len() >= 4 && wanted.len().abs_diff(word.len()) <= 1 && strsim::osa_distance(wanted, word) == 1 {
        0.5
    } else if !wanted.is_ascii() && word.contains(wanted) {
        // Chinese and Japanese put no spaces between words.
        0.5
    } else {
        0.0
    }
}

/// The templates that match at all, best first. A word that few of them have counts for more.
pub fn rank<'a>(templates: &[&'a Template], query: &str) -> Vec<&'a Template> {
    let texts: Vec<_> = templates
        .iter()
        .map(|template| (words(&template.name), words(&format!("{} {}", template.description, template.hint))))
        .collect();
    let query = &query[..query.floor_char_boundary(200)];
    let whole_name = |template: &&Template| {
        let similarity =
            strsim::normalized_damerau_levenshtein(&words(query).concat(), &words(&template.name).concat());
        if similarity >= 0.7 { similarity * NAME_WEIGHT } else { 0.0 }
    };
    let mut scores: Vec<_> = templates.iter().map(whole_name).collect();
    for wanted in words(query) {
        let best = |words: &[String]| words.iter().map(|word| likeness(&wanted, word)).fold(0.0, f64::max);
        let matches: Vec<_> = texts.iter().map(|(name, prose)| NAME_WEIGHT * best(name) + best(prose)).collect();
        let holders = matches.iter().filter(|&&score| score > 0.0).count().max(1);
        let rarity = (1.0 + templates.len() as f64 / holders as f64).ln();
        scores.iter_mut().zip(matches).for_each(|(total, score)| *total += score * rarity);
    }
    let mut ranked: Vec<_> = templates.iter().zip(scores).filter(|(_, score)| *score > 0.0).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranked.into_iter().map(|(template, _)| *template).collect()
}
