//! TOML, through the parser of the crate `toml`.

use crate::SyntaxError;

pub(crate) fn check(source: &str) -> Option<SyntaxError> {
    let error = toml::de::DeTable::parse(source).err()?;
    // The parser's limit on nesting is not the language's.
    (!error.message().contains("recurs")).then(|| {
        SyntaxError::at(source, error.span().map_or(0, |span| span.start), error.message())
    })
}
