//! The whole tree, before anything is folded, filtered or sorted.

use std::collections::{BTreeSet, HashMap};

use super::diagnostics::RowDiagnostics;
use super::{Identity, Row};
use crate::model::outline::Outline;

pub struct TreeNode {
    pub row: Row,
    pub children: Vec<TreeNode>,
}

impl TreeNode {
    fn leaf(row: Row) -> Self {
        let children = Vec::new();
        Self { row, children }
    }

    fn with_servers(row: Row, outline: &Outline) -> Self {
        let children = row.servers(outline).map(Self::server).collect();
        Self { row, children }
    }

    fn server(index: usize) -> Self {
        Self::leaf(Row::Server { index })
    }
}

/// The workspace's plugins and files, or with agents, a heading for it and for each of them.
pub fn roots(outline: &Outline, diagnostics: &RowDiagnostics) -> Vec<TreeNode> {
    let workspace = workspace_nodes(outline);
    if outline.agents.is_empty() {
        return workspace;
    }

    let mut roots = vec![TreeNode {
        row: Row::Workspace,
        children: workspace,
    }];
    for agent in 0..outline.agents.len() {
        roots.push(TreeNode {
            row: Row::Agent(agent),
            children: agent_nodes(agent, outline, diagnostics),
        });
    }
    roots
}

/// These nodes and all that are under them, each before its children.
pub fn walk(nodes: &[TreeNode]) -> Vec<&TreeNode> {
    let mut all = Vec::new();
    for node in nodes {
        all.push(node);
        all.extend(walk(&node.children));
    }
    all
}

/// The rows above `wanted`, the nearest first, or `None` if it is not among these nodes.
pub fn ancestors(
    nodes: &[TreeNode],
    wanted: &Identity,
    outline: &Outline,
) -> Option<Vec<Identity>> {
    for node in nodes {
        let identity = node.row.identity(outline);
        if identity == *wanted {
            return Some(Vec::new());
        }
        if let Some(mut above) = ancestors(&node.children, wanted, outline) {
            above.push(identity);
            return Some(above);
        }
    }
    None
}

/// Every plugin, then each file that has servers or a problem.
fn workspace_nodes(outline: &Outline) -> Vec<TreeNode> {
    let mut files = BTreeSet::new();
    for diagnostic in &outline.diagnostics {
        if diagnostic.plugin.is_none() {
            files.insert(diagnostic.file.clone());
        }
    }
    if outline.own_servers().next().is_some() {
        files.insert(outline.workspace.root.join(outline.own_servers_file.name()));
    }

    let mut nodes = Vec::new();
    for (plugin, row) in outline.plugins.iter().enumerate() {
        let mut node = TreeNode::with_servers(Row::Plugin(plugin), outline);
        let skills = (0..row.info.skills.len()).map(|index| Row::PluginSkill { plugin, index });
        node.children.extend(skills.map(TreeNode::leaf));
        nodes.push(node);
    }
    for file in files {
        nodes.push(TreeNode::with_servers(Row::File(file), outline));
    }
    nodes
}

/// Broken files come first, since they explain what is missing below.
fn agent_nodes(agent: usize, outline: &Outline, diagnostics: &RowDiagnostics) -> Vec<TreeNode> {
    let found = &outline.agents[agent];

    let mut skills: HashMap<Option<&str>, Vec<TreeNode>> = HashMap::new();
    let mut delivered = Vec::new();
    for (index, skill) in found.skills.iter().enumerate() {
        let plugin = skill.item.plugin.as_deref();
        let node = TreeNode::leaf(Row::Skill { agent, index });
        if skill.is_delivered() {
            delivered.push(node);
        } else {
            skills.entry(plugin).or_default().push(node);
        }
    }

    let mut nodes = Vec::new();
    for path in diagnostics.agent_files(found) {
        nodes.push(TreeNode::leaf(Row::AgentFile { agent, path }));
    }
    for (index, plugin) in found.plugins.iter().enumerate() {
        let mut node = TreeNode::with_servers(Row::AgentPlugin { agent, index }, outline);
        let its_skills = skills.remove(&Some(plugin.item.id.name.as_str()));
        node.children.extend(its_skills.unwrap_or_default());
        nodes.push(node);
    }
    nodes.extend(found.loose_servers().map(TreeNode::server));
    nodes.extend(skills.remove(&None).unwrap_or_default());

    if !delivered.is_empty() {
        nodes.push(TreeNode {
            row: Row::Delivered(agent),
            children: delivered,
        });
    }
    nodes
}
