use crate::support::{Desk, root};

/// Runs each `ccp` command of the page. One that is to fall short ends in `# exit status 1`.
#[test]
fn the_tutorial_runs_and_makes_the_files_that_it_names() {
    let desk = Desk::new();
    std::os::unix::fs::symlink(root().join("data"), desk.path("data")).unwrap();
    let page = std::fs::read_to_string(root().join("docs/tutorial.md")).unwrap().replace("\\\n", "");
    let commands: Vec<&str> = page.lines().filter_map(|line| line.strip_prefix("ccp ")).collect();
    assert!(commands.len() >= 6);
    for command in commands {
        desk.ccp(command).exits(command.ends_with("# exit status 1").into());
    }
    let named: Vec<&str> = page.split('`').filter(|text| text.starts_with("out/")).collect();
    assert!(!named.is_empty());
    named.iter().for_each(|file| assert!(desk.path(file).exists(), "{file}"));
}
