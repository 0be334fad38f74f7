//! A server that an agent's adopted entry lends to the supervisor, for as long as it is attached.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::base::diagnostic::lossy_path;
use crate::base::digest::sha256_hex;
use crate::model::server::ServerId;
use crate::model::status::Status;

/// Enough that two servers never share an id by chance.
const DIGEST_LENGTH: usize = 16;

/// What the agent would have started. It holds secrets, and goes only to the supervisor.
#[derive(Clone, Serialize, Deserialize)]
pub struct Loan {
    /// The id of the adopted entry, such as `claude/notes`.
    pub lender: ServerId,

    pub program: String,
    pub arguments: Vec<String>,

    /// The variables that the entry itself gives. The rest come from whoever starts it.
    pub declared: BTreeMap<String, OsString>,

    /// A path, which need not be Unicode.
    pub folder: OsString,

    /// Whether the agent would have offered that folder as its root.
    pub offers_root: bool,
}

impl Loan {
    /// The same for every loan of the same command line, declared values and folder.
    pub fn id(&self) -> ServerId {
        let identity = json!([self.program, self.arguments, self.declared, self.folder]);
        let digest = sha256_hex(identity.to_string().as_bytes());

        let program = Path::new(&self.program).file_name().unwrap_or_default();
        ServerId::new(&format!(
            "{}@{}",
            program.display(),
            &digest[..DIGEST_LENGTH]
        ))
    }
}

/// What may be shown of a lent server.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct LentServer {
    pub status: Status,

    #[serde(serialize_with = "lossy_path")]
    pub folder: PathBuf,

    /// One for each process that lends it now.
    pub lenders: Vec<ServerId>,
}
