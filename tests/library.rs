//! The examples of `docs/library.md`, which `cargo test` compiles.

#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
mod page {}
