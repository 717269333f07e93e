//! The short form of a failed command's output. Test runners end with a summary, and the cause lies further up.

use super::text::{self, Size};
use std::collections::BTreeMap;
use std::ops::Range;

const GAP: &str = "…";
const LINE_BYTES: usize = 400;
/// Interpreters print the place of an error above its name, and test runners the values below it.
const LINES_ABOVE: usize = 5;
const LINES_BELOW: usize = 8;
const SUMMARY_LINES: usize = 6;

/// How surely a line tells what went wrong.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sign {
    /// It says that something failed, such as `FAIL cart.test.js`.
    Failure,
    /// It names an error, such as `SyntaxError: …` or `error[E0308]: …`.
    Error,
}

fn sign_of(line: &str) -> Option<Sign> {
    const PASSES: [&str; 6] = ["✓", "✔", "√", "ok ", "PASS", "--- PASS"];
    const ERRORS: [&str; 8] =
        ["Error:", "Error [", "Exception:", "error:", "error[", "error TS", "panicked at", "panic:"];
    const FAILURES: [&str; 8] = ["FAIL", "ERROR", "Traceback", "✗", "✖", "×", "Failure:", " error "];
    if is_tap_detail(line) {
        return None;
    }
    let line = line.trim();
    if line.starts_with("not ok") {
        (!line.contains("# TODO")).then_some(Sign::Failure)
    } else if PASSES.iter().any(|pass| line.starts_with(pass)) || line.ends_with(" ok") || line.contains(" PASSED") {
        None
    } else if ERRORS.iter().any(|error| line.contains(error)) || line.starts_with("E   ") {
        Some(Sign::Error)
    } else {
        FAILURES.iter().any(|failure| line.contains(failure)).then_some(Sign::Failure)
    }
}

/// In TAP, the details of a failure follow it as indented YAML. They say little without the test's name.
fn is_tap_detail(line: &str) -> bool {
    const DETAILS: [&str; 3] = ["error: |", "error: '", "error: \""];
    line.starts_with("  ") && DETAILS.iter().any(|detail| line.trim().starts_with(detail))
}

/// Python prints the exceptions that were caught on the way before the one that failed the test.
fn signs_of(lines: &[&str]) -> Vec<Option<Sign>> {
    const CAUGHT: [&str; 2] = ["The above exception was the direct cause", "During handling of the above exception"];
    let mut signs = Vec::new();
    for line in lines {
        if CAUGHT.iter().any(|caught| line.contains(caught)) {
            let above = signs.iter_mut().rev().skip_while(|sign: &&mut Option<Sign>| sign.is_none());
            above.take_while(|sign| **sign == Some(Sign::Error)).for_each(|sign| *sign = None);
        }
        signs.push(sign_of(line));
    }
    signs
}

/// The line that most likely names the cause. Passing tests log errors too, so one that follows a failure goes first.
fn cause_in(signs: &[Option<Sign>]) -> Option<usize> {
    let first = |sign, from| (from..signs.len()).find(|at| signs[*at] == Some(sign));
    let failure = first(Sign::Failure, 0);
    failure.and_then(|from| first(Sign::Error, from)).or(first(Sign::Error, 0)).or(failure)
}

fn has_words(line: &str) -> bool {
    line.chars().any(char::is_alphanumeric)
}

/// The output in one line: its likely cause, or else its last words.
pub fn headline(output: &str) -> String {
    let lines: Vec<_> = output.lines().collect();
    let signs = signs_of(&lines);
    let at = cause_in(&signs).or_else(|| lines.iter().rposition(|line| has_words(line)));
    at.map(|at| text::one_line(lines[at], LINE_BYTES)).unwrap_or_default()
}

/// The likely cause, if a reader who sees only the last lines would miss it.
pub fn cause_above_the_end(output: &str) -> Option<String> {
    let lines: Vec<_> = output.lines().collect();
    let signs = signs_of(&lines);
    cause_in(&signs).filter(|at| at + SUMMARY_LINES / 2 < lines.len()).map(|at| text::one_line(lines[at], LINE_BYTES))
}

/// All of `output` if it fits `size`. Otherwise its cause, its end and its other failures, with `…` for each gap.
pub fn of(output: &str, size: Size) -> String {
    if text::head(output, size).len() == output.len() {
        return output.to_owned();
    }
    let lines: Vec<_> = output.lines().collect();
    let mut chosen = BTreeMap::new();
    for at in most_telling_first(&lines) {
        if chosen.contains_key(&at) {
            continue;
        }
        chosen.insert(at, text::clip(lines[at], LINE_BYTES.min(size.bytes / 2)));
        let taken = Size::of(&joined(&chosen, lines.len()));
        if taken.bytes > size.bytes || taken.lines > size.lines {
            chosen.remove(&at);
            break;
        }
    }
    joined(&chosen, lines.len())
}

