//! What tokens cost.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{InvalidAmount, Usage};

/// An amount of US dollars: a finite number, from zero.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize, JsonSchema,
)]
#[serde(try_from = "f64")]
#[schemars(extend("minimum" = 0))]
pub struct Dollars(f64);

/// Dollars for a million tokens. The default is free.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Price {
    /// Tokens that are sent.
    pub input: Dollars,
    /// Those read from the provider's cache; as `input` by default.
    pub cached_input: Option<Dollars>,
    /// Those written to it; as `input` by default.
    pub cache_write: Option<Dollars>,
    /// Tokens that are received.
    pub output: Dollars,
    /// What a long request costs instead.
    pub long: Option<LongContext>,
}

/// How much dearer all of a request is once its input is long.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct LongContext {
    /// It holds for more input tokens than this.
    pub above: u64,
    /// Tokens that are sent. The prices for the cache rise in the same ratio.
    pub input: Dollars,
    /// Tokens that are received.
    pub output: Dollars,
}

const NO_AMOUNT: InvalidAmount =
    InvalidAmount("give a number of dollars that is not negative, such as 2.50");

impl Price {
    /// The dollars for one request.
    pub fn of(&self, usage: &Usage) -> f64 {
        let long = self.long.filter(|long| usage.input_tokens > long.above);
        let (input, output) = long.map_or((self.input, self.output), |it| (it.input, it.output));
        let ratio = if self.input.0 > 0.0 { input.0 / self.input.0 } else { 1.0 };
        let of_cache = |price: Option<Dollars>| price.map_or(input.0, |price| price.0 * ratio);
        let read = usage.cached_tokens.min(usage.input_tokens);
        let written = usage.cache_write_tokens.min(usage.input_tokens - read);
        let parts = [
            (usage.input_tokens - read - written, input.0),
            (read, of_cache(self.cached_input)),
            (written, of_cache(self.cache_write)),
            (usage.output_tokens, output.0),
        ];
        parts.iter().map(|(tokens, price)| *tokens as f64 * price).sum::<f64>() / 1e6
    }
}

impl Dollars {
    /// The number.
    pub fn get(self) -> f64 {
        self.0
    }
}

impl TryFrom<f64> for Dollars {
    type Error = InvalidAmount;

    fn try_from(number: f64) -> Result<Self, Self::Error> {
        (number.is_finite() && number >= 0.0).then_some(Self(number.abs())).ok_or(NO_AMOUNT)
    }
}

impl FromStr for Dollars {
    type Err = InvalidAmount;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = text.trim().trim_start_matches('$');
        number.parse::<f64>().map_err(|_| NO_AMOUNT)?.try_into()
    }
}

/// In cents, or with three significant digits where that says more.
impl fmt::Display for Dollars {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let places = (2.0 - self.0.log10().floor()).clamp(2.0, 12.0) as usize;
        let digits = format!("{:.places$}", self.0);
        let (cents, rest) = digits.split_at(digits.len() - (places - 2));
        write!(f, "${cents}{}", rest.trim_end_matches('0'))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_kind_of_token_has_its_price() {
        let plain = json!({"input": 4, "output": 20});
        let long = json!({"above": 1000, "input": 8, "output": 30});
        let full =
            json!({"input": 4, "cached_input": 1, "cache_write": 5, "output": 20, "long": long});
        for (price, [input_tokens, cached_tokens, cache_write_tokens], millionths) in [
            (&full, [500, 400, 0], 400 + 400 + 200),
            (&full, [500, 400, 60], 160 + 400 + 300 + 200),
            (&plain, [500, 400, 60], 2000 + 200),
            (&full, [1000, 0, 0], 4000 + 200),
            (&full, [1001, 900, 100], 8 + 1800 + 1000 + 300),
            (&full, [100, 900, 900], 100 + 200),
        ] {
            let mut usage = Usage { output_tokens: 10, ..Usage::default() };
            (usage.input_tokens, usage.cached_tokens) = (input_tokens, cached_tokens);
            usage.cache_write_tokens = cache_write_tokens;
            let cost = Price::deserialize(price).unwrap().of(&usage);
            assert_eq!(cost, f64::from(millionths) / 1e6, "{usage:?}");
        }
    }

    #[test]
    fn a_small_amount_is_not_shown_as_nothing() {
        for (text, shown) in
            [("$5", "$5.00"), ("12.345678", "$12.35"), ("0.0004321", "$0.000432"), ("-0", "$0.00")]
        {
            assert_eq!(text.parse::<Dollars>().unwrap().to_string(), shown);
        }
    }
}
