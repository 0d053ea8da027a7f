//! Names that we do not read, but that look meant for the problem. Passing over one would solve another problem.

use super::Variables;
use crate::error::{Result, quoted, refuse};

/// Names whose absence changes the problem unnoticed, each with what else people call it.
const ALIASES: &[(&str, &[&str])] = &[
    ("compliance", &["regularization", "regularisation"]),
    ("cohesion", &["adhesion"]),
    ("mu_r", &["muroll", "murolling", "rollingfriction"]),
    ("mu_s", &["muspin", "muspinning", "spinningfriction"]),
    ("bilaterals", &["numbilaterals", "nbilateral"]),
    ("unilaterals", &["numunilaterals", "nunilateral"]),
    ("normal_last", &[]),
    ("index_base", &[]),
    ("model", &["modle", "modell", "frictionmodel"]),
];
/// From this length on, a name with one slip in it is no other word.
const DISTINCTIVE: usize = 8;
/// Files with other extensions, such as a picture or a script, hold no data for us.
const DATA_EXTENSIONS: &str =
    "mtx mm txt dat csv tsv asc npy npz mat json yaml yml toml xls xlsx ods h5 hdf5 bin";

/// In lower case and without punctuation: the stem of a file of data, or the last part of a name in a struct.
fn bare(label: &str) -> String {
    let label = label.to_ascii_lowercase().replace(['_', '-', ' '], "");
    let parts: Vec<_> = label.split('.').collect();
    let is_data =
        parts.get(1).is_some_and(|extension| DATA_EXTENSIONS.split(' ').any(|known| known == *extension));
    parts[if is_data { 0 } else { parts.len() - 1 }].to_owned()
}

impl Variables {
    /// `has_meta` tells whether the variables came with a `meta.json`, or need none.
    pub(crate) fn refuse_lookalikes(&self, has_meta: bool) -> Result<()> {
        for (label, found) in self.unknown.iter().map(|label| (label, bare(label))) {
            if !has_meta && matches!(found.as_str(), "meta" | "metadata") {
                refuse!("{} is not read; save it as meta.json, or remove it", quoted(label));
            }
            let is_like = |(name, aliases): &&(&str, &[&str])| {
                let ours = name.replace('_', "");
                let is_slip = ours.len() >= DISTINCTIVE && strsim::osa_distance(&ours, &found) <= 1;
                // A file called model is the simulator's.
                !self.has(name) && (is_slip || aliases.contains(&&*found) || ours == found && ours != "model")
            };
            if let Some((name, _)) = ALIASES.iter().find(is_like) {
                refuse!(
                    "{} is not read, but looks meant as {name}; save it under that name and in a format that is \
                     read, or remove it",
                    quoted(label)
                );
            }
        }
        Ok(())
    }
}
