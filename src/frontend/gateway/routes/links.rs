//! Renames the URIs inside a definition or a result for clients, and those in arguments back.

use serde_json::Value;

use super::uris::{self, UI_SCHEME};
use super::{Route, Routes};
use crate::frontend::gateway::{Gateway, lock};
use crate::model::server::ServerId;

impl Routes {
    /// Renames each `ui://` URI in the `_meta` of `holder`. Hosts differ in the key that they read.
    pub fn publish_ui_pointers(&mut self, server: &ServerId, holder: &mut Value) {
        let mut pending: Vec<&mut Value> = holder.get_mut("_meta").into_iter().collect();

        while let Some(value) = pending.pop() {
            match value {
                Value::String(uri) if uri.starts_with(UI_SCHEME) => {
                    *uri = self.uris.publish(server, uri);
                }
                Value::Array(items) => pending.extend(items),
                Value::Object(members) => pending.extend(members.values_mut()),
                _ => {}
            }
        }
    }

    /// A skill's files refer to each other by relative paths, so all are renamed, or none.
    pub fn publish_skill(&mut self, server: &ServerId, skill: &mut Value) {
        let Some(uri) = skill["uri"].as_str() else {
            return;
        };

        let folder = uri.rsplit_once('/').map_or(uri, |(folder, _)| folder);
        let files = format!("{folder}/{{+path}}");
        if self.uris.publish(server, uri) == uri
            && self.uris.publish_template(server, &files) == files
        {
            return;
        }

        let qualify = |holder: &mut Value| {
            if let Some(Value::String(uri)) = holder.get_mut("uri") {
                *uri = uris::qualify(server, uri);
            }
        };
        qualify(skill);
        if let Some(Value::Array(files)) = skill.get_mut("resources") {
            files.iter_mut().for_each(qualify);
        }
    }
}

impl Gateway {
    /// Renames the resources that `result` links to or holds, which need not be in any list.
    ///
    /// `asked_uri` is what the client has asked to read, if anything.
    pub fn publish_links(&self, server: &ServerId, asked_uri: Option<&str>, result: &mut Value) {
        if self.mode.only_server().is_some() {
            return;
        }

        let has_resources = self.has_resources(server);
        let asked_route = asked_uri.and_then(uris::unqualify);

        let mut routes = lock(&self.routes);
        routes.publish_ui_pointers(server, result);
        if let Some(skill) = result.get_mut("skill").filter(|_| asked_uri.is_some()) {
            routes.publish_skill(server, skill);
        }

        for uri in resource_uris(result) {
            if let Some(asked_uri) = asked_uri
                && asked_route == Some(Route::new(server, uri))
            {
                asked_uri.clone_into(uri);
                continue;
            }

            // A server without resources links to what is elsewhere, such as a web page.
            let public_uri = routes.uris.publish(server, uri);
            if has_resources {
                *uri = public_uri;
            }
        }
    }

    /// True also for a server that has just gone down, of which that is not known.
    fn has_resources(&self, server: &ServerId) -> bool {
        let snapshot = self.engine.snapshot();
        let server_info = snapshot.known_info(server);
        server_info.is_none_or(|server_info| server_info.has_resources)
    }
}

/// An agent may hand a qualified URI back to the server that gave it, which knows only its own.
pub fn restore_uris(server: &ServerId, arguments: &mut Value) {
    let mut pending = vec![arguments];

    while let Some(value) = pending.pop() {
        match value {
            Value::String(text) => {
                if let Some(route) = uris::unqualify(text)
                    && route.server == *server
                {
                    *text = route.original_name;
                }
            }
            Value::Array(items) => pending.extend(items),
            Value::Object(members) => pending.extend(members.values_mut()),
            _ => {}
        }
    }
}

/// The URIs in a tool's `content`, a resource's `contents` or a prompt's `messages`.
fn resource_uris(result: &mut Value) -> Vec<&mut String> {
    let mut uris = Vec::new();

    for (key, list) in result.as_object_mut().into_iter().flatten() {
        let items = list.as_array_mut().into_iter().flatten();
        match key.as_str() {
            "content" | "contents" => uris.extend(items.filter_map(uri_of)),
            "messages" => {
                let blocks = items.filter_map(|message| message.get_mut("content"));
                uris.extend(blocks.filter_map(uri_of));
            }
            _ => {}
        }
    }
    uris
}

fn uri_of(block: &mut Value) -> Option<&mut String> {
    let is_embedded = block["resource"].is_object();
    let pointer = if is_embedded { "/resource/uri" } else { "/uri" };

    match block.pointer_mut(pointer)? {
        Value::String(uri) => Some(uri),
        _ => None,
    }
}
