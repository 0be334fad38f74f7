//! Digests and random tokens, both in hexadecimal.

use std::hash::{Hash, Hasher};

use anyhow::anyhow;
use sha2::{Digest, Sha256};

pub fn sha256_hex(bytes: &[u8]) -> String {
    let digest = Sha256::digest(bytes);
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// 256 random bits from the operating system, in hexadecimal.
pub fn random_token() -> anyhow::Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)
        .map_err(|error| anyhow!("the system gives no randomness: {error}"))?;

    Ok(sha256_hex(&bytes))
}

/// Another build of plugdeck may digest the same value differently, so this is only for caches.
pub fn of_value(value: &impl Hash) -> String {
    let mut bytes = HashedBytes(Vec::new());
    value.hash(&mut bytes);
    sha256_hex(&bytes.0)
}

struct HashedBytes(Vec<u8>);

impl Hasher for HashedBytes {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.len() as u64
    }
}
