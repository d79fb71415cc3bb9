//! Reads git's objects, as they are after a command.

use std::cell::OnceCell;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;

use cap_std::fs::Dir;
use miniz_oxide::inflate::decompress_to_vec_zlib_with_limit;
use sha1::Digest;
use toprope_types::RelPath;

use super::config::{MAX_CONFIG_BYTES, setting};
use super::pack::Pack;
use crate::disk;
use crate::tree::Tree;

/// The lengths of the two kinds of id.
pub(super) const SHA1: usize = 20;
pub(super) const SHA256: usize = 32;

/// A larger object counts as missing.
pub(super) const MAX_BYTES: usize = 32 << 20;

pub(super) type Id = Box<[u8]>;

/// The numbers are those that packs use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Commit = 1,
    Tree = 2,
    Blob = 3,
}

/// One `objects` folder, before a command and in its upper layer.
pub(super) struct Objects {
    pub(super) old: Layer,
    pub(super) new: Layer,
}

pub(super) struct Layer {
    dir: Option<Dir>,
    pub(super) id_length: usize,
    packs: OnceCell<Vec<Pack>>,
}

impl Objects {
    /// Those of the git folder `git`.
    pub(super) fn open(lower: &Tree, upper: &Tree, git: &RelPath) -> Self {
        let read = |name| {
            git.join(name).ok().and_then(|path| {
                upper
                    .read(&path, MAX_CONFIG_BYTES)
                    .or_else(|_| lower.read(&path, MAX_CONFIG_BYTES))
                    .ok()
            })
        };
        let config = read("config").unwrap_or_default();
        let is_long = setting(&String::from_utf8_lossy(&config), "objectformat") == Some("sha256");
        let layer = |tree: &Tree| Layer {
            dir: git.join("objects").ok().and_then(|folder| tree.folder(&folder).ok()),
            id_length: if is_long { SHA256 } else { SHA1 },
            packs: OnceCell::new(),
        };
        Self { old: layer(lower), new: layer(upper) }
    }

    /// `None` if it is missing, damaged or of another kind.
    pub(super) fn read(&self, id: &[u8], kind: Kind) -> Option<Vec<u8>> {
        self.new.read(id, kind).or_else(|| self.old.read(id, kind))
    }
}

impl Layer {
    pub(super) fn has(&self, id: &[u8]) -> bool {
        self.packs().iter().any(|pack| pack.has(id)) || self.loose(id).is_some()
    }

    pub(super) fn packs(&self) -> &[Pack] {
        self.packs.get_or_init(|| {
            let Some(dir) =
                self.dir.as_ref().and_then(|dir| disk::open_folder(dir, "pack".as_ref()).ok())
            else {
                return Vec::new();
            };
            let names = disk::list(&dir).unwrap_or_default();
            names
                .iter()
                .filter_map(|(name, _)| {
                    Pack::open(&dir, name.to_str()?.strip_suffix(".idx")?, self.id_length)
                })
                .collect()
        })
    }

    fn loose(&self, id: &[u8]) -> Option<std::fs::File> {
        let hex: String = id.iter().map(|byte| format!("{byte:02x}")).collect();
        disk::open_file(self.dir.as_ref()?, format!("{}/{}", hex.get(..2)?, hex.get(2..)?).as_ref())
            .ok()
    }

    /// Whether it is there, and plainly no commit. That costs little, however large it is.
    pub(super) fn is_no_commit(&self, id: &[u8]) -> bool {
        match self.loose(id) {
            Some(file) => ["blob ", "tree ", "tag "].contains(&&*kind_of(&file)),
            None => self.packs().iter().any(|pack| pack.is_no_commit(id)),
        }
    }

    fn read(&self, id: &[u8], kind: Kind) -> Option<Vec<u8>> {
        let Some(file) = self.loose(id) else {
            return self.packs().iter().find_map(|pack| pack.read(id, kind));
        };
        kind_of(&file).eq_ignore_ascii_case(&format!("{kind:?} ")).then_some(())?;
        let mut packed = Vec::new();
        file.take(MAX_BYTES as u64).read_to_end(&mut packed).ok()?;
        let mut object = decompress_to_vec_zlib_with_limit(&packed, MAX_BYTES).ok()?;
        Some(object.split_off(object.iter().position(|byte| *byte == 0)? + 1))
    }
}

/// The first word of a loose object, with the space after it.
fn kind_of(file: &std::fs::File) -> String {
    let mut packed = [0; 2048];
    let length = file.read_at(&mut packed, 0).unwrap_or(0);
    let start = decompress_to_vec_zlib_with_limit(&packed[..length], 64);
    let start = start.unwrap_or_else(|cut| cut.output);
    String::from_utf8_lossy(&start).split_inclusive(' ').next().unwrap_or_default().to_owned()
}

pub(super) fn from_hex(hex: &[u8]) -> Option<Id> {
    let byte = |pair| u8::from_str_radix(std::str::from_utf8(pair).ok()?, 16).ok();
    hex.chunks(2).map(byte).collect()
}

/// The id that git gives a file with this content.
pub(super) fn blob_id(id_length: usize, size: u64, content: impl Read) -> io::Result<Id> {
    hash(id_length, format!("blob {size}\0").as_bytes().chain(content))
}

pub(super) fn hash(id_length: usize, reader: impl Read) -> io::Result<Id> {
    fn with<D: Digest>(mut reader: impl Read) -> io::Result<Id> {
        let (mut hasher, mut buffer) = (D::new(), vec![0; 64 << 10]);
        loop {
            match reader.read(&mut buffer)? {
                0 => return Ok(hasher.finalize()[..].into()),
                length => hasher.update(&buffer[..length]),
            }
        }
    }
    if id_length == SHA1 { with::<sha1::Sha1>(reader) } else { with::<sha2::Sha256>(reader) }
}
