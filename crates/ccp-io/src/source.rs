//! Opening a file: decompression, and telling its kind from its first bytes.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use flate2::read::MultiGzDecoder;

use crate::error::{Error, Result, refuse};
use crate::hdf5::Hdf5;
use crate::limits::{self, Expansion};
use crate::text;

const GZIP: &[u8] = b"\x1f\x8b";
const HDF5: &[u8] = b"\x89HDF\r\n\x1a\n";

/// HDF5's signature may follow a user block; MATLAB's takes 512 bytes.
const HDF5_OFFSETS: [usize; 4] = [0, 512, 1024, 2048];
const HEAD_BYTES: u64 = 4096;

/// What a file holds, once decompressed.
pub(crate) enum Content {
    Text(String),
    Hdf5(Hdf5),
    Matlab(Vec<u8>),
    Zip(Vec<u8>),
    Npy(Vec<u8>),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Text,
    Hdf5,
    Matlab,
    Zip,
    Npy,
    Gzip,
    Unknown,
}

pub(crate) fn kind_of(bytes: &[u8]) -> Kind {
    let head = &bytes[..bytes.len().min(HEAD_BYTES as usize)];
    match head {
        _ if head.starts_with(GZIP) => Kind::Gzip,
        _ if HDF5_OFFSETS.iter().any(|&at| head.get(at..at + HDF5.len()) == Some(HDF5)) => Kind::Hdf5,
        _ if matches!(head.get(124..128), Some(b"\0\x01IM" | b"\x01\0MI")) => Kind::Matlab,
        _ if head.starts_with(b"PK\x03\x04") || head.starts_with(b"PK\x05\x06") => Kind::Zip,
        _ if head.starts_with(b"\x93NUMPY") => Kind::Npy,
        _ if text::looks_like_text(head) => Kind::Text,
        _ => Kind::Unknown,
    }
}

pub(crate) fn load(path: &Path) -> Result<Content> {
    load_bare(path).map_err(|error| error.in_file(path))
}

fn load_bare(path: &Path) -> Result<Content> {
    let unreadable = |error| Error::io("cannot read it", &error);
    let mut file = File::open(path).map_err(unreadable)?;
    let metadata = file.metadata().map_err(unreadable)?;
    let mut bytes = Vec::new();
    (&mut file).take(HEAD_BYTES).read_to_end(&mut bytes).map_err(unreadable)?;
    match kind_of(&bytes) {
        Kind::Hdf5 if metadata.is_file() => return Hdf5::open(path, metadata.len()).map(Content::Hdf5),
        Kind::Unknown => return classify(bytes),
        _ => {}
    }
    if metadata.len() <= limits::FILE_BYTES {
        limits::reserve(&mut bytes, usize::try_from(metadata.len()).unwrap_or(usize::MAX))?;
        file.take(limits::FILE_BYTES).read_to_end(&mut bytes).map_err(unreadable)?;
    }
    if metadata.len().max(bytes.len() as u64) > limits::FILE_BYTES {
        refuse!("it is larger than the limit of {} GiB; use FCLIB", limits::FILE_BYTES >> 30);
    }
    if kind_of(&bytes) == Kind::Gzip {
        bytes = Expansion::of_file(bytes.len() as u64).inflate(|| MultiGzDecoder::new(bytes.as_slice()))?;
    }
    classify(bytes)
}

fn classify(bytes: Vec<u8>) -> Result<Content> {
    Ok(match kind_of(&bytes) {
        Kind::Text => Content::Text(checked_text(text::decode(bytes))?),
        Kind::Hdf5 => Content::Hdf5(spill(&bytes)?),
        Kind::Matlab => Content::Matlab(bytes),
        Kind::Zip => Content::Zip(bytes),
        Kind::Npy => Content::Npy(bytes),
        Kind::Gzip => refuse!("it is compressed twice; run gunzip on it once"),
        Kind::Unknown => refuse!(
            "it is binary data of no known format (expected UTF-8, UTF-16 with its byte-order mark, FCLIB, \
             MATLAB v5 to v7.3 or NumPy, or a .gz of one)"
        ),
    })
}

fn checked_text(text: String) -> Result<String> {
    if text.starts_with("version https://git-lfs") {
        refuse!("it is a Git LFS pointer, not the data; fetch the data with `git lfs pull`");
    }
    Ok(text)
}

/// The HDF5 library reads files only.
fn spill(bytes: &[u8]) -> Result<Hdf5> {
    let failed = |error| Error::io("cannot make a temporary copy of it", &error);
    let mut copy = tempfile::NamedTempFile::new().map_err(failed)?;
    copy.write_all(bytes).map_err(failed)?;
    Ok(Hdf5::open(copy.path(), bytes.len() as u64)?.keeping(copy.into_temp_path()))
}

/// The first bytes of a file, decompressed; none if it cannot be read.
pub(crate) fn head(path: &Path) -> Vec<u8> {
    fn first_bytes(stream: impl Read) -> Vec<u8> {
        let mut bytes = Vec::new();
        // What came before an error still tells the kind.
        let _ = stream.take(HEAD_BYTES).read_to_end(&mut bytes);
        bytes
    }
    match File::open(path).map(first_bytes).unwrap_or_default() {
        bytes if bytes.starts_with(GZIP) => {
            File::open(path).map(|file| first_bytes(MultiGzDecoder::new(file))).unwrap_or_default()
        }
        bytes => bytes,
    }
}

/// A file's name without `.gz`, split at its last dot; the extension comes in lower case.
pub(crate) fn stem_and_extension(path: &Path) -> (String, String) {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let name = match name.rsplit_once('.') {
        Some((rest, last)) if last.eq_ignore_ascii_case("gz") => rest,
        _ => &name,
    };
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    (stem.to_owned(), extension.to_ascii_lowercase())
}

/// The entries of a folder in order of name, without hidden ones.
pub(crate) fn list(folder: &Path) -> Result<Vec<std::path::PathBuf>> {
    let failed = |error| Error::io("cannot list it", &error).in_file(folder);
    let mut paths = Vec::new();
    for entry in std::fs::read_dir(folder).map_err(failed)? {
        let entry = entry.map_err(failed)?;
        if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            paths.push(entry.path());
        }
    }
    paths.sort();
    Ok(paths)
}

/// The folder that holds `path`.
pub(crate) fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
