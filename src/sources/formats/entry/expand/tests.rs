use proptest::prelude::*;

use super::*;
use crate::base::document::Document;
use crate::sources::formats::entry::DeclaredVariables;

const PIECES: &[&str] = &[
    "${",
    "${A:-",
    "${B:-",
    "${env:A:-",
    "${A}",
    "${LOOP}",
    "${HOME}",
    "${PLUGIN_ROOT}",
    "${PLUGIN_DATA:-",
    "${PROJECT_DIR}",
    "${workspaceFolder}",
    "}",
    "}",
    "{",
    "$",
    ":-",
    "~/",
    "é",
];

const DIALECTS: &[Dialect] = &[
    Dialect::Standard,
    Dialect::Vellum,
    Dialect::Host,
    Dialect::Workspace,
];

/// No piece of text grows by more than this factor, with the folders and defaults below.
const MAX_GROWTH: usize = 16;

/// The folders, and the default of `LOOP`, are themselves written like placeholders.
fn scope(dialect: Dialect) -> Scope<'static> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("plugin.json");
    let manifest = r#"{"userConfig": {"LOOP": {"default": "${LOOP}${LOOP}"}}}"#;
    std::fs::write(&file, manifest).unwrap();

    let root = Path::new("/${PLUGIN_ROOT}");
    let mut scope = Scope::plugin(dialect, root, "/data".into(), Path::new("/w"));
    scope.variables = DeclaredVariables::read(&Document::read(&file).unwrap().root);
    scope
}

/// The text as a server gets it, when only the variables in `given` have a value.
fn filled(text: &str, dialect: Dialect, given: &[&str]) -> Option<String> {
    let scope = scope(dialect);
    let template = Expander::new(text, EntryField::Argument, &scope).expand_all();
    let value_of = |hole: &Hole| match hole.variable() {
        Some(variable) if !given.contains(&variable.name.as_str()) => None,
        _ => Some("${A}".to_owned()),
    };
    template.fill(&value_of).ok()
}

proptest! {
    #![proptest_config(crate::seeded(500))]

    #[test]
    fn any_nesting_of_placeholders_ends_with_bounded_output(
        pieces in prop::collection::vec(prop::sample::select(PIECES), 0..80),
        dialect in 0..DIALECTS.len(),
    ) {
        let text = pieces.concat();
        let dialect = DIALECTS[dialect];
        let limit = text.len() * MAX_GROWTH;

        let with_values = filled(&text, dialect, &["A", "B", "HOME"]);
        let with_defaults = filled(&text, dialect, &[]);
        let identity = identity::of_text(&text, EntryField::Argument, &scope(dialect));

        prop_assert!(with_values.unwrap_or_default().len() <= limit);
        prop_assert!(with_defaults.unwrap_or_default().len() <= limit);
        prop_assert!(identity.len() <= limit);
    }

    #[test]
    fn the_outermost_placeholder_with_a_value_wins(depth in 1..=MAX_DEPTH, given in 0..2 * MAX_DEPTH) {
        let openings: String = (0..depth).map(|level| format!("${{V{level}:-<")).collect();
        let text = format!("{openings}end{}", ">}".repeat(depth));

        let (levels, core) = if given < depth { (given, "${A}") } else { (depth, "end") };
        let expected = format!("{}{core}{}", "<".repeat(levels), ">".repeat(levels));
        prop_assert_eq!(filled(&text, Dialect::Host, &[&format!("V{given}")]), Some(expected));
    }
}

#[test]
fn placeholders_past_the_deepest_level_stay_literal() {
    let nested = |depth| format!("{}x{}", "${A:-".repeat(depth), "}".repeat(depth));
    let unclosed = "${A:-".repeat(50_000);

    assert_eq!(
        filled(&nested(50_000), Dialect::Host, &[]),
        Some(nested(50_000 - MAX_DEPTH))
    );
    assert_eq!(filled(&unclosed, Dialect::Host, &[]), Some(unclosed));
}

#[test]
fn a_folder_a_value_and_a_default_that_look_like_placeholders_stay_text() {
    assert_eq!(
        filled("${PLUGIN_ROOT} ${B} ${LOOP}", Dialect::Host, &["B"]).unwrap(),
        "/${PLUGIN_ROOT} ${A} ${LOOP}${LOOP}"
    );
}
