//! The part for a CMake project, whose tests are often behind an option that is off.

use super::super::part::Part;
use super::super::project::Folder;

const MANIFEST: &str = "CMakeLists.txt";
/// The folder ignores itself, so that a build by the agent is no change.
const HIDE_BUILD: &str =
    if cfg!(windows) { "echo *> build-check\\.gitignore" } else { "echo '*' > build-check/.gitignore" };
const TESTS: &str = "cmake --build build-check --parallel 4 && \
                     ctest --test-dir build-check -C Debug --output-on-failure --no-tests=error";

pub fn part(folder: Folder, _: &[Vec<String>]) -> Part {
    let root = folder.and_above().filter(|above| above.has(MANIFEST)).last().unwrap_or(folder);
    let nearest = root.folders_below().filter(|below| below.path.parent() == Some(root.path));
    let text: String = [root].into_iter().chain(nearest).map(|one| one.text(MANIFEST) + "\n").collect();
    if !["enable_testing", "CTest"].iter().any(|sign| text.contains(sign)) {
        return Part::default();
    }
    let text = text.replace("OPTION", "option").replace("option (", "option(");
    let names = text.split("option(").skip(1).filter_map(|rest| rest.split_whitespace().next());
    let is_plain = |name: &&str| name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    let is_wanted = |name: &&str| is_for_tests(name) || is_prerequisite(root, name);
    let options: String = names.filter(is_plain).filter(is_wanted).map(|name| format!(" -D{name}=ON")).collect();
    Part {
        setup: Some(root.step(format!("cmake -S . -B build-check{options} && {HIDE_BUILD}"))),
        tests: vec![root.step(TESTS)],
        covers_below: true,
        ..Part::default()
    }
}

/// Such as `MY_SHOP_BUILD_TESTS` or `SHOP_TEST`, but not `SHOP_CUDA_TEST`.
fn is_for_tests(option: &str) -> bool {
    let lower = option.to_lowercase();
    let words: Vec<_> = lower.split('_').filter(|word| !["build", "enable", "with", "unit"].contains(word)).collect();
    let says_build = lower.rsplit('_').nth(1) == Some("build");
    matches!(words.last(), Some(&("test" | "tests" | "testing"))) && (words.len() <= 2 || says_build)
}

/// An option that CI turns on to fetch the test framework, or to reach the tests at all.
fn is_prerequisite(root: Folder, option: &str) -> bool {
    let is_on = ["=ON", "=On", "=1", ":BOOL=ON"].iter().any(|on| root.project.ci.says(&format!("-D{option}{on}")));
    is_on && ["DOWNLOAD", "FETCH", "DEVELOP"].iter().any(|word| option.contains(word))
}
