//! "Did you mean" suggestions for a mistyped name.

use super::clip;

/// Comparing takes quadratic time, and a name from a file can be of any length.
const MAX_COMPARED_BYTES: usize = 128;

/// A candidate less similar than this is not suggested.
const MIN_SIMILARITY: f64 = 0.8;

/// The least similarity of a candidate that contains the word.
const SUBSTRING_SIMILARITY: f64 = 0.85;

/// The candidate that `word` is most likely a typo of. Of equally near ones, the last wins.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = normalize(word);

    let mut best = None;
    let mut best_score = MIN_SIMILARITY;
    for candidate in candidates {
        let score = similarity(&word, &normalize(candidate));
        if score >= best_score {
            best = Some(candidate);
            best_score = score;
        }
    }

    best
}

fn normalize(name: &str) -> String {
    clip(name, MAX_COMPARED_BYTES).to_lowercase()
}

/// From 0 for nothing in common to 1 for equal.
fn similarity(word: &str, candidate: &str) -> f64 {
    let score = strsim::jaro_winkler(word, candidate);
    if word.len() > 2 && candidate.contains(word) {
        score.max(SUBSTRING_SIMILARITY)
    } else {
        score
    }
}

/// "no plugin is named `x`", with the nearest name when there is one.
pub fn unknown_name<'a>(
    kind: &str,
    name: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> String {
    match nearest(name, known) {
        Some(nearest) => format!("no {kind} is named `{name}`; did you mean `{nearest}`?"),
        None => format!("no {kind} is named `{name}`"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_near_name_is_suggested() {
        let fields = ["command", "args", "env"];

        assert_eq!(nearest("arg", fields), Some("args"));
        assert_eq!(nearest("timeout", fields), None);
    }
}
