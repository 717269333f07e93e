//! The JSON Schema that an answer must fit.

use crate::home::read_text;
use crate::wording::text;
use anyhow::{Context, Result, anyhow};
use boon::{Compiler, SchemaIndex, Schemas, SchemeUrlLoader};
use serde_json::Value;
use std::path::Path;

const LOCATION: &str = "offshoot:///schema.json";
const ERROR_BYTES: usize = 4000;

/// Refuses a schema that no answer could be checked against.
pub fn read(file: &Path) -> Result<Value> {
    let text = read_text(file).context("Cannot read the schema")?;
    let schema = serde_json::from_str(&text).with_context(|| format!("Fix {}, which is not JSON", file.display()))?;
    compile(&schema).with_context(|| format!("Fix the schema in {}", file.display()))?;
    Ok(schema)
}

fn compile(schema: &Value) -> Result<(Schemas, SchemaIndex)> {
    let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
    // With no scheme registered, neither a file nor an address is ever loaded.
    compiler.use_loader(Box::new(SchemeUrlLoader::new()));
    let compiled = match compiler.add_resource(LOCATION, schema.clone()) {
        Ok(()) => compiler.compile(LOCATION, &mut schemas),
        Err(error) => Err(error),
    };
    match compiled {
        Ok(index) => Ok((schemas, index)),
        Err(boon::CompileError::UnsupportedUrlScheme { url } | boon::CompileError::LoadUrlError { url, .. }) => {
            Err(anyhow!("it refers to {}, and nothing outside the file is loaded. Put that under $defs.", own(&url)))
        }
        Err(error) => Err(anyhow!(own(&format!("{error:#}")))),
    }
}

fn own(message: &str) -> String {
    text::clip(&message.replace(LOCATION, "").replace("offshoot:///", ""), ERROR_BYTES)
}

/// For the system prompt.
pub fn instruction(schema: &Value) -> String {
    format!(
        "A program reads your last message. It must be one JSON value that fits this JSON Schema, and nothing else:\n{schema}"
    )
}

/// The bare JSON in an answer, or else what is wrong with it.
pub fn fit<'a>(schema: &Value, answer: &'a str) -> Result<&'a str> {
    let json = unfenced(answer.trim());
    let value: Value = serde_json::from_str(json).map_err(|error| anyhow!("It is not JSON: {error}."))?;
    let (schemas, index) = compile(schema)?;
    schemas.validate(&value, index).map_err(|error| {
        let causes: Vec<_> = error.causes.iter().map(ToString::to_string).collect();
        anyhow!(own(&if causes.is_empty() { error.to_string() } else { causes.join("\n") }))
    })?;
    Ok(json)
}

fn unfenced(answer: &str) -> &str {
    let inside = ['`', '~'].into_iter().find_map(|mark| {
        let fence = String::from(mark).repeat(3);
        Some(answer.strip_prefix(&fence)?.strip_suffix(&fence)?.trim_matches(mark))
    });
    let Some(inside) = inside else { return answer };
    let is_language = |word: &str| word.trim().chars().all(char::is_alphanumeric);
    let body = inside.split_once('\n').filter(|(first, rest)| is_language(first) && !rest.trim().is_empty());
    body.map_or(inside.trim_start_matches("json"), |(_, body)| body).trim()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_fence_is_dropped_and_errors_name_their_place() {
        let schema = json!({ "properties": { "n": { "$ref": "#/$defs/n" } }, "$defs": { "n": { "type": "integer" } } });
        let bare = r#"{"n": 1, "s": "```"}"#;
        for shape in [
            "@",
            " @\n",
            "```\n@\n```",
            "```json\r\n@\r\n```\n",
            "````JSON\n@\n````",
            "~~~json\n@\n~~~",
            "```json @```",
        ] {
            assert_eq!(fit(&schema, &shape.replace('@', bare)).unwrap(), bare, "{shape}");
        }
        assert!(fit(&schema, r#"{"n": "one"}"#).unwrap_err().to_string().contains("'/n'"));
        assert!(fit(&schema, "Here it is: {}").unwrap_err().to_string().contains("not JSON"));
    }

    #[test]
    fn nothing_outside_the_schema_is_loaded() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "{}").unwrap();
        for reference in [format!("file://{}", file.path().display()), "other.json".into()] {
            let error = compile(&json!({ "$ref": reference })).err().unwrap().to_string();
            assert!(error.contains("nothing outside the file"), "{error}");
        }
        assert!(compile(&json!({ "$schema": "http://json-schema.org/draft-07/schema#" })).is_ok());
        assert!(compile(&json!({ "type": "text" })).is_err());
    }
}
