//! A folder of results. One run has it at a time. That run spares every file that ccp did not write, and
//! removes its predecessor's only once its own are all on the disk.

mod command;
mod list;

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use regex_lite::Regex;

pub(crate) use self::command::Command;
pub(crate) use self::list::hash_file;
use self::list::{Entry, List};
use crate::Error;
use crate::plot::{Figure, Print};
use crate::report::Table;
use crate::terms::Terms;

/// New files wait here until they are published.
const STAGING: &str = ".ccp-staging";
/// The subfolder for a run that is not whole yet, while the folder holds an earlier one.
const ASIDE: &str = "unfinished";
/// What a run resumes from. They have no checksum: their readers say what is wrong with them.
const STATE_FILES: [&str; 3] = ["checkpoint.json", "suite.json", "runs.jsonl"];

/// An output folder that no other run can take while this value lives. Claim it before the work that fills it.
#[derive(Debug)]
pub struct OutputFolder {
    root: PathBuf,
    command: Command,
    names: Regex,
    list: List,
    is_aside: bool,
    /// The names within `root` of the files in [`STAGING`].
    staged: BTreeSet<String>,
    print: Print,
    _made: MadeFolders,
}

/// Folders that had to be made, the deepest first. Those that stay empty are removed again.
#[derive(Debug)]
struct MadeFolders(Vec<PathBuf>);

impl MadeFolders {
    fn make(folder: &Path) -> Result<Self, Error> {
        let made =
            Self(folder.ancestors().take_while(|folder| !folder.exists()).map(Path::to_owned).collect());
        fs::create_dir_all(folder).map(|()| made).map_err(Error::at(folder))
    }
}

impl Drop for MadeFolders {
    fn drop(&mut self) {
        let _ = self.0.iter().try_for_each(fs::remove_dir);
    }
}

pub(crate) fn create_parent(path: &Path) -> Result<(), Error> {
    path.parent().map_or(Ok(()), |folder| fs::create_dir_all(folder).map_err(Error::at(folder)))
}

fn refusal(path: &Path, cause: &str) -> Error {
    Error::Invalid(format!("{}: {cause}", path.display()))
}

const NOT_OURS: &str = "ccp did not write it, or it has been changed since, and such files are never \
    overwritten; move it away, or name another folder";

impl OutputFolder {
    /// Claims `path` for [`Comparison::save_in`](crate::Comparison::save_in).
    pub fn for_comparison(path: impl AsRef<Path>, inputs: &[impl AsRef<Path>]) -> Result<Self, Error> {
        Self::claim(path.as_ref(), Command::COMPARE, inputs)
    }

    /// Claims `path` for [`Diagnosis::save_in`](crate::Diagnosis::save_in).
    pub fn for_diagnosis(path: impl AsRef<Path>, inputs: &[impl AsRef<Path>]) -> Result<Self, Error> {
        Self::claim(path.as_ref(), Command::CHECK, inputs)
    }

    /// Claims `path` for [`save_verification`](crate::save_verification).
    pub fn for_verification(path: impl AsRef<Path>, inputs: &[impl AsRef<Path>]) -> Result<Self, Error> {
        Self::claim(path.as_ref(), Command::VERIFY, inputs)
    }

    /// Sets the width and the font size of the figures' files.
    #[must_use]
    pub fn print(mut self, print: Print) -> Self {
        self.print = print;
        self
    }

    pub(crate) fn claim(root: &Path, command: Command, inputs: &[impl AsRef<Path>]) -> Result<Self, Error> {
        ccp_io::check_output_folder(root, inputs)?;
        let _made = MadeFolders::make(root)?;
        let (list, names, (staged, print)) =
            (List::lock(root, command.name)?, command.names(ASIDE), Default::default());
        let mut folder =
            Self { root: root.into(), command, names, list, is_aside: false, staged, print, _made };
        folder.discard_staged();

        let files = inputs.iter().flat_map(|input| ccp_io::input_files(input).unwrap_or_default());
        let inputs: HashSet<_> = files.filter_map(|file| file.canonicalize().ok()).collect();
        let (earlier, in_the_way) = (folder.earlier(), folder.in_the_way(""));
        for path in
            BTreeSet::from_iter(earlier.iter().chain(&in_the_way)).into_iter().map(|name| root.join(name))
        {
            if path.canonicalize().is_ok_and(|file| inputs.contains(&file)) {
                let cause = "it is an input, and inputs are never overwritten; name another output folder";
                return Err(refusal(&path, cause));
            }
            ccp_io::check_output_file(path, &[] as &[&Path])?;
        }
        let mut adopted = BTreeMap::new();
        for name in in_the_way.into_iter().filter(|name| !folder.list.entries.contains_key(name)) {
            // Version 1 of the list left out a suite's state.
            if !((earlier.is_empty() || STATE_FILES.contains(&&*name)) && command.wrote_unlisted(root, &name))
            {
                return Err(refusal(&root.join(name), NOT_OURS));
            }
            adopted.insert(name, Entry { command: command.name.into(), checksum: None });
        }
        folder.list.add(adopted)?;
        Ok(folder)
    }

