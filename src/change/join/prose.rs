//! Joins two insertions of prose, so that each line stays under the heading that it was written for.

use super::lines::Line;

/// The first section of an insertion has no heading: it continues the one above.
#[derive(Default)]
struct Section {
    /// With the blank lines around it.
    heading: Vec<String>,
    body: Vec<String>,
}

pub fn join(ours: &[String], theirs: &[String], above: &[Line], below: &[String]) -> Option<Vec<String>> {
    if splits_a_fence(ours) || splits_a_fence(theirs) {
        return None;
    }
    let previous = above.iter().rev().map(|line| &line.text).find(|text| !is_blank(text));
    let next = below.iter().find(|text| !is_blank(text));
    // Lines that start deeper than they go on would cut the other side's last entry off from its own.
    if starts_inside_an_entry(ours) != starts_inside_an_entry(theirs) {
        return None;
    }
    let is_in_a_list = previous.into_iter().chain(next).any(|text| is_bullet(text));
    let mut all = sections(ours);
    let mut later = sections(theirs).into_iter();
    let mut more = later.next()?.body;
    if above.last().is_some_and(|line| !is_blank(&line.text)) {
        continue_paragraph(&mut all[0].body, &mut more)?;
    }
    add_body(&mut all[0].body, more, is_in_a_list)?;
    // Headings that both sides start with, such as "Unreleased" and "Added" below it, are kept once.
    let mut shared = 0;
    let mut is_apart = false;
    for section in later {
        let same = all.iter().position(|own| title(own) == title(&section));
        match same {
            Some(at) if at == shared + 1 && !is_apart => {
                shared = at;
                add_body(&mut all[at].body, section.body, false)?;
            }
            // The same words under different headings, such as two "Example"s, are no reason to stop.
            Some(_) if shared == 0 && is_apart => all.push(section),
            Some(_) => return None,
            None => {
                is_apart = true;
                all.push(section);
            }
        }
    }
    Some(all.into_iter().flat_map(|section| [section.heading, section.body]).flatten().collect())
}

/// Moves the lines of `more` that continue the paragraph above ahead of a new paragraph in `body`.
fn continue_paragraph(body: &mut Vec<String>, more: &mut Vec<String>) -> Option<()> {
    let Some(depth) = more.first().filter(|text| !is_blank(text)).map(|text| indent(text)) else { return Some(()) };
    let end = paragraph_end(body, depth);
    if body[end..].iter().all(|text| is_blank(text)) {
        return Some(());
    }
    if share_a_label(body, more) {
        return None;
    }
    let rest = body.split_off(end);
    add_body(body, more.drain(..paragraph_end(more, depth)).collect(), true)?;
    body.extend(rest);
    Some(())
}

/// A blank line ends nothing inside a fence, or where deeper lines follow it.
fn paragraph_end(texts: &[String], depth: usize) -> usize {
    let is_end = |&at: &usize| {
        let next = texts[at..].iter().find(|text| !is_blank(text));
        is_blank(&texts[at]) && next.is_none_or(|next| indent(next) <= depth) && !splits_a_fence(&texts[..at])
    };
    (0..texts.len()).find(is_end).unwrap_or(texts.len())
}

fn splits_a_fence(texts: &[String]) -> bool {
    texts.iter().filter(|text| text.trim_start().starts_with("```")).count() % 2 == 1
}

fn sections(texts: &[String]) -> Vec<Section> {
    let mut sections = vec![Section::default()];
    let mut is_fenced = false;
    for (at, text) in texts.iter().enumerate() {
        is_fenced ^= text.trim_start().starts_with("```");
        let is_underlined = !is_blank(text) && texts.get(at + 1).is_some_and(|next| is_underline(next));
        let is_marked = text.starts_with(['#', '=']) && text.trim_start_matches(['#', '=']).starts_with(' ');
        if !is_fenced && (is_marked || is_underlined) {
            sections.push(Section { heading: vec![text.clone()], body: Vec::new() });
        } else if let Some(section) = sections.last_mut() {
            let ends_heading = !section.heading.is_empty() && section.body.is_empty();
            let part = match ends_heading && (is_blank(text) || is_underline(text)) {
                true => &mut section.heading,
                false => &mut section.body,
            };
            part.push(text.clone());
        }
    }
    sections
}

/// `keeps_spacing` is for a list that is there already, whose spacing both sides have followed.
fn add_body(body: &mut Vec<String>, mut more: Vec<String>, keeps_spacing: bool) -> Option<()> {
    if body.iter().all(|text| is_blank(text)) && !more.is_empty() {
        *body = more;
        return Some(());
    }
    if more.iter().all(|text| is_blank(text)) || *body == more {
        return Some(());
    }
    if share_a_label(body, &more) {
        return None;
    }
    let own_entries: Vec<_> = entries(body).map(<[String]>::to_vec).collect();
    let is_repeated = |entry: &[String]| is_bullet(&entry[0]) && own_entries.iter().any(|own| own == entry);
    more = entries(&more).filter(|entry| !is_repeated(entry)).flatten().cloned().collect();
    let Some(start) = more.iter().position(|text| !is_blank(text)) else { return Some(()) };
    let last_entry = own_entries.iter().rfind(|entry| !is_blank(&entry[0]));
    if !keeps_spacing && is_bullet(&more[start]) && last_entry.is_some_and(|entry| is_bullet(&entry[0])) {
        let end = body.iter().rposition(|text| !is_blank(text))? + 1;
        body.truncate(end);
        more.drain(..start);
    }
    body.append(&mut more);
    Some(())
}

/// Each is a line, with the indented lines that continue it.
fn entries(texts: &[String]) -> impl Iterator<Item = &[String]> {
    texts.chunk_by(|_, next| next.starts_with([' ', '\t']) && !is_blank(next) && !is_bullet(next))
}

fn starts_inside_an_entry(texts: &[String]) -> bool {
    let mut indents = texts.iter().filter(|text| !is_blank(text)).map(|text| indent(text));
    let first = indents.next().unwrap_or(0);
    indents.any(|indent| indent < first)
}

fn indent(text: &str) -> usize {
    text.len() - text.trim_start().len()
}

fn share_a_label(one: &[String], other: &[String]) -> bool {
    one.iter().filter_map(|text| label(text)).any(|own| other.iter().any(|text| label(text) == Some(own)))
}

/// What a line defines: the number of a step, or the name of a link or footnote.
fn label(text: &str) -> Option<&str> {
    let first = text.split_whitespace().next()?;
    let is_step = first.strip_suffix('.').is_some_and(|number| number != "1" && number.parse::<u32>().is_ok());
    (is_step || first.starts_with('[') && first.ends_with("]:")).then_some(first)
}

fn title(section: &Section) -> Option<&str> {
    section.heading.first().map(|text| text.trim())
}

fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

fn is_bullet(text: &str) -> bool {
    ["- ", "* ", "+ "].iter().any(|bullet| text.trim_start().starts_with(bullet))
}

fn is_underline(text: &str) -> bool {
    let text = text.trim_end();
    text.len() >= 3 && "=-~^".chars().any(|sign| text.chars().all(|found| found == sign))
}
