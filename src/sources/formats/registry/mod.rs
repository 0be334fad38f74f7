//! The `registry` format: the `server.json` that describes a server to the MCP Registry.

mod launch;
pub mod server_json;

use self::launch::RegistryLaunch;
use self::server_json::RegistryServer;
use super::Placement;
use super::entry::{self, Scope};
use super::folder::Folder;
use super::reader::{ManifestMetadata, ParsedPlugin};
use crate::base::diagnostic::Code;
use crate::base::document::{Document, Member, Report};
use crate::model::install::RegistryWay;
use crate::model::plugin::PluginFormat;
use crate::model::server::ServerSpec;

pub const MANIFEST: &str = "server.json";

/// `None` for a file that only has that name.
pub fn manifest(folder: &Folder) -> Option<Document> {
    let manifest = folder.document(MANIFEST)?.ok()?;
    let root = &manifest.root;

    let has_ways = root.get("packages").is_some() || root.get("remotes").is_some();
    let has_schema = root
        .text("$schema")
        .is_some_and(|schema| schema.contains("modelcontextprotocol"));
    (root.text("name").is_some() && (has_ways || has_schema)).then_some(manifest)
}

pub fn read(folder: &Folder, placement: Placement<'_>) -> Option<ParsedPlugin> {
    let manifest = manifest(folder)?;
    let offset = manifest.root.offset;

    let mut parsed = ParsedPlugin::new(PluginFormat::Registry, MANIFEST);
    let mut report = Report::new(&manifest, &mut parsed.diagnostics);
    let server = match RegistryServer::from_value(manifest.root.to_value()) {
        Ok(server) => server,
        Err(error) => {
            let help = "compare it with the schema of server.json";
            report.error(Code::WrongType, offset, format!("{error:#}"), help);
            return Some(parsed);
        }
    };

    let name = server.short_name();
    parsed.metadata = Some(ManifestMetadata {
        name: Some(name.clone()),
        ..ManifestMetadata::from_json(&manifest)
    });

    let way = server.best_way();
    if way.as_ref().is_ok_and(|it| it.kind() == RegistryWay::Mcpb) {
        let message = "its server comes only as a bundle, which is not fetched for a folder";
        let help = "give this file itself to `plugdeck install`";
        report.warn(Code::FileNotRead, offset, message, help);
        return Some(parsed);
    }

    let launch = match way.and_then(RegistryLaunch::of) {
        Ok(launch) => launch,
        Err(why) => {
            let help = "follow the server's own instructions, and add it with `plugdeck mcp add`";
            report.error(Code::InvalidValue, offset, why, help);
            return Some(parsed);
        }
    };

    let mut scope = Scope::translated(PluginFormat::Registry, folder.root(), placement);
    scope.variables = launch.variables;
    parsed.settings = scope.variables.settings().to_vec();

    let member = Member::from_value(&name, &launch.fields, offset);
    let mut entry = entry::read(&mut report, &member, &scope);
    match &mut entry.spec {
        Ok(ServerSpec::Local(local)) => {
            local.optional_args = launch.optional_args;

            // Its settings outlast an update, as those of a plugin whose code is its own do.
            if let Some(package) = launch.package
                && let Some(argument) = local.args.get_mut(package.position)
            {
                argument.set_identity(package.name);
            }
        }
        Ok(ServerSpec::Remote(remote)) => remote.make_headers_optional(),
        Err(_) => {}
    }

    parsed.entries.push(entry);
    Some(parsed)
}
