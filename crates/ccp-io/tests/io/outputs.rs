//! Outputs are written whole or not at all, and never over an input.

use std::{fs, io};

use ccp_io::{check_output_file, check_output_folder, check_output_problem};

use crate::support::*;

#[test]
fn a_failed_write_leaves_the_earlier_file() {
    let out = folder(&[("result.csv", "earlier")]);
    let path = out.path().join("result.csv");
    let full_disk =
        |out: &mut dyn io::Write| out.write_all(&[0; 1 << 20]).and(Err(io::ErrorKind::StorageFull.into()));
    let error = ccp_io::write_file_with(&path, full_disk).unwrap_err();
    assert_eq!((error.path(), error.io_kind()), (path.as_path(), Some(io::ErrorKind::StorageFull)));
    assert_eq!((fs::read_to_string(&path).unwrap().as_str(), entries(out.path()).len()), ("earlier", 1));
}

#[test]
#[cfg(target_os = "linux")]
fn links_devices_and_permissions_are_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let out = folder(&[("real", "earlier"), ("plain", "")]);
    let at = |name| out.path().join(name);
    let mode = |name| fs::metadata(at(name)).unwrap().permissions().mode();
    symlink(at("real"), at("link")).unwrap();
    fs::set_permissions(at("real"), fs::Permissions::from_mode(0o640)).unwrap();
    ccp_io::write_file(at("link"), "later").unwrap();
    ccp_io::write_file(at("new"), "").unwrap();
    assert_eq!((fs::read(at("real")).unwrap(), mode("real") & 0o777), (b"later".to_vec(), 0o640));
    assert_eq!(mode("new"), mode("plain"));
    assert!(check_output_file(at("link"), &[at("real")]).is_err());
    assert_eq!(ccp_io::write_file("/dev/full", "x").unwrap_err().io_kind(), Some(io::ErrorKind::StorageFull));
}

#[test]
fn inputs_are_protected() {
    let export = copy_of(&repository("data/joint_limit"));
    let at = |name| export.path().join(name);
    let refusal = |result: Result<(), ccp_io::Error>| result.unwrap_err().to_string();
    assert_says(
        &refusal(check_output_file(at("problem_b.dat"), &[at("problem_Cq.dat")])),
        &["never overwritten"],
    );
    assert_says(&refusal(check_output_file(at("solution.json"), &[export.path()])), &["into the input"]);
    assert_says(&refusal(check_output_folder(at("a/../b/c"), &[export.path()])), &["into the input"]);
    check_output_file(at("solution.json"), &[at("problem_Cq.dat")]).unwrap();

    let named = copy_of(&sample("frozen/local"));
    assert_says(
        &refusal(check_output_problem(named.path(), &[named.path().join("N.mtx")])),
        &["never overwritten"],
    );

    // A folder of many problems may take results.
    let suite = folder(&[("p.json", "{}")]);
    check_output_folder(suite.path().join("out"), &[suite.path()]).unwrap();
    check_output_folder(suite.path(), &[suite.path().join("p.json")]).unwrap();
    assert_eq!((entries(suite.path()).len(), entries(export.path()).len()), (1, 6));
}

#[test]
fn unwritable_outputs_are_noticed_early() {
    let out = folder(&[("file", ""), ("busy/thesis.tex", "")]);
    let (at, inputs) = (|name| out.path().join(name), [""; 0]);
    for (result, fragment) in [
        (check_output_file(at("missing/solution.json"), &inputs), "no folder"),
        (check_output_file(at("busy"), &inputs), "folder"),
        (check_output_folder(at("file/out"), &inputs), "not a folder"),
        (check_output_problem(at("busy"), &inputs), "holds other files"),
        (check_output_problem(at("p.dat"), &inputs), ".json"),
    ] {
        assert_says(&result.unwrap_err().to_string(), &[name(out.path()), fragment]);
    }
    assert!(ccp_io::write(at("busy"), load(sample("frozen/local.json")).problem()).is_err());
    assert_eq!(entries(&at("busy")).len(), 1);
}

#[test]
fn a_problem_folder_is_replaced_only_if_ccp_wrote_all_of_it() {
    let problem = load(sample("frozen/local.json")).into_problem();
    let earlier_release = copy_of(&sample("frozen/global"));
    ccp_io::write(earlier_release.path(), &problem).unwrap();
    assert_same(load(earlier_release.path()).problem(), &problem, "replaced");

    let (added, scipys) = (earlier_release, copy_of(&sample("foreign/global-scipy-market")));
    fs::write(added.path().join("compliance.mtx"), "%%MatrixMarket matrix array real general\n1 1\n1\n")
        .unwrap();
    for users in [added, scipys] {
        let contents =
            || Vec::from_iter(entries(users.path()).into_iter().map(|file| fs::read(file).unwrap()));
        let before = contents();
        assert_says(&ccp_io::write(users.path(), &problem).unwrap_err().to_string(), &["holds other files"]);
        assert_eq!(contents(), before);
    }
}
