//! A provider's server: its address, its wire format, and the headers that it gets.

use std::collections::BTreeMap;

use toprope_net::is_loopback;
use toprope_types::{Api, Environment, Provider, Secrets, ServerKind, Variables};

use crate::address::{Address, shown};
use crate::{Choice, ChoiceError};

const AZURE_VERSIONS: [&str; 3] =
    ["OPENAI_API_VERSION", "AZURE_OPENAI_API_VERSION", "AZURE_API_VERSION"];

const AUTHORIZATION: &str = "authorization";

pub(crate) type Headers = Vec<(String, String)>;

pub(crate) struct Server {
    /// As the user named it.
    pub(crate) provider: String,
    /// Whose server it is: the same, unless the address is another provider's own.
    pub(crate) operator: String,
    /// The operator's row in the table of providers.
    pub(crate) row: Provider,
    pub(crate) api: Api,
    pub(crate) address: Address,
}

impl Server {
    /// `None` if nothing gives `provider` an address.
    pub(crate) fn of(
        provider: &str,
        all: &BTreeMap<String, Provider>,
        choice: &Choice,
        environment: &Environment,
    ) -> Result<Option<Self>, ChoiceError> {
        let Some(row) = all.get(provider) else { return Ok(None) };
        let flag = choice.base_url.as_deref().map(|text| ("--base-url", text));
        let variable = row.base_url_env.as_ref().and_then(|names| names.find(environment));
        let key = format!("base_url in [providers.{provider}]");
        let usual = variable.or(row.base_url.as_deref().map(|text| (key.as_str(), text)));
        let Some((source, text)) = flag.or(usual) else { return Ok(None) };

        let elsewhere = row.api_elsewhere.filter(|_| flag.or(variable).is_some());
        let api = choice.api.or(elsewhere).or(row.api).unwrap_or(Api::Chat);
        let parse = |text| match row.kind {
            Some(ServerKind::Ollama) => Address::ollama(text),
            Some(ServerKind::Azure) => {
                Address::azure(text, AZURE_VERSIONS.iter().find_map(|name| environment.get(name)))
            }
            _ => Address::parse(text, api),
        };
        let address = parse(text).ok_or_else(|| not_a_url(source))?;

        // A stored run has the address without its secret.
        let whole = usual.and_then(|(_, text)| parse(text)).filter(|it| it.public() == address);
        let address = whole.unwrap_or(address);

        let is_here = |text| parse(text).is_some_and(|it| it.url().host() == address.url().host());
        let is_foreign = !is_loopback(address.url()) && !usual.is_some_and(|it| is_here(it.1));
        let owner = all.iter().find(|(_, other)| match other.kind {
            // It has to be asked for its window, under whichever name it is reached.
            Some(ServerKind::Ollama) => !row.is_local() && is_ollama(other, &address, environment),
            _ => is_foreign && other.base_url.as_deref().is_some_and(is_here),
        });
        let (operator, row) = owner.map_or((provider, row), |(name, row)| (name.as_str(), row));
        let (provider, operator, row) = (provider.to_owned(), operator.to_owned(), row.clone());
        Ok(Some(Self { provider, operator, row, api, address }))
    }

    /// A server that was found or started, and gets no key.
    pub(crate) fn local(address: Address, api: Api) -> Self {
        let (provider, mut row) = (crate::local::LOCAL.to_owned(), Provider::default());
        row.kind = Some(ServerKind::Local);
        Self { operator: provider.clone(), provider, row, api, address }
    }

    /// Whether `model` runs on the user's own machine.
    pub(crate) fn is_local(&self, model: &str) -> bool {
        self.row.is_local() && !crate::probe::is_relayed(model)
    }

    /// The variable that has the key, the header for it, and the key. A token comes first: where
    /// both are set it is a gateway's, and the key is not for that gateway to see.
    pub(super) fn key<'e>(&self, environment: &'e Environment) -> Option<(&str, &str, &'e str)> {
        let usual = match (self.row.kind, self.api) {
            (Some(ServerKind::Azure), _) if self.address.is_dated() => "api-key",
            (_, Api::Messages) => "x-api-key",
            _ => AUTHORIZATION,
        };
        let header = self.row.key_header.as_deref().unwrap_or(usual);
        [(&self.row.token_env, AUTHORIZATION), (&self.row.key_env, header)].into_iter().find_map(
            |(names, header)| {
                names.as_ref()?.find(environment).map(|(name, key)| (name, header, key))
            },
        )
    }

    /// The headers of each request, and the key among them.
    pub(super) fn headers(
        &self,
        environment: &Environment,
    ) -> Result<(Headers, Option<String>), ChoiceError> {
        let (row, key) = (&self.row, self.key(environment));
        let table = format!("[providers.{}]", self.operator);
        let wanted = row.key_env.iter().chain(&row.token_env).flat_map(Variables::names).next();
        let needs_key = !row.is_local() && !is_loopback(self.address.url());
        if let Some(variable) = wanted.filter(|_| needs_key && key.is_none()) {
            return Err(ChoiceError::Invalid(format!(
                "{variable} is not set. Set it to your key for {}.",
                shown(self.address.url())
            )));
        }
        if let Some((variable, ..)) =
            key.filter(|(.., key)| !key.chars().all(|c| c.is_ascii_graphic()))
        {
            return Err(ChoiceError::Invalid(format!(
                "{variable} holds a character that no key has. Copy it again."
            )));
        }
        let fixed = row.headers.iter().map(|(name, value)| (name.as_str(), value.clone()));
        let variable = row.headers_env.iter().filter_map(|(name, variables)| {
            Some((name.as_str(), variables.find(environment)?.1.to_owned()))
        });
        let signed = key.map(|(_, header, key)| match header.eq_ignore_ascii_case(AUTHORIZATION) {
            true => (header, format!("Bearer {key}")),
            false => (header, key.to_owned()),
        });
        let mut headers = BTreeMap::new();
        for (name, value) in fixed.chain(variable).chain(signed) {
            let is_token = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
            let problem = if name.is_empty() || !name.chars().all(is_token) {
                format!("a header's name in {table} is not letters, digits and dashes")
            } else if !value.chars().all(|c| c == ' ' || c.is_ascii_graphic()) {
                format!("the header {name} of {table} is not one line of ASCII")
            } else {
                headers.insert(name.to_ascii_lowercase(), value);
                continue;
            };
            return Err(ChoiceError::Invalid(format!("{problem}. Correct it.")));
        }
        Ok((headers.into_iter().collect(), key.map(|(.., key)| key.to_owned())))
    }
}

/// Whether the ollama of this `row` listens at `address`, on this machine.
fn is_ollama(row: &Provider, address: &Address, environment: &Environment) -> bool {
    let variable = row.base_url_env.as_ref().and_then(|names| names.find(environment));
    let text = variable.map(|(_, text)| text).or(row.base_url.as_deref());
    text.and_then(Address::ollama).is_some_and(|own| own.shares_local_port(address))
}

/// The values of the headers whose names say that they are keys.
pub(super) fn secrets(headers: &Headers) -> Secrets {
    let mut secrets = Secrets::default();
    let last_words =
        headers.iter().filter_map(|(name, value)| Some((name, value.rsplit(' ').next()?)));
    secrets.add_environment(&last_words.collect());
    secrets
}

/// It does not quote the text, which may hold a password.
pub(crate) fn not_a_url(source: &str) -> ChoiceError {
    ChoiceError::Invalid(format!(
        "{source} is not a server's URL. Write it like http://127.0.0.1:8080/v1."
    ))
}
