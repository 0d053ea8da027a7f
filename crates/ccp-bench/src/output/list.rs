//! The list of the files that ccp wrote into a folder. It is also the folder's lock.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Component, Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::Error;

const LIST_FILE: &str = "ccp-files.txt";
const VERSION: u32 = 2;
const CHECKSUM_DIGITS: usize = 16;

fn header(version: u32) -> String {
    format!("# ccp-files, version {version}: what each command wrote here. Its next run removes those files.")
}

/// What `sha256sum` prints for the file.
pub(crate) fn hash_file(path: &Path) -> io::Result<String> {
    // A pipe or a device might never end.
    if !fs::metadata(path)?.is_file() {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    let (mut file, mut hasher, mut buffer) = (File::open(path)?, Sha256::new(), vec![0; 1 << 16]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(format!("{:x}", hasher.finalize())),
            count => hasher.update(&buffer[..count]),
        }
    }
}

pub(super) fn checksum(path: &Path) -> Option<String> {
    hash_file(path).ok().map(|hash| hash[..CHECKSUM_DIGITS].to_owned())
}

/// A line `command name`, and from version 2 perhaps a tab and the checksum. A file with another
/// checksum has been edited or replaced, and is the user's.
#[derive(Debug)]
pub(super) struct Entry {
    pub command: String,
    pub checksum: Option<String>,
}

fn line((name, Entry { command, checksum }): (&String, &Entry)) -> String {
    format!("{command} {name}{}\n", checksum.as_ref().map_or(String::new(), |sum| format!("\t{sum}")))
}

#[derive(Debug)]
pub(super) struct List {
    path: PathBuf,
    file: File,
    /// The length of its complete lines. A kill or a full disk may have cut the last one short.
    length: usize,
    /// By the name within the folder: the files that are there, as ccp left them.
    pub entries: BTreeMap<String, Entry>,
}

impl List {
    pub fn lock(folder: &Path, command: &str) -> Result<Self, Error> {
        let (path, mut bytes) = (folder.join(LIST_FILE), Vec::new());
        let file = File::options().read(true).write(true).create(true).truncate(false).open(&path);
        let mut file = file.map_err(Error::at(&path))?;
        // Some cluster file systems have no locks; that is no reason to refuse them.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            let cause = match command {
                "bench" => {
                    "another suite is writing here, or another command; give each its own --shard or --out"
                }
                _ => "another run is writing here; give each its own --out",
            };
            return Err(Error::Invalid(format!("{}: {cause}", folder.display())));
        }
        file.read_to_end(&mut bytes).map_err(Error::at(&path))?;
        let length = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        let text = String::from_utf8_lossy(&bytes[..length]);
        let mut lines = text.trim_start_matches('\u{feff}').lines();
        let is_known =
            lines.next().is_some_and(|first| (1..=VERSION).any(|version| first == header(version)));
        if !is_known && !header(VERSION).as_bytes().starts_with(&bytes) {
            let cause = "this release of ccp did not write it; move it away, or name another folder";
            return Err(Error::Invalid(format!("{}: {cause}", path.display())));
        }
        // A file is listed before it replaces another, so any of its lines may be the true one.
        let (mut entries, mut found) = (BTreeMap::new(), BTreeMap::new());
        for (command, rest) in lines.filter_map(|line| line.split_once(' ')) {
            let (name, listed) =
                rest.split_once('\t').map_or((rest, None), |(name, sum)| (name, Some(sum.into())));
            let (stays_inside, file) = (
                Path::new(name).components().all(|part| matches!(part, Component::Normal(_))),
                folder.join(name),
            );
            if stays_inside
                && file.is_file()
                && (listed.is_none() || *found.entry(name).or_insert_with(|| checksum(&file)) == listed)
            {
                entries.insert(name.to_owned(), Entry { command: command.to_owned(), checksum: listed });
            }
        }
        Ok(Self { path, file, length, entries })
    }

    /// Appends the entries. What is listed already survives a failure.
    pub fn add(&mut self, entries: BTreeMap<String, Entry>) -> Result<(), Error> {
        self.store(self.length, entries.iter().map(line).collect())?;
        self.entries.extend(entries);
        Ok(())
    }

    /// Drops the lines that no longer hold. That takes no further space on the disk.
    pub fn shorten(&mut self) -> Result<(), Error> {
        self.store(0, self.entries.iter().map(line).collect())
    }

    fn store(&mut self, from: usize, lines: String) -> Result<(), Error> {
        let (text, file) = (if from == 0 { header(VERSION) + "\n" + &lines } else { lines }, &mut self.file);
        let stored = file.seek(SeekFrom::Start(from as u64)).and_then(|_| file.write_all(text.as_bytes()));
        self.length = if stored.is_ok() { from + text.len() } else { self.length };
        stored.and(file.set_len(self.length as u64)).map_err(Error::at(&self.path))
    }
}

impl Drop for List {
    fn drop(&mut self) {
        if self.entries.is_empty() {
            let _ = fs::remove_file(&self.path);
        }
        // Closing is not enough if this process has forked, as Python's process pools do.
        let _ = self.file.unlock();
    }
}
