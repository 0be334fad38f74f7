//! TLS that trusts the certificates in one file, and no others.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, ensure};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};

/// Several times the size of a system's whole bundle.
const MAX_FILE_BYTES: u64 = 4 << 20;

/// Blocks while it reads the file.
pub fn tls_config(path: &Path) -> anyhow::Result<ClientConfig> {
    let certificates = read_certificates(path)?;

    let mut roots = RootCertStore::empty();
    for certificate in &certificates {
        let added = roots.add(certificate.clone());
        added.ok().context("a certificate in it is malformed")?;
    }

    let provider = Arc::new(aws_lc_rs::default_provider());
    let chains = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone());
    let verifier = CaFileVerifier {
        chains: chains.build()?,
        certificates,
    };

    let config = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth();
    Ok(config)
}

/// Its errors quote nothing, since the file may hold a private key.
fn read_certificates(path: &Path) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let metadata = fs::metadata(path)?;
    ensure!(metadata.is_file(), "it is not a file");
    ensure!(metadata.len() <= MAX_FILE_BYTES, "it is larger than 4 MiB");

    let pem = fs::read(path)?;
    let parsed: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&pem).collect();
    let certificates = parsed.ok().context("it is not valid PEM")?;

    ensure!(!certificates.is_empty(), "it holds no PEM certificate");
    Ok(certificates)
}

/// Accepts a chain that leads to a certificate in the file, or one of those certificates itself.
///
/// rustls alone refuses what `openssl req -x509` makes, which is marked as an authority and often
/// has its name only in the subject.
#[derive(Debug)]
struct CaFileVerifier {
    chains: Arc<WebPkiServerVerifier>,
    certificates: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for CaFileVerifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let chains = &self.chains;
        let verdict = chains.verify_server_cert(leaf, intermediates, name, ocsp_response, now);
        let is_in_file = self.certificates.iter().any(|listed| listed == leaf);

        // The dates are checked before any of these. An authority as the leaf is an `Other`.
        match verdict {
            Err(Error::InvalidCertificate(
                CertificateError::Other(_)
                | CertificateError::UnknownIssuer
                | CertificateError::NotValidForNameContext { .. },
            )) if is_in_file => verify_name_if_any(leaf, name),
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls12_signature(message, leaf, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls13_signature(message, leaf, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}

/// A certificate that lists no names is this server's because the user has said so.
fn verify_name_if_any(
    leaf: &CertificateDer<'_>,
    name: &ServerName<'_>,
) -> Result<ServerCertVerified, Error> {
    match verify_server_name(&ParsedCertificate::try_from(leaf)?, name) {
        Ok(()) => {}
        Err(Error::InvalidCertificate(CertificateError::NotValidForNameContext {
            presented,
            ..
        })) if presented.is_empty() => {}
        Err(error) => return Err(error),
    }
    Ok(ServerCertVerified::assertion())
}
