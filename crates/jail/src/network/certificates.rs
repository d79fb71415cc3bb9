//! The certificate authorities that the user's variables name, as one file in a command's home.
#![expect(clippy::disallowed_methods, reason = "processes: finds the certificates to show")]

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use toprope_types::Environment;

use crate::jail::Job;
use crate::user_files::read_text;
use crate::variables::{Variables, variable};

/// Each is read on the host, and set for the command.
pub(super) const FILES: &[&str] = &[
    "AWS_CA_BUNDLE",
    "CARGO_HTTP_CAINFO",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_FILE",
    "npm_config_cafile",
];

/// Most of those variables replace the system's authorities, so these go into the file too.
const SYSTEM: &[&str] = &[
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
    "/etc/ssl/certs/ca-certificates.crt",
];

const BUNDLE: &str = ".ca-bundle.pem";
const MAX_FILES: usize = 1000;

const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
const END: &str = "-----END CERTIFICATE-----";

/// In PEM; `None` if no variable names any.
#[derive(Debug)]
pub(crate) struct Certificates(Option<String>);

impl Certificates {
    fn read(environment: &Environment) -> Self {
        let folders = environment.get("SSL_CERT_DIR").into_iter().flat_map(|all| all.split(':'));
        let in_folders =
            folders.flat_map(|folder| Path::new(folder).read_dir()).flatten().flatten();
        let files = FILES.iter().filter_map(|name| environment.get(name)).map(PathBuf::from);
        let mut all = certificates_in(files.chain(in_folders.map(|entry| entry.path())));
        Self((!all.is_empty()).then(|| {
            all.extend(certificates_in(SYSTEM.iter().map(PathBuf::from)));
            all.into_iter().collect()
        }))
    }
}

/// Nothing else is taken, as such a file may hold a private key too.
fn certificates_in(files: impl Iterator<Item = PathBuf>) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for text in files.take(MAX_FILES).filter_map(|path| read_text(&path)) {
        let bodies = text.split(BEGIN).skip(1).filter_map(|rest| Some(rest.split_once(END)?.0));
        found.extend(bodies.map(|body| {
            format!("{BEGIN}\n{}\n{END}\n", Vec::from_iter(body.split_whitespace()).join("\n"))
        }));
    }
    found
}

/// Gives the variables that name the file, for a command that finds its home folder at `home`.
pub(super) fn furnish(Job { host, site, .. }: &Job<'_>, home: &Path) -> Variables {
    let Certificates(bundle) =
        host.certificates.get_or_init(|| Certificates::read(&host.environment));
    let is_there = bundle.as_ref().is_some_and(|bundle| site.furnish(BUNDLE, bundle).is_ok());
    FILES.iter().filter(|_| is_there).map(|name| variable(name, &home.join(BUNDLE))).collect()
}
