//! Text as people save it: any encoding, with or without a byte order mark.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// A decoded file that remembers how it was saved.
///
/// Encoding its own text gives back the original bytes exactly, so an edit changes only what it
/// means to.
#[derive(Clone, Debug)]
pub struct Text {
    text: String,
    encoding: &'static Encoding,
    bom: bool,
    /// Whether it is UTF-8 with stray bytes, each of which the text holds as [`STRAY`] plus the byte.
    has_strays: bool,
}

/// Text that a file's encoding cannot hold.
#[derive(Debug, thiserror::Error)]
#[error(
    "the file is saved as {encoding}, which cannot hold {character:?}; use an escape or other text"
)]
pub struct Unencodable {
    encoding: &'static str,
    character: char,
}

/// How much of a file is sampled to guess a legacy encoding.
const GUESS_BYTES: usize = 64 * 1024;

/// With fewer bytes beyond ASCII, one single-byte encoding cannot be told from another.
const MIN_EVIDENCE: usize = 8;

/// The start of the last 256 code points, which are for private use.
const STRAY: u32 = 0x10_ff00;

impl Text {
    /// Decodes a file; `None` if it is binary.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let text = match Encoding::for_bom(bytes) {
            Some((encoding, _)) if encoding != UTF_8 => Self::decode_as(bytes, encoding, true),
            _ if bytes.contains(&0) => return None,
            mark => Self::decode_as(bytes, UTF_8, mark.is_some())
                .or_else(|| Self::decode_damaged(bytes, mark.is_some()))
                .or_else(|| Self::decode_as(bytes, guess(bytes), false)),
        };
        // Windows-1252 maps every byte, so a wrong guess still loses nothing.
        let text = text.or_else(|| Self::decode_as(bytes, WINDOWS_1252, false));
        text.filter(|decoded| !decoded.text.contains('\0'))
    }

    fn decode_as(bytes: &[u8], encoding: &'static Encoding, bom: bool) -> Option<Self> {
        let text = encoding.decode_without_bom_handling_and_without_replacement(bytes)?;
        let text = text.strip_prefix('\u{feff}').filter(|_| bom).unwrap_or(&text).to_owned();
        let decoded = Self { text, encoding, bom, has_strays: false };
        let lossless = encoding == UTF_8 || decoded.encode(&decoded.text).ok()? == bytes;
        lossless.then_some(decoded)
    }

    /// UTF-8 with a few stray bytes stays UTF-8, so that what is added to it is UTF-8 too.
    fn decode_damaged(bytes: &[u8], bom: bool) -> Option<Self> {
        let (mut text, mut sound, mut strays) = (String::new(), 0, 0);
        for chunk in bytes[if bom { 3 } else { 0 }..].utf8_chunks() {
            sound += chunk.valid().chars().filter(|c| !c.is_ascii()).count();
            strays += chunk.invalid().len();
            text += chunk.valid();
            text.extend(
                chunk.invalid().iter().filter_map(|byte| char::from_u32(STRAY + u32::from(*byte))),
            );
        }
        let decoded = Self { text, encoding: UTF_8, bom, has_strays: true };
        ((bom || sound >= strays) && decoded.encode(&decoded.text).ok()? == bytes)
            .then_some(decoded)
    }

    /// The text, without a byte order mark.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The text, without a byte order mark.
    pub fn into_string(self) -> String {
        self.text
    }

    /// Encodes other text the way this file was saved.
    pub fn encode(&self, text: &str) -> Result<Vec<u8>, Unencodable> {
        // A mark that the new text brings along is not doubled.
        let brings_mark = text.starts_with('\u{feff}') && !self.text.starts_with('\u{feff}');
        let text = match self.bom && !brings_mark {
            true => Cow::Owned(format!("\u{feff}{text}")),
            false => Cow::Borrowed(text),
        };
        if self.encoding == UTF_16LE {
            return Ok(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
        } else if self.encoding == UTF_16BE {
            return Ok(text.encode_utf16().flat_map(u16::to_be_bytes).collect());
        }
        if self.has_strays {
            let bytes = |c: char| {
                u32::from(c)
                    .checked_sub(STRAY)
                    .map_or_else(|| c.to_string().into_bytes(), |stray| vec![stray as u8])
            };
            return Ok(text.chars().flat_map(bytes).collect());
        }
        // An encoder may put a look-alike in a character's place, such as `\` for `¥`.
        let exactly = |text: &str| {
            let (bytes, ..) = self.encoding.encode(text);
            (self.encoding.decode_without_bom_handling(&bytes).0 == text)
                .then(|| bytes.into_owned())
        };
        if let Some(bytes) = exactly(&text) {
            return Ok(bytes);
        }
        let character = text.chars().find(|c| !c.is_ascii() && exactly(&c.to_string()).is_none());
        let character = character.unwrap_or(char::REPLACEMENT_CHARACTER);
        Err(Unencodable { encoding: self.encoding.name(), character })
    }
}

