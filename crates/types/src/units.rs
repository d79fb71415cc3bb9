//! Times and sizes as users write them.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A time above zero: `90`, `500ms`, `10m`, `2h` or `30d`. A bare number is seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, JsonSchema)]
#[schemars(with = "Written")]
pub struct Time(pub Duration);

/// A number of bytes above zero: `4G`, `512M`, `1.5GiB` or `65536`. Units are powers of 1024.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, JsonSchema)]
#[schemars(with = "Written")]
pub struct Size(pub u64);

/// A time, a size or a number of dollars that cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidAmount(pub(crate) &'static str);

const TIMES: [(&str, f64); 5] =
    [("d", 86400.0), ("h", 3600.0), ("m", 60.0), ("s", 1.0), ("ms", 0.001)];
const SIZES: [(&str, u64); 4] = [("T", 1 << 40), ("G", 1 << 30), ("M", 1 << 20), ("K", 1 << 10)];

/// Ten years: adding it to a clock cannot overflow.
const MAX_SECONDS: f64 = 3650.0 * 86400.0;

fn number_and_unit(text: &str) -> Option<(f64, &str)> {
    let text = text.trim();
    let (number, unit) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
    Some((number.trim().parse().ok().filter(|number| *number > 0.0)?, unit))
}

impl FromStr for Time {
    type Err = InvalidAmount;

    fn from_str(text: &str) -> Result<Self, InvalidAmount> {
        let seconds = number_and_unit(text).and_then(|(number, unit)| match unit {
            "" => Some(number),
            _ => TIMES.iter().find(|(name, _)| *name == unit).map(|(_, scale)| number * scale),
        });
        let time = seconds.map(|seconds| Duration::from_secs_f64(seconds.min(MAX_SECONDS)));
        let problem = InvalidAmount("give a time above zero, such as 90, 500ms, 10m or 2h");
        time.filter(|time| !time.is_zero()).map(Self).ok_or(problem)
    }
}

impl FromStr for Size {
    type Err = InvalidAmount;

    fn from_str(text: &str) -> Result<Self, InvalidAmount> {
        let bytes = number_and_unit(text).and_then(|(number, unit)| {
            let unit = unit.to_ascii_uppercase();
            let scale = match unit.strip_suffix("IB").or(unit.strip_suffix('B')).unwrap_or(&unit) {
                "" => 1,
                unit => SIZES.iter().find(|(name, _)| *name == unit)?.1,
            };
            Some((number * scale as f64) as u64)
        });
        let problem = InvalidAmount("give a size above zero, such as 512M or 4G");
        bytes.filter(|bytes| *bytes > 0).map(Self).ok_or(problem)
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} s", self.0.as_secs_f64())
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match SIZES.iter().find(|(_, scale)| self.0.is_multiple_of(*scale)) {
            Some((unit, scale)) => write!(f, "{}{unit}", self.0 / scale),
            None => write!(f, "{}B", self.0),
        }
    }
}

/// An amount: a number, or text with a unit.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "give a number, or a number with its unit in quotes")]
#[schemars(rename = "Amount")]
enum Written {
    Number(f64),
    Text(String),
}

macro_rules! as_text {
    ($($kind:ty),*) => {$(
        impl Serialize for $kind {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $kind {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let text = match Written::deserialize(deserializer)? {
                    Written::Number(number) => number.to_string(),
                    Written::Text(text) => text,
                };
                text.parse().map_err(de::Error::custom)
            }
        }
    )*};
}

as_text!(Time, Size);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_read_as_users_write_them_and_as_they_print() {
        for (text, millis) in [("90", 90_000), ("1.5 s", 1500), ("500ms", 500), ("2h", 7_200_000)] {
            let time = Time(Duration::from_millis(millis));
            assert_eq!([text, &time.to_string()].map(|text| text.parse().ok()), [Some(time); 2]);
        }
        for (text, bytes) in [("4G", 4 << 30), ("64mb", 64 << 20), ("1.5 KiB", 1536), ("7", 7)] {
            let size = Size(bytes);
            assert_eq!([text, &size.to_string()].map(|text| text.parse().ok()), [Some(size); 2]);
        }
        for bad in ["", "0", "-1", "soon", "nan", "inf", "1,5", "4X"] {
            assert!(bad.parse::<Time>().is_err() && bad.parse::<Size>().is_err(), "{bad}");
        }
    }
}
