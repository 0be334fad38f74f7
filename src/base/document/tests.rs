//! Reading only some parts of a document.

use std::fs;

use super::*;

fn read(text: &str, syntax: Syntax, parts: &[&[&str]]) -> Result<Document, ReadError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    Document::read_parts(file.path(), syntax, MAX_BYTES, parts)
}

fn keys(node: &Node) -> Vec<&str> {
    node.members().iter().map(|member| &*member.key).collect()
}

#[test]
fn the_parts_have_their_lines_and_nothing_else_is_built() {
    let text = "\u{feff}{\"token\": \"cut \\ud83d\",\r\n\"servers\": {\"a\": [1]},\r\n\
                \"projects\": {\"/b\": {},\r\n\"\\/é\": {\"x\":\r\ntrue}}}";
    let parts: &[&[&str]] = &[
        &["servers"],
        &["projects", "/é"],
        &["token", "none"],
        &["no"],
    ];

    let document = read(text, Syntax::Json, &parts[..2]).unwrap();

    assert_eq!(keys(&document.root), ["servers", "projects"]);
    let projects = document.root.get("projects").unwrap();
    assert_eq!(keys(projects), ["/é"]);
    let member = projects.get("/é").unwrap().member("x").unwrap();
    assert_eq!(document.source.line_of(member.offset), 4);
    assert_eq!(document.source.line_of(member.value.offset), 5);
    assert!(document.source.text[member.value.offset..].starts_with("true"));

    for parts in [parts, &[]] {
        let document = read(text, Syntax::Jsonc, parts).unwrap();
        assert_eq!(keys(&document.root), ["token", "servers", "projects"]);
    }
}

#[test]
fn a_mistake_anywhere_is_found_and_never_quoted() {
    let cases = [
        (
            Syntax::Json,
            "{\"x\": \"\\ud83d\",\n\"y\": [\"planted\",]}",
            "trailing comma",
            16,
        ),
        (
            Syntax::Json,
            "{\"a\": {},\n\"planted\": 1 2}",
            "expected `,` or `}`",
            14,
        ),
        (Syntax::Json, "{\"a\": {}}\n// planted", "a comment", 1),
        (
            Syntax::Jsonc,
            "{\"a\": {},\n\"x\": \"planted",
            "ends before",
            13,
        ),
        (Syntax::Toml, "a = 1\nx = planted", "not valid TOML", 5),
    ];

    for (syntax, text, cause, column) in cases {
        let problem = read(text, syntax, &[&["a"]]).err().unwrap();

        assert!(problem.message.contains(cause), "{}", problem.message);
        assert_eq!(
            (problem.line, problem.column),
            (Some(2), Some(column)),
            "{text}"
        );
        assert!(problem.excerpt.is_none() && !problem.message.contains("planted"));
    }
}

proptest::proptest! {
    #![proptest_config(crate::seeded(3000))]

    #[test]
    fn json_is_what_serde_json_takes_for_it(text in r#"([\[\]{}:, ]|"a"|"a":|1|null|\{"a":){0,9}"#) {
        let is_json = serde_json::from_str::<serde_json::Value>(&text).is_ok();
        assert_eq!(spans::find(&text, EVERYTHING).is_some(), is_json);
        assert_eq!(spans::find(&text, &[&["b"]]).is_some(), is_json);
    }
}
