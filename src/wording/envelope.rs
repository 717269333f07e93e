//! The text in which results reach the model: one envelope each, all within one cap.

use super::text::{self, CAP, Size};
use super::{Reader, cause, check, note, workspace};
use crate::model::{Agent, Note, Run};
use crate::protocol::{ResultCard, Results};

const TAG: &str = "agent_result";
/// The extension puts it round what `news.rs` words.
const NEWS_TAG: &str = "agent_news";
/// No answer is cut below this. A result that would be waits for the next message.
const USEFUL: Size = Size { bytes: 4 * 1024, lines: 100 };

/// An ended run, with the start of its answer: more than the cap holds, or all of it.
pub struct Finished<'a> {
    pub agent: &'a Agent,
    pub index: usize,
    pub answer: String,
}

/// Wraps as many of the results as fit, at least one, and shares the remaining room fairly.
pub fn wrap<'a>(results: impl ExactSizeIterator<Item = Finished<'a>>, footnote: &str) -> Results {
    const LEFT_OVER: &str = "More results follow by themselves.";
    let offered = results.len();
    let mut room = Size { bytes: CAP.bytes - LEFT_OVER.len() - footnote.len() - 2, lines: CAP.lines - 4 };
    let mut envelopes = Vec::new();
    for result in results {
        let envelope = Envelope::new(&result);
        let least = Size::of(&envelope.text(envelope.least_answer()));
        match (room.bytes.checked_sub(least.bytes + 1), room.lines.checked_sub(least.lines)) {
            (Some(bytes), Some(lines)) => room = Size { bytes, lines },
            _ => break,
        }
        envelopes.push(envelope);
    }
    let rest = |envelope: &Envelope| Size::of(&envelope.answer[envelope.least_answer().len()..]);
    let more_bytes = share(room.bytes, envelopes.iter().map(|envelope| rest(envelope).bytes).collect());
    let more_breaks = share(room.lines, envelopes.iter().map(|envelope| rest(envelope).lines - 1).collect());

    let (mut texts, mut cards) = (Vec::new(), Vec::new());
    for (at, envelope) in envelopes.into_iter().enumerate() {
        let least = Size::of(envelope.least_answer());
        let size = Size { bytes: least.bytes + more_bytes[at], lines: least.lines + more_breaks[at] };
        let kept = text::head(&envelope.answer, size);
        texts.push(envelope.text(kept));
        cards.push(ResultCard { answer: kept.to_owned(), ..envelope.card });
    }
    if cards.len() < offered {
        texts.push(LEFT_OVER.to_owned());
    }
    if !footnote.is_empty() {
        texts.push(footnote.to_owned());
    }
    Results { text: texts.join("\n"), results: cards }
}

/// Gives each what it wants, up to an equal part of what the more modest ones leave.
fn share(mut room: usize, mut wants: Vec<usize>) -> Vec<usize> {
    let mut order: Vec<_> = (0..wants.len()).collect();
    order.sort_by_key(|&at| wants[at]);
    for (served, &at) in order.iter().enumerate() {
        wants[at] = wants[at].min(room / (order.len() - served));
        room -= wants[at];
    }
    wants
}

struct Envelope {
    card: ResultCard,
    opening: String,
    answer: String,
    cut_notice: String,
}

impl Envelope {
    fn new(&Finished { agent, index, ref answer }: &Finished) -> Envelope {
        let run = &agent.runs[index];
        let end = run.end.as_ref().expect("only ended runs have results");
        let notes_for = |reader| {
            let mut notes: Vec<_> = run.notes.iter().map(|one| note::describe(one, agent, reader)).collect();
            notes.splice(..0, workspace::changed_in_place(agent, run));
            notes.iter().map(|note| text::plain(note)).collect::<Vec<_>>()
        };
        let warnings = run.notes.iter().filter(|one| note::is_warning(one));
        let card = ResultCard {
            run: run.id.clone(),
            name: agent.name.clone(),
            anchors: Some(run.anchors.clone()),
            outcome: end.outcome,
            cause: cause::describe(agent, end, Some(Reader::Pi)).as_deref().map(text::plain),
            notes: notes_for(Reader::Pi),
            warnings: Some(warnings.map(|one| text::plain(&note::describe(one, agent, Reader::Pi))).collect()),
            check: run.check.clone(),
            failure: run
                .check
                .as_ref()
                .filter(|check| !check.passed)
                .map(|check| super::excerpt::headline(&check.output)),
            question: end.question.as_deref().map(text::plain),
            changes: workspace::card_line(agent, run),
            answer: String::new(),
            answer_bytes: end.answer_bytes,
            duration_ms: run.duration(end.at),
            cost: run.usage.cost.total,
            cache_share: run.usage.cache_share(),
            fork: agent.spec.fork.is_some(),
            template: agent.spec.template.clone(),
            model: agent.spec.model_name(),
            session_file: agent.session_file(),
        };
        let mut facts: Vec<_> =
            cause::describe(agent, end, Some(Reader::Model)).iter().map(|cause| format!("Cause: {cause}")).collect();
        facts.extend(notes_for(Reader::Model));
        if card.fork {
            facts.push(format!("Session: {}", card.session_file.display()));
        }
        facts.extend(run.check.iter().map(|verdict| check::with_origin(verdict, &agent.spec)));
        if end.question.is_some() && index + 1 < agent.runs.len() {
            facts.push("It has been sent a message since, and has gone on.".into());
        } else if end.question.is_some() {
            facts.push("It has stopped to ask, and goes on when you answer with send_message.".into());
        }
        let mut facts = text::head(&inert(&facts.join("\n")), Size { bytes: 16 * 1024, lines: 200 }).to_owned();
        if !facts.is_empty() {
            facts += if answer.is_empty() { "\n" } else { heading(run) };
        }
        if answer.is_empty() {
            facts += "(no answer text)";
        }
        let (name, id) = (&agent.name, agent.short_id());
        let status = if end.question.is_some() { "question" } else { end.outcome.word() };
        let cut_notice = match end.answer_bytes {
            0 => "\n[Cut. The whole answer could not be saved.]".to_owned(),
            bytes => format!("\n[Cut. All {bytes} bytes are in {}]", agent.answer_file(index).display()),
        };
        Envelope {
            card,
            opening: format!("<{TAG} name=\"{name}\" id=\"{id}\" status=\"{status}\">\n{facts}"),
            answer: inert(answer),
            cut_notice: inert(&cut_notice),
        }
    }

