//! Real problems that cannot be part of the repository, where `../shared` has them.

use crate::support::*;

#[test]
fn real_problems_are_found_and_read() {
    for (folder, at_least) in [("siconos", 50), ("chrono", 12), ("small", 20), ("unsolvable", 3)] {
        let Ok(paths) = ccp_io::find_problems(repository("../shared/problems").join(folder)) else { return };
        assert!(paths.len() >= at_least, "{folder}: {}", paths.len());
        paths.iter().for_each(|path| drop(load(path)));
    }
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let folder = repository("../shared/problems/refused");
    for (file, cause) in [
        ("absurd-size.json", "3000000000000"),
        ("chrono-without-friction", "--bilaterals"),
        ("cut-short.dat", "cut short"),
        ("cut-short.hdf5", "cut short"),
        ("cut-short.json", "cut short"),
        ("empty.json", "is empty"),
        ("index-out-of-range.json", "row 3"),
        ("lfs-pointer.hdf5", "git lfs pull"),
        ("massless.json", "row 2"),
        ("negative-diagonal.json", "semidefinite"),
        ("negative-friction.json", "contact 1"),
        ("not-a-number.json", "NaN"),
        ("rolling-friction.dat", "rolling friction"),
        ("rolling-friction.hdf5", "rolling friction"),
        ("short-vector.json", "2 entries"),
    ] {
        if folder.exists() {
            assert_refused(folder.join(file), &[cause]);
        }
    }
}
