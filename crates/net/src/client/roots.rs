//! The certificate authorities that the user names.

use std::path::Path;

use reqwest::Certificate;
use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls_native_certs::{load_certs_from_paths, load_native_certs};

use super::{Error, variable};

/// Where systems keep theirs.
const SYSTEM_FOLDERS: &[&str] = &["/etc/ssl/certs", "/etc/pki/tls/certs"];

/// Those in `SSL_CERT_FILE` and `SSL_CERT_DIR`; `None` if neither is set. As with OpenSSL, only the
/// latter replaces the system's folder, so a private CA for one server does not lock out all others.
pub(super) fn of_user() -> Result<Option<Vec<Certificate>>, Error> {
    let mut names = vec!["SSL_CERT_FILE", "SSL_CERT_DIR"];
    names.retain(|name| variable(name).is_some());
    if names.is_empty() {
        return Ok(None);
    }
    let is_usable = |root: &CertificateDer<'_>| RootCertStore::empty().add(root.clone()).is_ok();
    let found = load_native_certs();
    let mut roots = found.certs;
    roots.retain(is_usable);
    let unread =
        |file: String| load_certs_from_paths(Some(Path::new(&file)), None).certs.is_empty();
    if variable("SSL_CERT_FILE").is_some_and(unread) {
        (names, roots) = (vec!["SSL_CERT_FILE"], Vec::new());
    }
    if roots.is_empty() {
        let cause = found.errors.first().map(|error| format!(" ({error})")).unwrap_or_default();
        return Err(Error::Certificate(format!(
            "there is no certificate in {}{cause}. Give the CA's certificate in PEM form",
            names.join(" or ")
        )));
    }
    if !names.contains(&"SSL_CERT_DIR") {
        let read = |folder| load_certs_from_paths(None, Some(Path::new(folder))).certs;
        roots.extend(SYSTEM_FOLDERS.iter().flat_map(read).filter(is_usable));
    }
    let roots = roots.iter().map(|root| Certificate::from_der(root).map_err(Error::of));
    roots.collect::<Result<_, _>>().map(Some)
}
