//! The `notes` server, which keeps a list of notes in a file.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::Toolbox;
use super::tool::{DemoTool, string_argument, string_schema};

const FIRST_NOTES: &str = "\
- Space switches a plugin off, and its servers stop at once.
- The release is on Friday.
";

pub fn notes(file: PathBuf) -> anyhow::Result<Toolbox> {
    if !file.exists() {
        fs::write(&file, FIRST_NOTES)?;
    }

    // Each tool keeps its own copy of the path.
    let with_file = |run: fn(&Path, &Value) -> anyhow::Result<Value>| {
        let file = file.clone();
        move |arguments: &Value| run(&file, arguments)
    };

    let add = DemoTool::new(
        "add_note",
        "Add a note to the notebook.",
        json!({ "text": string_schema("The note") }),
        with_file(add_note),
    );
    let list = DemoTool::new(
        "list_notes",
        "List every note, oldest first.",
        json!({}),
        with_file(list_notes),
    );
    let search = DemoTool::new(
        "search_notes",
        "Find the notes that contain some text.",
        json!({ "query": string_schema("Text to look for") }),
        with_file(search_notes),
    );
    let clear = DemoTool::new(
        "clear_notes",
        "Delete every note.",
        json!({}),
        with_file(clear_notes),
    );

    Ok(Toolbox {
        name: "notes",
        instructions: "Search the notes before adding one, to avoid repeats.",
        tools: vec![add.writing(), list, search, clear.writing()],
        notebook: Some(file),
    })
}

fn add_note(file: &Path, arguments: &Value) -> anyhow::Result<Value> {
    let notes = fs::read_to_string(file)?;
    let note = string_argument(arguments, "text")?;
    fs::write(file, format!("{notes}- {note}\n"))?;
    Ok("Noted.".into())
}

fn list_notes(file: &Path, _arguments: &Value) -> anyhow::Result<Value> {
    let notes = fs::read_to_string(file)?;
    Ok(notes.into())
}

fn search_notes(file: &Path, arguments: &Value) -> anyhow::Result<Value> {
    let query = string_argument(arguments, "query")?.to_lowercase();
    let notes = fs::read_to_string(file)?;
    let matches: Vec<&str> = notes
        .lines()
        .filter(|note| note.to_lowercase().contains(&query))
        .collect();
    Ok(json!({ "matches": matches }))
}

fn clear_notes(file: &Path, _arguments: &Value) -> anyhow::Result<Value> {
    fs::write(file, "")?;
    Ok("Cleared.".into())
}