    /// What is there under a name that the command may write, but for its subfolders themselves.
    fn in_the_way(&self, subfolder: &str) -> Vec<String> {
        let entries = self.root.join(subfolder).read_dir().into_iter().flatten().flatten();
        let names = entries.map(|entry| format!("{subfolder}{}", entry.file_name().display()));
        let expand = |name: String| match !name.contains('.') && self.root.join(&name).is_dir() {
            true => self.in_the_way(&format!("{name}/")),
            false => vec![name],
        };
        names.filter(|name| self.names.is_match(name)).flat_map(expand).collect()
    }

    /// What the user should know: that other commands have results here too.
    pub fn notes(&self) -> Vec<String> {
        let others: BTreeSet<_> = self.list.entries.values().map(|entry| &entry.command).collect();
        let folder = self.root.display();
        let note = |other| {
            format!(
                "{folder} also holds results of `ccp {other}`; only those with the same names are replaced"
            )
        };
        others.into_iter().filter(|other| *other != self.command.name).map(note).collect()
    }

    /// From here on, every name is within [`ASIDE`], or again within the folder itself.
    pub(crate) fn set_aside(&mut self, is_aside: bool) {
        self.is_aside = is_aside;
    }

    /// Sets a result aside unless it is whole, or there is no earlier one that it would replace.
    pub(crate) fn set_aside_unless(&mut self, is_whole: bool) {
        self.is_aside = !is_whole && self.list.entries.keys().any(|name| !name.starts_with(ASIDE));
    }

    fn prefix(&self) -> String {
        if self.is_aside { format!("{ASIDE}/") } else { String::new() }
    }

    /// Where the files go.
    pub(crate) fn path(&self) -> PathBuf {
        if self.is_aside { self.root.join(ASIDE) } else { self.root.clone() }
    }

    /// Whether ccp has published a file of this name.
    pub(crate) fn has(&self, name: &str) -> bool {
        self.list.entries.contains_key(&(self.prefix() + name))
    }

    /// The files that this command has published, in this run or before.
    pub(crate) fn earlier(&self) -> Vec<String> {
        let (ours, prefix) =
            (self.list.entries.iter().filter(|(_, entry)| entry.command == self.command.name), self.prefix());
        ours.filter_map(|(name, _)| name.strip_prefix(&prefix)).map(str::to_owned).collect()
    }

    /// Where to write a file, or a folder of files, that [`publish`](Self::publish) then gives this name.
    pub(crate) fn stage(&mut self, name: &str) -> Result<PathBuf, Error> {
        let name = self.prefix() + name;
        let path = self.root.join(STAGING).join(&name);
        create_parent(&path)?;
        if !self.staged.insert(name) {
            // It may be a link to a published file.
            fs::remove_file(&path).map_err(Error::at(&path))?;
        }
        Ok(path)
    }

