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
    let writable = policy.writable.iter().map(|path| ("file-write*", "", path));
    let devices = policy.devices.iter().map(|path| ("file-write-data", "", path));
    let links = policy.links.iter().map(|path| ("file-write-create", " (vnode-type SYMLINK)", path));
    for (number, (operation, kind, path)) in writable.chain(devices).chain(links).enumerate() {
        profile += &format!("(allow {operation} (require-all (subpath (param \"P{number}\")){kind}))\n");
        let mut parameter = OsString::from(format!("P{number}="));
        parameter.push(path);
        arguments.extend(["-D".into(), parameter]);
    }
    arguments.extend(["-p".into(), profile.into()]);
    arguments
}

#[test]
fn the_profile_denies_first_and_holds_no_path() {
    let policy = Policy {
        writable: vec!["/work/a \") (allow default".into()],
        devices: vec!["/dev/null".into()],
        links: Some("/work".into()),
    };
    let profile = r#"(version 1)
(allow default)
(deny signal)
(allow signal (target same-sandbox))
(deny file-write*)
(allow file-write* (regex #"^/dev/ttys[0-9]+$"))
(allow file-write* (require-all (subpath (param "P0"))))
(allow file-write-data (require-all (subpath (param "P1"))))
(allow file-write-create (require-all (subpath (param "P2")) (vnode-type SYMLINK)))
"#;
    assert_eq!(
        arguments(&policy),
        ["-D", "P0=/work/a \") (allow default", "-D", "P1=/dev/null", "-D", "P2=/work", "-p", profile]
    );
}
