//! Matches URIs against a URI template.

/// The text around a template's variables. Templates with equal shapes stand for the same URIs.
#[derive(PartialEq)]
pub struct TemplateShape {
    prefix: String,

    /// What follows each variable.
    literals: Vec<String>,
}

impl TemplateShape {
    pub fn of(template: &str) -> Self {
        let mut parts = template.split('{');
        let prefix = parts.next().unwrap_or_default().to_owned();

        let literals = parts
            .map(|part| part.split_once('}').map_or(part, |(_, literal)| literal))
            .map(str::to_owned)
            .collect();
        Self { prefix, literals }
    }

    /// A variable may stand for anything, since servers differ in what they let it hold.
    pub fn matches(&self, uri: &str) -> bool {
        let Some(mut rest) = uri.strip_prefix(&self.prefix) else {
            return false;
        };
        let Some((last, middle)) = self.literals.split_last() else {
            return rest.is_empty();
        };

        for literal in middle {
            match rest.split_once(literal) {
                Some((_, after)) => rest = after,
                None => return false,
            }
        }
        rest.ends_with(last)
    }

    /// The part before the first variable.
    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    /// How much of a URI it spells out.
    pub fn literal_length(&self) -> usize {
        let after_variables: usize = self.literals.iter().map(String::len).sum();
        self.prefix.len() + after_variables
    }
}
