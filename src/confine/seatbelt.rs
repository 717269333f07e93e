//! A policy in the language of macOS's sandbox. In a profile, the last rule that fits wins.

use super::Policy;
use std::ffi::OsString;

/// For `sandbox-exec`. Paths are parameters, so that no name of a folder can be read as a rule.
pub fn arguments(policy: &Policy) -> Vec<OsString> {
    let mut profile = String::from(
        "(version 1)\n(allow default)\n(deny signal)\n(allow signal (target same-sandbox))\n(deny file-write*)\n\
         (allow file-write* (regex #\"^/dev/ttys[0-9]+$\"))\n",
    );
    let mut arguments = Vec::new();
    let writable = policy.writable.iter().map(|path| ("file-write*", path));
    let devices = policy.devices.iter().map(|path| ("file-write-data", path));
    for (number, (operation, path)) in writable.chain(devices).enumerate() {
        profile += &format!("(allow {operation} (subpath (param \"P{number}\")))\n");
        let mut parameter = OsString::from(format!("P{number}="));
        parameter.push(path);
        arguments.extend(["-D".into(), parameter]);
    }
    arguments.extend(["-p".into(), profile.into()]);
    arguments
}

#[test]
fn the_profile_denies_first_and_holds_no_path() {
    let policy = Policy { writable: vec!["/work/a \") (allow default".into()], devices: vec!["/dev/null".into()] };
    let profile = r#"(version 1)
(allow default)
(deny signal)
(allow signal (target same-sandbox))
(deny file-write*)
(allow file-write* (regex #"^/dev/ttys[0-9]+$"))
(allow file-write* (subpath (param "P0")))
(allow file-write-data (subpath (param "P1")))
"#;
    assert_eq!(arguments(&policy), ["-D", "P0=/work/a \") (allow default", "-D", "P1=/dev/null", "-p", profile]);
}
