//! Ed25519 signatures of journal lines. Keys are PEM files, as OpenSSL writes them. [AUDIT-4]
//!
//! A signature is the last key of an entry. It covers the hash of the line before and the rest of the
//! entry, and so all that came before.

use std::path::Path;

use aws_lc_rs::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{PrivatePkcs8KeyDer, SubjectPublicKeyInfoDer};

use crate::os;

const MAX_KEY_BYTES: u64 = 16 << 10;
/// What comes before an Ed25519 key in a SubjectPublicKeyInfo: RFC 8410, section 10.1.
const PUBLIC_PREFIX: [u8; 12] = [0x30, 0x2a, 0x30, 0x05, 0x06, 0x03, 0x2b, 0x65, 0x70, 0x03, 0x21, 0x00];
const MARK: &str = ",\"signature\":\"";

pub(crate) struct Signer(Ed25519KeyPair);

#[derive(Clone)]
pub(crate) struct PublicKey(Vec<u8>);

fn read(path: &Path) -> Result<String, String> {
    os::read_text(path, MAX_KEY_BYTES).map_err(|error| format!("{}: {error}", path.display()))
}

fn message(previous: &str, entry: &str) -> String {
    format!("mcp-guide journal\n{previous}{entry}")
}

/// Generates a key pair, and returns the private and the public PEM file.
pub(crate) fn new_key_files() -> Result<[String; 2], String> {
    let pem = |label: &str, der: &[u8]| {
        format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", BASE64_STANDARD.encode(der))
    };
    let pair = Ed25519KeyPair::generate().map_err(|error| error.to_string())?;
    let private = pair.to_pkcs8v1().map_err(|error| error.to_string())?;
    Ok([
        pem("PRIVATE KEY", private.as_ref()),
        pem("PUBLIC KEY", &[&PUBLIC_PREFIX, pair.public_key().as_ref()].concat()),
    ])
}

impl Signer {
    pub(crate) fn read(path: &Path) -> Result<Self, String> {
        let der = PrivatePkcs8KeyDer::from_pem_slice(read(path)?.as_bytes()).ok();
        let pair = der.and_then(|der| Ed25519KeyPair::from_pkcs8_maybe_unchecked(der.secret_pkcs8_der()).ok());
        pair.map(Self).ok_or_else(|| {
            format!("{} is not a private Ed25519 key; `mcp-guide journal-key` makes one", path.display())
        })
    }

    pub(crate) fn public_key(&self) -> String {
        BASE64_STANDARD.encode(self.0.public_key())
    }

    /// Adds the signature as the entry's last key. An entry is one object inside another, so it ends in `}}`.
    pub(crate) fn signed(&self, previous: &str, entry: &str) -> String {
        let signature = BASE64_STANDARD.encode(self.0.sign(message(previous, entry).as_bytes()));
        format!("{}{MARK}{signature}\"}}}}", entry.strip_suffix("}}").unwrap_or(entry))
    }
}

impl PublicKey {
    pub(crate) fn read(path: &Path) -> Result<Self, String> {
        let der = SubjectPublicKeyInfoDer::from_pem_slice(read(path)?.as_bytes()).ok();
        let key = der.and_then(|der| Some(Self(der.strip_prefix(&PUBLIC_PREFIX)?.into())));
        key.ok_or_else(|| format!("{} is not a public Ed25519 key; give the file that ends in .pub", path.display()))
    }

    pub(crate) fn has_signed(&self, previous: &str, entry: &str) -> bool {
        let verify = || {
            let (start, signature) = entry.strip_suffix("\"}}")?.rsplit_once(MARK)?;
            let unsigned = message(previous, &format!("{start}}}}}"));
            UnparsedPublicKey::new(&ED25519, &self.0)
                .verify(unsigned.as_bytes(), &BASE64_STANDARD.decode(signature).ok()?)
                .ok()
        };
        verify().is_some()
    }
}
