//! How much memory the process may still take.

use std::fs::read_to_string;
use std::path::Path;

use sysinfo::{MemoryRefreshKind, System};

/// The bytes that the machine, the process's control groups and its resource limits still allow.
pub fn available_memory() -> usize {
    let mut system = System::new();
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let free = system.available_memory().min(left_within_limits(Path::new("/")));
    usize::try_from(free).unwrap_or(usize::MAX)
}

/// The number that follows a label at the start of a line.
fn number(path: &Path, label: &str) -> Option<u64> {
    let text = read_to_string(path).ok()?;
    text.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?.parse().ok()
}

/// What Linux's limits on this process leave. `sysinfo` reads no resource limit and only the outermost
/// control group, while a batch system limits the job, some levels inside that.
fn left_within_limits(root: &Path) -> u64 {
    let resources = [("Max address space", "VmSize:"), ("Max data size", "VmData:")].map(|(limit, used)| {
        let limit = number(&root.join("proc/self/limits"), limit)?;
        Some(limit.saturating_sub(1024 * number(&root.join("proc/self/status"), used)?))
    });
    let membership = read_to_string(root.join("proc/self/cgroup")).unwrap_or_default();
    let groups = membership.lines().map(|line| {
        // The cache of files is not counted as used, since the system gives it up on demand.
        let (mount, limit, used, group) = match line.split_once(':')?.1.split_once(':')? {
            ("", group) => ("sys/fs/cgroup", "memory.max", ["anon ", "shmem "], group),
            (controllers, group) if controllers.split(',').any(|name| name == "memory") => {
                ("sys/fs/cgroup/memory", "memory.limit_in_bytes", ["total_rss ", "total_shmem "], group)
            }
            _ => return None,
        };
        let left = |group: &Path| {
            let folder = root.join(mount).join(group);
            let used = used.iter().filter_map(|label| number(&folder.join("memory.stat"), label));
            Some(number(&folder.join(limit), "")?.saturating_sub(used.sum()))
        };
        Path::new(group.trim_start_matches('/')).ancestors().filter_map(left).min()
    });
    groups.chain(resources).flatten().min().unwrap_or(u64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_s_limit_counts_in_a_nested_group_less_what_all_its_processes_use() {
        for (membership, job, limit, used) in [
            ("0::/slurm/job/step", "slurm/job", "memory.max", "anon 300\nfile 500\nshmem 50"),
            (
                "5:cpu:/\n4:memory:/slurm/job/step",
                "memory/slurm/job",
                "memory.limit_in_bytes",
                "rss 0\ntotal_cache 500\ntotal_rss 300\ntotal_shmem 50",
            ),
        ] {
            let root = tempfile::tempdir().unwrap();
            let write = |file: &str, text: &str| {
                let path = root.path().join(file);
                std::fs::create_dir_all(path.parent().unwrap()).unwrap();
                std::fs::write(path, text).unwrap();
            };
            write("proc/self/cgroup", membership);
            write(&format!("sys/fs/cgroup/{job}/step/{limit}"), "max");
            assert_eq!(left_within_limits(root.path()), u64::MAX);
            write(&format!("sys/fs/cgroup/{job}/{limit}"), "1000");
            write(&format!("sys/fs/cgroup/{job}/memory.stat"), used);
            assert_eq!(left_within_limits(root.path()), 650);
        }
    }
}
