//! Puts a fuzzer's bytes where the readers take them from: in files.

use std::fs;

use tempfile::TempDir;

/// Parts the files of a folder in one input.
const SEPARATOR: u8 = b'@';

/// A folder in which each part of `data` is a file, named from `names`. An empty part is left out.
pub fn folder(data: &[u8], names: &[&str]) -> TempDir {
    let folder = tempfile::tempdir().expect("a temporary folder");
    for (name, part) in names.iter().zip(data.splitn(names.len(), |&byte| byte == SEPARATOR)) {
        if !part.is_empty() {
            fs::write(folder.path().join(name), part).expect("room for a small file");
        }
    }
    folder
}
