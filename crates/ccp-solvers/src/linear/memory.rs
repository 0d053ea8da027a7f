//! How much memory a factorization may take.

use std::fs::read_to_string;

/// Assumed where the system does not say.
const FALLBACK: usize = 4 << 30;

/// This much is taken without asking the system, which costs more than a small solve.
pub(super) const NEGLIGIBLE: usize = 16 << 20;

pub(super) fn has_room(bytes: usize) -> bool {
    bytes <= NEGLIGIBLE || bytes <= allowance()
}

/// Half of what the machine, the control group and the address-space limit leave, in bytes.
pub(super) fn allowance() -> usize {
    let number = |path: &str, label: &str| {
        let text = read_to_string(path).ok()?;
        text.lines()
            .find_map(|line| line.strip_prefix(label))?
            .split_whitespace()
            .next()?
            .parse::<usize>()
            .ok()
    };
    let left = |limit: Option<usize>, used: Option<usize>| Some(limit?.saturating_sub(used.unwrap_or(0)));
    let kilobytes = |path: &str, label: &str| number(path, label).map(|count| count.saturating_mul(1024));
    let resident = kilobytes("/proc/self/status", "VmRSS:");
    let membership = read_to_string("/proc/self/cgroup").unwrap_or_default();
    let group =
        std::path::Path::new(membership.lines().find_map(|line| line.strip_prefix("0::")).unwrap_or("/"));
    let group_limit =
        group.ancestors().filter_map(|at| number(&format!("/sys/fs/cgroup{}/memory.max", at.display()), ""));
    let limits = [
        kilobytes("/proc/meminfo", "MemAvailable:"),
        left(group_limit.min(), resident),
        left(number("/sys/fs/cgroup/memory/memory.limit_in_bytes", ""), resident),
        left(number("/proc/self/limits", "Max address space"), kilobytes("/proc/self/status", "VmSize:")),
    ];
    limits.into_iter().flatten().min().unwrap_or(FALLBACK) / 2
}
