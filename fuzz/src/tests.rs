//! Each property, on its seeds and on changed copies of them. The changes are the same in each run.

use std::panic::catch_unwind;

/// The next number below `bound`, by xorshift.
fn below(state: &mut u64, bound: usize) -> usize {
    *state ^= *state << 13;
    *state ^= *state >> 7;
    *state ^= *state << 17;
    (*state % bound as u64) as usize
}

/// One seed, with up to three stretches replaced by a stretch of any seed, or by a byte.
fn changed(seeds: &[&[u8]], state: &mut u64) -> Vec<u8> {
    let stretch = |state: &mut u64, length: usize| {
        let start = below(state, length + 1);
        start..length.min(start + below(state, 12))
    };
    let mut input = seeds[below(state, seeds.len())].to_vec();
    for _ in 0..=below(state, 3) {
        let (donor, byte) = (seeds[below(state, seeds.len())], [below(state, 256) as u8]);
        let new = if below(state, 4) == 0 { &byte } else { &donor[stretch(state, donor.len())] };
        input.splice(stretch(state, input.len()), new.iter().copied());
    }
    input
}

fn holds(property: fn(&[u8]), seeds: &str, rounds: usize) {
    let seeds = Vec::from_iter(seeds.split_terminator("\n%%\n").map(str::as_bytes));
    let mut state = 0x9e37_79b9_7f4a_7c15;
    let copies = (0..rounds).map(|_| changed(&seeds, &mut state));
    for input in seeds.iter().map(|seed| seed.to_vec()).chain(copies) {
        assert!(
            catch_unwind(|| property(&input)).is_ok(),
            "on {:?}",
            String::from_utf8_lossy(&input)
        );
    }
}

macro_rules! properties {
    ($($name:ident: $rounds:literal),*) => {$(
        #[test]
        fn $name() {
            holds(crate::$name, include_str!(concat!("../seeds/", stringify!($name), ".txt")), $rounds);
        }
    )*};
}

properties!(syntax: 500, commands: 1000, code: 300, paths: 60, edits: 200, landing: 60, context: 100,
    chat: 100, responses: 100, messages: 100, config: 300, hooks: 100, urls: 3000);

/// In Big5 the first `b` before a `c` is the second byte of a character. A seed can only be UTF-8.
#[test]
fn an_edit_of_a_file_with_two_byte_characters() {
    let file = b"\xef\xca\xbfa\nb\r\n\nc\xc2\xa6\xc2b\nc\xa6\xef\xca\xbfa\nb\r\nc";
    for edit in ["b\nc¦¦", "檳¦b¦"] {
        crate::edits(&[edit.as_bytes(), file].concat());
    }
}
