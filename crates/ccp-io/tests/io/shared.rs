//! Real problems that cannot be part of the repository.

use crate::support::*;

#[test]
#[ignore = "needs ../shared"]
fn real_problems_are_found_and_read() {
    for (folder, at_least) in
        [("siconos", 50), ("chrono", 12), ("small", 20), ("unsolvable", 3), ("laws", 11)]
    {
        let paths = ccp_io::find_problems(repository("../shared/problems").join(folder)).unwrap();
        assert!(paths.len() >= at_least, "{folder}: {}", paths.len());
        for path in paths {
            let notes = load(&path).notes().concat();
            assert!(!notes.contains("--normal-last"), "{path:?}: {notes}");
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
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
        ("short-vector.json", "2 entries"),
    ] {
        assert_refused(folder.join(file), &[cause]);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn siconoss_rolling_problem_is_the_same_as_text_and_as_fclib() {
    let folder = repository("../shared/problems/laws");
    let [text, fclib] = ["GRFC3D_Chute-ndof-768-nc-4-3.dat", "Chute-ndof-768-nc-4-3.hdf5"]
        .map(|file| load(folder.join(file)));
    assert_eq!(text.problem().cones(), fclib.problem().cones());
    assert_eq!((text.problem().cones().contacts(), text.problem().rows()), (4, 20));
    // The text has six digits.
    assert_near(text.problem().r(), fclib.problem().r(), 1e-4);
}