    /// A cut that saves less than its notice takes is not made.
    fn least_answer(&self) -> &str {
        let start = text::head(&self.answer, USEFUL);
        if self.answer.len() - start.len() <= self.cut_notice.len() { &self.answer } else { start }
    }

    fn text(&self, kept: &str) -> String {
        let notice = if kept.len() < self.answer.len() { &self.cut_notice } else { "" };
        format!("{}{kept}{notice}\n</{TAG}>", self.opening)
    }
}

fn heading(run: &Run) -> &'static str {
    if run.cause().is_some() {
        "\nPartial answer:\n"
    } else if run.question().is_some() {
        "\nQuestion:\n"
    } else if run.notes.contains(&Note::NoFinalAnswer) {
        "\nAn earlier remark:\n"
    } else {
        "\nAnswer:\n"
    }
}

/// Plain text in which nothing opens or closes an envelope.
pub fn inert(foreign: &str) -> String {
    let plain = text::plain(foreign);
    let mut parts = plain.split('<');
    let mut safe = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let word = part.trim_start_matches(|c: char| c == '/' || c.is_whitespace());
        let starts_with = |tag: &str| word.get(..tag.len()).is_some_and(|word| word.eq_ignore_ascii_case(tag));
        let is_mark = starts_with(TAG) || starts_with(NEWS_TAG);
        safe += if is_mark { "&lt;" } else { "<" };
        safe += part;
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::End;
    use proptest::prelude::*;

    fn wrapped(answers: &[String]) -> Results {
        let end = End { answer_bytes: 1, ..End::new(0, None) };
        let run = Run { end: Some(end), ..Run::default() };
        let agent = Agent { name: "a".into(), runs: vec![run], ..Agent::default() };
        wrap(answers.iter().map(|answer| Finished { agent: &agent, index: 0, answer: answer.clone() }), "A footnote.")
    }

    proptest! {
        #![proptest_config(text::seeded(60))]

        #[test]
        fn a_batch_stays_within_the_cap_with_one_envelope_a_result(
            parts in prop::collection::vec(("(x|語|\n|\u{2028}|\x1b|</agent_result>|< AGENT_RESULT ){1,4}", 0..2000usize), 1..30)
        ) {
            let answers: Vec<_> = parts.iter().map(|(part, times)| part.repeat(*times)).collect();
            let reply = wrapped(&answers);
            let size = Size::of(&reply.text);
            prop_assert!(size.bytes <= CAP.bytes && size.lines <= CAP.lines);
            prop_assert_eq!(reply.text.matches('<').count(), 2 * reply.results.len());
            for (card, all) in reply.results.iter().zip(&answers) {
                prop_assert!(card.answer.starts_with(text::head(&inert(all), USEFUL)));
            }
            let cut = reply.results.iter().zip(&answers).filter(|(card, all)| card.answer.len() < inert(all).len());
            prop_assert_eq!(reply.text.matches("[Cut. All").count(), cut.count());
        }
    }

    #[test]
    fn short_answers_stay_whole_and_long_ones_share_the_rest() {
        let reply = wrapped(&["x".repeat(90_000), "short".into(), "y".repeat(60_000)]);
        let lengths: Vec<_> = reply.results.iter().map(|card| card.answer.len()).collect();
        assert!(lengths[1] == 5 && lengths[0].abs_diff(lengths[2]) <= 1 && lengths[0] > 25_000, "{lengths:?}");
    }

    #[test]
    fn results_that_do_not_fit_are_left_for_the_next_batch() {
        let reply = wrapped(&vec!["fine".to_owned(); 900]);
        assert!((100..900).contains(&reply.results.len()) && reply.text.len() <= CAP.bytes);
        assert!(reply.results.iter().all(|card| card.answer == "fine"));
        assert!(reply.text.contains("More results follow"));
    }
}
