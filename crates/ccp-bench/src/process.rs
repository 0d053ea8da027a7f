//! Child processes that can be stopped with all that they started, and the machine they run on.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, ExitStatus};
use std::time::{Duration, Instant};

/// Thirty years: as good as endless, and sums of such times do not overflow.
pub(crate) const LONGEST_SECONDS: f64 = 1e9;
/// Set, to the run's scratch folder, in a process that is to do one run of a suite.
pub(crate) const WORKER_VARIABLE: &str = "CCP_BENCH_RUN";

/// A running program with its output in a log file. Dropping it kills it.
#[derive(Debug)]
pub(crate) struct Process {
    child: Child,
    started: Instant,
    leads_group: bool,
}

impl Process {
    pub fn spawn(command: &mut Command, log: PathBuf) -> io::Result<Self> {
        // A worker's children stay in its group, so that the end of the run is theirs too.
        let leads_group = cfg!(unix) && std::env::var_os(WORKER_VARIABLE).is_none();
        #[cfg(unix)]
        if leads_group {
            std::os::unix::process::CommandExt::process_group(command, 0);
        }
        let file = File::create(&log)?;
        let started = Instant::now();
        let child = command.stdout(file.try_clone()?).stderr(file).spawn()?;
        Ok(Self { child, started, leads_group })
    }

    pub fn input(&mut self) -> io::Result<&mut ChildStdin> {
        self.child.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe.into())
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// Waits for the end, or returns `None` once `give_up` says so. It is late by at most 2%.
    pub fn wait(&mut self, mut give_up: impl FnMut(Duration) -> bool) -> io::Result<Option<ExitStatus>> {
        loop {
            let status = self.child.try_wait()?;
            if status.is_some() || give_up(self.elapsed()) {
                return Ok(status);
            }
            pause(self.elapsed());
        }
    }
}

/// Sleeps between two looks at something that has run this long.
pub(crate) fn pause(elapsed: Duration) {
    std::thread::sleep((elapsed / 50).clamp(Duration::from_micros(100), Duration::from_millis(20)));
}

/// How a process ended, with the last thing that it printed.
pub(crate) fn describe_exit(status: ExitStatus, log: &Path) -> String {
    let log = tail(log).unwrap_or_default();
    // Rust ends its messages with a line on backtraces.
    let last =
        log.lines().map(str::trim).rfind(|line| !line.is_empty() && !line.starts_with("note: run with"));
    let words = last.map(|line| format!(": {}", line.chars().take(300).collect::<String>()));
    format!("ended with {}{}", status.to_string().replace(':', ""), words.unwrap_or_default())
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.leads_group {
            kill_group(self.child.id());
        }
        // Both fail only if it has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn tail(path: &Path) -> io::Result<String> {
    const BYTES: u64 = 4096;
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(BYTES)))?;
    file.take(BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Kills the process group that `leader` leads, if there still is one.
#[cfg(unix)]
pub(crate) fn kill_group(leader: u32) {
    use rustix::process::{Pid, Signal, kill_process_group};
    if let Some(group) = i32::try_from(leader).ok().filter(|&id| id > 1).and_then(Pid::from_raw) {
        let _ = kill_process_group(group, Signal::KILL);
    }
}

#[cfg(not(unix))]
pub(crate) fn kill_group(_leader: u32) {}

/// Kills a run's own process group: the one that it leads, or that the server leads which forked it.
pub(crate) fn kill_own_group() {
    kill_group(std::process::id());
    #[cfg(unix)]
    if rustix::process::getppid() == Some(rustix::process::getpgrp()) {
        kill_group(std::os::unix::process::parent_id());
    }
}

/// Limits the memory that this process and each of its children may allocate. Only Linux enforces it.
pub(crate) fn limit_memory(bytes: u64) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let old = getrlimit(Resource::Data);
        setrlimit(
            Resource::Data,
            Rlimit { current: Some(bytes.min(old.current.unwrap_or(u64::MAX))), ..old },
        )?;
    }
    let _ = bytes;
    Ok(())
}

pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// The processor's name where the system tells it, and otherwise its architecture.
pub(crate) fn processor() -> String {
    let listing = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let name = listing.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
    name.map_or(std::env::consts::ARCH, |(_, name)| name.trim()).to_owned()
}
