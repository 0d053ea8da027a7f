//! File formats of frictional contact problems and their solutions.
//!
//! [`read`] recognises our JSON, FCLIB, Siconos text, Project Chrono exports, folders of named
//! matrices, MATLAB `.mat` and NumPy `.npz` by their content. [`write()`] goes by the extension.
//! Bad input gives an [`Error`] that names the file, the place and the cause.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! # let (json, hdf5) = (folder.path().join("sliding.json"), folder.path().join("sliding.hdf5"));
//! std::fs::write(&json, r#"{"mu": 0.5, "N": [[1, 0, 0], [0, 1, 0], [0, 0, 1]], "r": [-1, 2, 0]}"#)?;
//! let problem = ccp_io::read(&json)?;
//! for note in ccp_io::write(&hdf5, &problem)? {
//!     eprintln!("note: {note}");
//! }
//! assert_eq!(ccp_io::read(&hdf5)?.r(), [-1.0, 2.0, 0.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod array;
mod binary;
mod error;
mod formats;
mod hdf5;
mod limits;
mod loaded;
mod locate;
mod named;
mod options;
mod output;
mod read;
mod read_flags;
mod reorder;
mod solution;
mod source;
mod staging;
mod text;
mod write;

pub use error::Error;
pub use loaded::{Format, Loaded};
pub use locate::find_problems;
pub use options::{ReadOptions, WriteOptions};
pub use read::{read, read_with};
pub use solution::{StoredSolution, read_impulses, write_solution};
pub use write::{write, write_with};
// For ccp's other crates.
#[doc(hidden)]
pub use {
    locate::{Survey, input_files, survey},
    named::RowLayout,
    output::{check_output_file, check_output_folder},
    read::read_text,
    solution::{SolutionFile, solution_json},
    staging::{create_folder, write_file, write_file_with},
    write::check_output_problem,
};
