//! Lists the extension's files that run outside a parent Pi, for `src/home/embedded.rs`.

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

const FOLDERS: [&str; 2] = ["child", "host"];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut files = vec!["protocol.ts".to_owned()];
    for folder in FOLDERS {
        println!("cargo::rerun-if-changed=extension/{folder}");
        for entry in fs::read_dir(Path::new("extension").join(folder))? {
            files.push(format!("{folder}/{}", entry?.file_name().display()));
        }
    }
    files.retain(|file| file.ends_with(".ts"));
    files.sort();
    let mut list = String::new();
    for file in files {
        writeln!(list, r#"({file:?}, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/extension/", {file:?}))),"#)?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("embedded.rs"), format!("&[{list}]"))?)
}