    /// Stages a file. Its name has forward slashes.
    pub(crate) fn write_with(
        &mut self,
        name: &str,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Error> {
        debug_assert!(self.names.is_match(name), "{name} is not among the names of {}", self.command.name);
        let fill = |path| {
            let mut out = BufWriter::new(File::create_new(path)?);
            write(&mut out)?;
            out.into_inner()?.sync_all()
        };
        fill(self.stage(name)?).map_err(Error::at(self.path().join(name)))
    }

    pub(crate) fn write(&mut self, name: &str, content: impl AsRef<[u8]>) -> Result<(), Error> {
        self.write_with(name, |out| out.write_all(content.as_ref()))
    }

    /// Stages `NAME.csv` and `NAME.tex`.
    pub(crate) fn tabulate(&mut self, name: &str, table: &Table) -> Result<(), Error> {
        self.write(&format!("{name}.csv"), table.to_csv())?;
        self.write(&format!("{name}.tex"), table.to_latex())
    }

    /// Stages `NAME.svg`, `NAME.pdf` and `NAME.png`.
    pub(crate) fn draw(&mut self, name: &str, figure: &Figure) -> Result<(), Error> {
        self.draw_all(&[(name.to_owned(), figure)], 1)
    }

    /// As [`draw`](Self::draw) for each, on up to this many threads.
    pub(crate) fn draw_all(&mut self, figures: &[(String, &Figure)], threads: usize) -> Result<(), Error> {
        let print = self.print;
        let draw = move |own: &[(String, &Figure)]| -> Vec<_> {
            own.iter().map(|(_, figure)| (*figure).clone().print(print).pictures()).collect()
        };
        let mut shares = figures.chunks(figures.len().div_ceil(threads).max(1));
        let pictures = std::thread::scope(|scope| {
            let first = shares.next().unwrap_or_default();
            let others: Vec<_> = shares
                .map(|own| (own, std::thread::Builder::new().spawn_scoped(scope, move || draw(own))))
                .collect();
            let mut pictures = draw(first);
            for (own, thread) in others {
                pictures
                    .extend(thread.ok().and_then(|thread| thread.join().ok()).unwrap_or_else(|| draw(own)));
            }
            pictures
        });
        for ((name, _), pictures) in figures.iter().zip(pictures) {
            pictures
                .into_iter()
                .try_for_each(|(extension, content)| self.write(&format!("{name}.{extension}"), content))?;
        }
        Ok(())
    }

    /// As [`draw`](Self::draw), with the figure's data, if it has any, as `NAME.csv`.
    pub(crate) fn draw_with_data(&mut self, name: &str, figure: &Figure, terms: &Terms) -> Result<(), Error> {
        self.draw(name, figure)?;
        let data = figure.data();
        if data.is_empty() { Ok(()) } else { self.write(&format!("{name}.csv"), terms.label(data).to_csv()) }
    }

    /// Steps aside, or back, and stages the published files that it is to `take` along.
    pub(crate) fn move_over(&mut self, take: impl Fn(&str) -> bool) -> Result<(), Error> {
        let (from, names) = (self.path(), self.earlier());
        self.is_aside = !self.is_aside;
        for name in names.iter().filter(|name| !name.starts_with(ASIDE) && take(name)) {
            let (source, staged) = (from.join(name), self.stage(name)?);
            // Not every file system has links.
            let linked = fs::hard_link(&source, &staged).or_else(|_| fs::copy(&source, &staged).map(drop));
            linked.map_err(Error::at(self.path().join(name)))?;
        }
        Ok(())
    }

    /// Gives the staged files their names, and returns those. From the first renaming on, nothing needs space.
    pub(crate) fn publish(&mut self) -> Result<BTreeSet<String>, Error> {
        let (staging, mut entries, mut made) = (self.root.join(STAGING), BTreeMap::new(), VecDeque::new());
        let files = self.staged.iter().flat_map(|name| match staging.join(name).read_dir() {
            Ok(files) => {
                files.flatten().map(|file| format!("{name}/{}", file.file_name().display())).collect()
            }
            Err(_) => vec![name.clone()],
        });
        for name in files {
            let path = self.root.join(&name);
            if path.symlink_metadata().is_ok() && !self.list.entries.contains_key(&name) {
                return Err(refusal(&path, NOT_OURS));
            }
            made.push_front(MadeFolders::make(path.parent().unwrap_or(&self.root))?);
            let is_state = STATE_FILES.iter().any(|state| name.ends_with(state));
            let checksum = if is_state { None } else { list::checksum(&staging.join(&name)) };
            entries.insert(name, Entry { command: self.command.name.into(), checksum });
        }
        let names: BTreeSet<String> = entries.keys().cloned().collect();
        self.list.add(entries)?;
        for name in &names {
            let (staged, path) = (staging.join(name), self.root.join(name));
            match fs::rename(&staged, &path) {
                // The user may have linked a subfolder to another disk.
                Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
                    ccp_io::write_file_with(&path, |out| io::copy(&mut File::open(&staged)?, out).map(drop))?
                }
                renamed => renamed.map_err(Error::at(&path))?,
            }
        }
        self.discard_staged();
        Ok(names)
    }

    /// Publishes, and then removes what this command wrote before, but for the files to `keep`.
    pub(crate) fn replace_earlier(&mut self, keep: impl Fn(&str) -> bool) -> Result<PathBuf, Error> {
        let (new, prefix) = (self.publish()?, self.prefix());
        let stale = self.earlier().into_iter().filter(|name| !keep(name)).map(|name| prefix.clone() + &name);
        for name in stale.filter(|name| !new.contains(name)) {
            let path = self.root.join(&name);
            let _ = self.list.entries.remove(&name);
            match fs::remove_file(&path) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(Error::at(path)(error)),
                _ => {
                    _ = path
                        .ancestors()
                        .skip(1)
                        .take_while(|folder| *folder != self.root)
                        .try_for_each(fs::remove_dir)
                }
            }
        }
        self.list.shorten().map(|()| self.path())
    }

    /// Opens a published file to add to it, which gives up its checksum.
    pub(crate) fn append_to(&mut self, name: &str) -> Result<File, Error> {
        let (entry, path) =
            (Entry { command: self.command.name.into(), checksum: None }, self.path().join(name));
        self.list.add([(self.prefix() + name, entry)].into())?;
        File::options().read(true).append(true).create(true).open(&path).map_err(Error::at(&path))
    }

    pub(crate) fn discard_staged(&mut self) {
        self.staged.clear();
        let _ = fs::remove_dir_all(self.root.join(STAGING));
    }
}

impl Drop for OutputFolder {
    fn drop(&mut self) {
        self.discard_staged();
    }
}
