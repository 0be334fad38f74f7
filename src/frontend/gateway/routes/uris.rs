//! Which server each URI belongs to.
//!
//! The first server to show a URI keeps it. Any other gets a *qualified* one, which names the
//! server and so needs no remembering.

use std::cmp::Reverse;
use std::collections::HashMap;

use url::form_urlencoded;

use super::Route;
use super::template::TemplateShape;
use crate::model::server::ServerId;

pub const UI_SCHEME: &str = "ui://";

const QUALIFIER: &str = "plugdeck://";

/// Hosts of MCP Apps refuse a page under any other scheme.
const UI_QUALIFIER: &str = "ui://plugdeck/";

/// Under this lie the skills of the workspace's plugins, which are the gateway's own resources.
pub const PLUGIN_SKILLS: &str = "skill://plugdeck/";

/// Past these, new URIs and templates are qualified. Forgetting one would let it change owner.
const MAX_REMEMBERED_BYTES: usize = 16 << 20;
const MAX_TEMPLATES: usize = 1000;

#[derive(Default)]
pub struct UriOwners {
    owners: HashMap<String, ServerId>,

    /// Oldest first.
    templates: Vec<OwnedTemplate>,

    remembered_bytes: usize,
}

struct OwnedTemplate {
    shape: TemplateShape,
    server: ServerId,
}

impl UriOwners {
    pub fn publish(&mut self, server: &ServerId, uri: &str) -> String {
        let owner = self.owners.get(uri).or_else(|| self.owner_by_template(uri));
        let is_free = owner.is_none_or(|owner| owner == server);

        if is_free && !looks_qualified(uri) && self.remember(server, uri) {
            uri.to_owned()
        } else {
            qualify(server, uri)
        }
    }

    pub fn publish_template(&mut self, server: &ServerId, template: &str) -> String {
        let shape = TemplateShape::of(template);
        let known = self.templates.iter().find(|known| known.shape == shape);
        let is_new = known.is_none();
        let is_free = match known {
            Some(known) => known.server == *server,
            None => self.templates.len() < MAX_TEMPLATES,
        };

        // Its text is remembered too, since a completion refers to it by that.
        if !is_free || looks_qualified(template) || !self.remember(server, template) {
            return qualify(server, template);
        }

        if is_new {
            let server = server.clone();
            self.templates.push(OwnedTemplate { shape, server });
        }
        template.to_owned()
    }

    /// A URI that is found by a template stays with that server, whatever is listed later.
    pub fn find(&mut self, uri: &str) -> Option<Route> {
        if let Some(route) = unqualify(uri) {
            return Some(route);
        }

        let owner = self.owners.get(uri).or_else(|| self.owner_by_template(uri));
        let route = Route::new(owner?, uri);
        self.remember(&route.server, uri);
        Some(route)
    }

    /// Settles for a template that only starts like `uri`, and lets its server judge.
    pub fn find_or_guess(&mut self, uri: &str) -> Option<Route> {
        if let Some(route) = self.find(uri) {
            return Some(route);
        }

        let templates = self.templates.iter();
        let nearest = templates
            .filter(|template| uri.starts_with(template.shape.prefix()))
            .min_by_key(|template| Reverse(template.shape.prefix().len()))?;
        Some(Route::new(&nearest.server, uri))
    }

    /// The template that spells out most of `uri` wins, and of equals the oldest.
    fn owner_by_template(&self, uri: &str) -> Option<&ServerId> {
        let templates = self.templates.iter();
        let best = templates
            .filter(|template| template.shape.matches(uri))
            .min_by_key(|template| Reverse(template.shape.literal_length()))?;
        Some(&best.server)
    }

    /// False if `uri` is another server's, or there is no room.
    fn remember(&mut self, server: &ServerId, uri: &str) -> bool {
        if let Some(owner) = self.owners.get(uri) {
            return owner == server;
        }
        if self.remembered_bytes + uri.len() > MAX_REMEMBERED_BYTES {
            return false;
        }

        self.remembered_bytes += uri.len();
        self.owners.insert(uri.to_owned(), server.clone());
        true
    }
}

/// A server's own URI of this form is qualified again, so that it cannot pass for another's.
fn looks_qualified(uri: &str) -> bool {
    [QUALIFIER, UI_QUALIFIER, PLUGIN_SKILLS]
        .iter()
        .any(|start| uri.starts_with(start))
}

pub fn qualify(server: &ServerId, uri: &str) -> String {
    let escaped: String = form_urlencoded::byte_serialize(server.as_str().as_bytes()).collect();

    match uri.strip_prefix(UI_SCHEME) {
        Some(rest) => format!("{UI_QUALIFIER}{escaped}/{rest}"),
        None => format!("{QUALIFIER}{escaped}/{uri}"),
    }
}

pub fn unqualify(uri: &str) -> Option<Route> {
    let (scheme, qualified) = match uri.strip_prefix(UI_QUALIFIER) {
        Some(qualified) => (UI_SCHEME, qualified),
        None => ("", uri.strip_prefix(QUALIFIER)?),
    };
    let (escaped, rest) = qualified.split_once('/')?;
    let (server, _) = form_urlencoded::parse(escaped.as_bytes()).next()?;

    Some(Route {
        server: ServerId::new(&server),
        original_name: format!("{scheme}{rest}"),
    })
}