/// Indexes of lines. Some come more than once.
fn most_telling_first(lines: &[&str]) -> impl Iterator<Item = usize> {
    let count = lines.len();
    let signs = signs_of(lines);
    let below = move |at: usize, how_many: usize| -> Range<usize> { at..count.min(at + how_many + 1) };
    let mut first = Vec::new();
    if let Some(cause) = cause_in(&signs) {
        first.push(cause);
        first.extend(lines.iter().rposition(|line| has_words(line)));
        for distance in 1..=LINES_BELOW {
            first.extend(Some(cause + distance).filter(|at| *at < count));
            first.extend(cause.checked_sub(distance).filter(|_| distance <= LINES_ABOVE));
        }
    }
    let summary = (0..count).rev().take(SUMMARY_LINES);
    let failures = (0..count).rev().filter(move |at| signs[*at].is_some()).flat_map(move |at| below(at, 2));
    first.into_iter().chain(summary).chain(failures).chain((0..count).rev())
}

fn joined(chosen: &BTreeMap<usize, String>, count: usize) -> String {
    let mut parts = Vec::new();
    let mut next = 0;
    for (at, line) in chosen {
        if *at > next {
            parts.push(GAP);
        }
        parts.push(line);
        next = at + 1;
    }
    if next < count {
        parts.push(GAP);
    }
    parts.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    const SHORT: Size = Size { bytes: 2000, lines: 40 };

    #[test]
    fn the_cause_is_shown_however_far_it_lies_from_the_end() {
        let noise = "✓ turns a TypeError: into a message\n".repeat(300);
        let failures = [
            ("cart.js:3\n  return (;\n         ^\n\n", "SyntaxError: Unexpected token ';'"),
            (
                "___ ERROR collecting test_cart.py ___\n    import cart\n",
                "E   ModuleNotFoundError: No module named 'x'",
            ),
            ("Error: logged by a passing test\n FAIL  cart.test.js\n", "AssertionError: expected 1 to be 2"),
            ("", "src/cart.ts(3,7): error TS2322: Type 'string' is not assignable to type 'number'."),
            ("E   KeyError: 1\nDuring handling of the above exception, another\n", "E   AssertionError: no match"),
            ("   Compiling cart\n", "error[E0308]: mismatched types"),
            ("test total ... FAILED\n", "thread 'total' panicked at src/lib.rs:9:5:"),
            ("", "--- FAIL: TestTotal (0.00s)"),
        ];
        for error in ["'1 == 2'", "|-\n    Expected values to be equal"] {
            let output =
                format!("not ok 1 - later # TODO\nnot ok 2 - is ok\n  ---\n  error: {error}\n  ...\n1..2\n# fail 1");
            assert_eq!(cause_above_the_end(&output).unwrap(), "not ok 2 - is ok");
        }
        for (above, cause) in failures {
            let output = format!("{noise}{above}{cause}\nthe next line\n{noise}1 failed, 600 passed\n!!!!!!!!");
            let short = of(&output, SHORT);
            assert!(short.contains(&format!("{above}{cause}\nthe next line\n")), "{short}");
            assert!(short.ends_with("1 failed, 600 passed\n!!!!!!!!"), "{short}");
            assert_eq!(headline(&short), text::one_line(cause, 400));
        }
    }

    #[test]
    fn output_that_names_no_failure_is_shown_by_its_end() {
        let output: String = (1..=100).map(|number| format!("{number}\n")).collect();
        assert_eq!(of(&output, Size { bytes: 100, lines: 4 }), "…\n98\n99\n100");
        assert_eq!(headline("2 of 3 differ\n======\n"), "2 of 3 differ");
        assert_eq!(of("short", SHORT), "short");
    }

    proptest! {
        #![proptest_config(text::seeded(300))]

        #[test]
        fn an_excerpt_keeps_to_its_size(output in "(Error: |FAIL|語|x{0,90}|\n|\n){0,80}", bytes in 20..400usize, lines in 3..20usize) {
            let taken = Size::of(&of(&output, Size { bytes, lines }));
            prop_assert!(taken.bytes <= bytes && taken.lines <= lines);
        }
    }
}
