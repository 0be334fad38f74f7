//! Joins two entries for one binding, which were stored in different places.
//!
//! It never opens the keychain, which may be locked. An entry in the keychain can so come to have
//! values in the file too. Those count first, and join the others at the entry's next change.

use super::file::StoredCredential;
use crate::model::credentials::{CredentialSummary, SecretStore, Secrets};

/// Has every secret of both. Where both have the same one, the later entry's value counts.
pub fn merge(present: StoredCredential, incoming: StoredCredential) -> StoredCredential {
    let (earlier, later) = if present.changed_at > incoming.changed_at {
        (incoming, present)
    } else {
        (present, incoming)
    };

    let mut values = earlier.values.unwrap_or_default();
    remove_listed(&mut values, &later.summary);
    overlay(&mut values, later.values.unwrap_or_default());

    let mut summary = later.summary;
    summary.revision = summary.revision.wrapping_add(earlier.summary.revision);
    list_also(&mut summary, &summary_of(&values, &earlier.summary));

    // If both are in the keychain, they had one entry there, and the later has replaced it.
    if earlier.summary.place == SecretStore::Keychain && summary.place == SecretStore::File {
        summary.place = SecretStore::Keychain;
        list_also(&mut summary, &earlier.summary);
    }

    StoredCredential {
        summary,
        values: (!values.is_empty()).then_some(values),
        changed_at: later.changed_at,
    }
}

/// Adds `later` to `secrets`, over what is there.
pub fn overlay(secrets: &mut Secrets, later: Secrets) {
    secrets.variables.extend(later.variables);
    secrets.headers.extend(later.headers);
    secrets.client_secret = later.client_secret.or(secrets.client_secret.take());
    secrets.grant = later.grant.or(secrets.grant.take());
}

fn remove_listed(secrets: &mut Secrets, listed: &CredentialSummary) {
    for name in &listed.variables {
        secrets.variables.remove(name);
    }
    for name in &listed.headers {
        secrets.headers.remove(name);
    }
    secrets.client_secret.take_if(|_| listed.client_secret);
    secrets.grant.take_if(|_| listed.signed_in);
}

/// `like`, but listing what `secrets` holds.
fn summary_of(secrets: &Secrets, like: &CredentialSummary) -> CredentialSummary {
    let mut summary = like.clone();
    summary.list(secrets);
    summary
}

fn list_also(summary: &mut CredentialSummary, other: &CredentialSummary) {
    add_names(&mut summary.variables, &other.variables);
    add_names(&mut summary.headers, &other.headers);
    add_names(&mut summary.wanted_scopes, &other.wanted_scopes);
    summary.client_secret |= other.client_secret;
    summary.signed_in |= other.signed_in;
}

fn add_names(names: &mut Vec<String>, more: &[String]) {
    names.extend_from_slice(more);
    names.sort();
    names.dedup();
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// Each variable's value is the year.
    fn entry(place: &str, year: u32, names: &[&str]) -> StoredCredential {
        let mut entry = json!({
            "workspace": "/w", "plugin": null, "key": "k", "endpoint": "e", "revision": year,
            "place": place, "variables": names, "headers": [], "clientSecret": false,
            "signedIn": false, "changedAt": format!("{year}-01-01T00:00:00Z"),
        });
        if place == "file" {
            for name in names {
                entry["values"]["variables"][name] = year.to_string().into();
            }
        }
        serde_json::from_value(entry).unwrap()
    }

    #[test]
    fn each_pair_of_places_keeps_what_can_still_be_read() {
        let all = json!(["BOTH", "NEW", "OLD"]);
        let cases = [
            (
                "file",
                "file",
                "file",
                &all,
                json!({ "BOTH": "2002", "NEW": "2002", "OLD": "2001" }),
            ),
            (
                "file",
                "keychain",
                "keychain",
                &all,
                json!({ "OLD": "2001" }),
            ),
            (
                "keychain",
                "file",
                "keychain",
                &all,
                json!({ "BOTH": "2002", "NEW": "2002" }),
            ),
            (
                "keychain",
                "keychain",
                "keychain",
                &json!(["BOTH", "NEW"]),
                Value::Null,
            ),
        ];

        for (earlier_place, later_place, place, listed, in_file) in cases {
            let earlier = || entry(earlier_place, 2001, &["BOTH", "OLD"]);
            let later = || entry(later_place, 2002, &["BOTH", "NEW"]);

            for merged in [merge(earlier(), later()), merge(later(), earlier())] {
                let merged = serde_json::to_value(merged).unwrap();
                assert_eq!(merged["place"], place);
                assert_eq!(merged["variables"], *listed);
                assert_eq!(merged["values"]["variables"], in_file);
                assert_eq!(merged["revision"], 4003);
            }
        }
    }
}
