//! plugdeck from the outside: the real binary, real child processes and loopback servers, each test in its own HOME.
//!
//! One crate, so that it is linked once.

#![cfg(unix)]

mod adoption;
mod agent_processes;
mod agents;
mod ca_file;
mod catalog;
mod commands;
mod credentials_move;
mod delivery;
mod detached_children;
mod every_request;
mod files;
mod front_ends;
mod gateway;
mod gateway_agent;
mod gateway_only;
mod host_entries;
mod host_formats;
mod host_rules;
mod http_quirks;
mod installs;
mod layout;
mod leftovers;
mod links;
mod liveness;
mod marketplace_entries;
mod marketplaces;
mod oauth;
mod odd_answers;
mod on_use;
mod own_files;
mod own_log;
mod ownership;
mod plugin_data;
mod precedence;
mod project;
mod reasons;
mod release;
mod repositories;
mod restarts;
mod screen;
mod screen_agents;
mod screen_installs;
mod screen_tools;
mod screen_tree;
mod secrets;
mod settings;
mod sharing;
mod sloppy_definitions;
mod soak;
mod stand_ins;
mod standard_format;
mod supervision;
mod support;
mod temp_cleaner;
mod transports;
mod untidy_servers;
mod validate;
mod vellum_format;
mod working_folder;