fn guess(bytes: &[u8]) -> &'static Encoding {
    let first_foreign = Encoding::ascii_valid_up_to(bytes);
    let sample = &bytes[..bytes.len().min(first_foreign + GUESS_BYTES)];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, sample.len() == bytes.len());
    let guessed = detector.guess(None, Utf8Detection::Deny);
    let is_weak = sample.iter().filter(|byte| !byte.is_ascii()).count() < MIN_EVIDENCE;
    if guessed.is_single_byte() && is_weak { WINDOWS_1252 } else { guessed }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_comes_back_byte_for_byte() {
        for (bytes, text) in [
            (&b"plain\r\n"[..], "plain\r\n"),
            (b"\xEF\xBB\xBFa\n", "a\n"),
            (b"\xFF\xFEa\0\n\0", "a\n"),
            (b"\xFE\xFF\0a\0\n", "a\n"),
            (b"\xA3 5, 3 \xB5m\n", "£ 5, 3 µm\n"),
            (b"h\xC3\xA9 \xFF\n", "hé \u{10ffff}\n"),
            (b"\xEF\xBB\xBFa\xE9", "a\u{10ffe9}"),
            (b"un caf\xE9 au lait\n", "un café au lait\n"),
            (b"\x82\xB1\x82\xF1\x82\xC9\x82\xBF\x82\xCD\n", "こんにちは\n"),
        ] {
            let decoded = Text::decode(bytes).unwrap();
            assert_eq!(decoded.as_str(), text);
            assert_eq!(decoded.encode(text).unwrap(), bytes);
        }
    }

    #[test]
    fn arbitrary_bytes_are_binary_or_lossless() {
        for seed in 0u32..2000 {
            let noise = blake3::hash(&seed.to_le_bytes());
            let bom: &[u8] = [&b""[..], b"\xEF\xBB\xBF", b"\xFF\xFE", b"\xEF\xBB\xBF\xEF\xBB\xBF"]
                [seed as usize % 4];
            let bytes = [bom, &noise.as_bytes()[..seed as usize % 13]].concat();
            if let Some(text) = Text::decode(&bytes) {
                assert_eq!(text.encode(text.as_str()).unwrap(), bytes);
            }
        }
        assert!(Text::decode(b"\x7fELF\0\0").is_none());
    }

    #[test]
    fn a_legacy_encoding_refuses_what_it_cannot_hold() {
        let error = Text::decode(b"caf\xE9\n").unwrap().encode("café 🎉").unwrap_err();
        assert!(error.to_string().contains("cannot hold '🎉'"));
        let error = Text::decode(b"\x82\xB1\x82\xF1\x82\xC9\x82\xBF\x82\xCD")
            .unwrap()
            .encode("¥100")
            .unwrap_err();
        assert!(error.to_string().contains("Shift_JIS, which cannot hold '¥'"));
        assert_eq!(
            Text::decode(b"\xC3\xA9\xFF").unwrap().encode("ñ\u{10ffff}").unwrap(),
            b"\xC3\xB1\xFF"
        );
    }
}
