//! Writing whole or not at all: under a temporary name first.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::error::{Error, Result, refuse};
use crate::source;

pub(crate) fn unwritable(error: io::Error) -> Error {
    // The temporary file's name would only confuse.
    let error = if error.get_ref().is_some_and(|inner| inner.to_string().contains(STAGING)) {
        error.kind().into()
    } else {
        error
    };
    Error::io("cannot write it", &error)
}

/// How the names of temporary files begin.
pub(crate) const STAGING: &str = ".ccp-";
const BUFFER_BYTES: usize = 1 << 16;

/// Creates a folder and those above it.
pub fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).map_err(|error| Error::io("cannot create it", &error).in_file(path))
}

/// Writes `contents` whole or not at all: after a failure, an earlier file at `path` is untouched.
pub fn write_file(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Result<()> {
    write_file_with(path, |out| out.write_all(contents.as_ref()))
}

/// As [`write_file`], with the contents streamed by `write` into a buffered writer.
///
/// A device or a pipe, such as `/dev/stdout`, is written directly.
pub fn write_file_with(
    path: impl AsRef<Path>,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let path = path.as_ref();
    if is_stream(path) {
        let stream = File::options().append(true).open(path);
        return stream
            .and_then(|stream| fill(stream, write))
            .map_err(|error| unwritable(error).in_file(path));
    }
    replace_file_by_path(path, |staged| {
        File::create(staged).and_then(|file| fill(file, write)).map_err(unwritable)
    })
}

/// Writes through a buffer, and makes sure that a regular file has reached the disk.
pub(crate) fn fill(file: File, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, file);
    write(&mut out)?;
    let file = out.into_inner()?;
    if file.metadata()?.is_file() { file.sync_all() } else { Ok(()) }
}

/// Has `write` fill a temporary file, which then takes the place of `path`.
pub(crate) fn replace_file_by_path(path: &Path, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let replace = || {
        let (staged, target) = stage(path)?;
        let staged = staged.into_temp_path();
        write(&staged)?;
        if let Ok(earlier) = fs::metadata(&target) {
            fs::set_permissions(&staged, earlier.permissions()).map_err(unwritable)?;
        }
        staged.persist(&target).map_err(|failure| unwritable(failure.error))
    };
    replace().map_err(|error| error.in_file(path))
}

/// Standard output may be redirected to a regular file, which must not be replaced under the shell.
pub(crate) fn is_stream(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd"].iter().any(|stream| path.starts_with(stream))
        || fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// A temporary file beside the file that `path` leads to, and that file's path.
pub(crate) fn stage(path: &Path) -> Result<(NamedTempFile, PathBuf)> {
    if is_stream(path) {
        refuse!("this format needs a regular file");
    }
    if path.is_dir()
        || path.as_os_str().is_empty()
        || path.to_string_lossy().ends_with(std::path::is_separator)
    {
        refuse!("cannot write it: expected a file's name, found a folder's");
    }
    if fs::metadata(path).is_ok_and(|found| found.permissions().readonly()) {
        return Err(unwritable(io::ErrorKind::PermissionDenied.into()));
    }
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let folder = source::parent(&target);
    if !folder.is_dir() {
        let missing =
            io::Error::new(io::ErrorKind::NotFound, format!("there is no folder {}", folder.display()));
        return Err(unwritable(missing));
    }
    // Unlike the library's own, such a file gets the user's usual permissions.
    let staged = tempfile::Builder::new().prefix(STAGING).make_in(folder, |path| File::create_new(path));
    Ok((staged.map_err(unwritable)?, target))
}

/// Has `write` fill a temporary folder, whose files then take the place of the `earlier` ones in `path`.
///
/// The files named in `keys` leave first and come last, so that a mixture of two results cannot be read.
pub(crate) fn replace_folder(
    path: &Path,
    earlier: &[PathBuf],
    keys: &[&str],
    write: impl FnOnce(&Path) -> io::Result<()>,
) -> Result<()> {
    let replace = || {
        let home = path.ancestors().find(|folder| folder.is_dir()).unwrap_or(Path::new("."));
        let staging = tempfile::Builder::new().prefix(STAGING).tempdir_in(home)?;
        let [new, old] = ["new", "old"].map(|name| staging.path().join(name));
        [&new, &old].into_iter().try_for_each(fs::create_dir)?;
        write(&new)?;
        if !path.is_dir() {
            return fs::create_dir_all(source::parent(path)).and_then(|()| fs::rename(&new, path));
        }
        let is_key = |file: &PathBuf| keys.iter().any(|key| file.ends_with(key));
        let mut leaving = earlier.to_vec();
        let mut coming =
            fs::read_dir(&new)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        leaving.sort_by_key(|file| !is_key(file));
        coming.sort_by_key(is_key);
        let into = |folder: &Path, file: PathBuf| (folder.join(file.file_name().unwrap_or_default()), file);
        let leaving = leaving.into_iter().map(|file| into(&old, file));
        let moves: Vec<_> = leaving.chain(coming.into_iter().map(|file| into(path, file))).collect();
        for (done, (to, from)) in moves.iter().enumerate() {
            if let Err(error) = fs::rename(from, to) {
                moves[..done].iter().rev().for_each(|(to, from)| drop(fs::rename(to, from)));
                return Err(error);
            }
        }
        Ok(())
    };
    replace().map_err(|error| unwritable(error).in_file(path))
}
