//! Saving what was drawn.

use std::path::Path;

use crate::Error;

/// Writes a file whole or not at all, and creates its folder.
pub(crate) fn write_file(path: &Path, content: &[u8]) -> Result<(), Error> {
    path.parent().map(ccp_io::create_folder).transpose()?;
    Ok(ccp_io::write_file(path, content)?)
}
