//! Arrays of records on the device, in as many buffers as the adapter's limits call for.

use std::fmt::Write;

use bytemuck::Pod;
use rayon::prelude::*;
use wgpu::BufferUsages;

use super::context::Gpu;
use crate::error::SolveError;

/// Records whose fields are interleaved, so that neighbouring threads read neighbouring bytes.
pub(super) const TILE: usize = 32;
/// Bytes that are laid out and sent at a time.
const PARCEL: usize = 1 << 24;

pub(super) trait Scalar: Pod + Send {
    const NAME: &str;
}

impl Scalar for f64 {
    const NAME: &str = "f64";
}

impl Scalar for u32 {
    const NAME: &str = "u32";
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    /// Neighbouring threads take neighbouring records, which lie in tiles.
    InOrder,
    /// Each record lies in one piece.
    Scattered,
}

pub(super) struct Array {
    name: &'static str,
    scalar: &'static str,
    /// The scalars in a record, and the records that are interleaved.
    width: usize,
    lanes: usize,
    /// The records in each buffer but the last.
    page: usize,
    pub(super) pages: Vec<wgpu::Buffer>,
    pub(super) is_written: bool,
}

/// Makes the arrays of one program.
pub(super) struct Arrays<'a> {
    gpu: &'a Gpu,
    parallel: bool,
    pub(super) all: Vec<Array>,
}

impl<'a> Arrays<'a> {
    pub(super) fn new(gpu: &'a Gpu, parallel: bool) -> Self {
        Self { gpu, parallel, all: Vec::new() }
    }

    /// Adds zeros that kernels write. An array of no records takes no buffer, and reads as zeros.
    pub(super) fn zeros<T: Scalar, const N: usize>(
        &mut self,
        (name, access): (&'static str, Access),
        records: usize,
    ) -> Result<&mut Array, SolveError> {
        let (gpu, bytes, records) = (self.gpu, size_of::<[T; N]>(), records.next_multiple_of(TILE));
        let page = gpu.page_bytes / bytes / TILE * TILE;
        // One binding is the state's.
        let bindings =
            1 + self.all.iter().map(|array| array.pages.len()).sum::<usize>() + records.div_ceil(page);
        if bindings > gpu.most_pages || u32::try_from(records).is_err() {
            let (most, megabytes) = (gpu.most_pages, gpu.page_bytes >> 20);
            return Err(gpu.failure(format_args!(
                "has too little memory for this problem: a kernel can use only {most} buffers of {megabytes} MB"
            )));
        }
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC;
        let pages =
            (0..records).step_by(page).map(|first| gpu.buffer(bytes * page.min(records - first), usage));
        let (pages, lanes) =
            (pages.collect::<Result<_, _>>()?, if access == Access::InOrder { TILE } else { 1 });
        let at = self.all.len();
        self.all.push(Array { name, scalar: T::NAME, width: N, lanes, page, pages, is_written: true });
        Ok(&mut self.all[at])
    }

    /// Adds an array that kernels only read.
    pub(super) fn filled<T: Scalar, const N: usize>(
        &mut self,
        kind: (&'static str, Access),
        records: usize,
        record: impl Fn(usize) -> [T; N] + Sync,
    ) -> Result<(), SolveError> {
        self.zeros::<T, N>(kind, records)?.is_written = false;
        self.fill_last(records, record)
    }

    /// Sets the first records of the array that was added last.
    pub(super) fn fill_last<T: Scalar, const N: usize>(
        &self,
        records: usize,
        record: impl Fn(usize) -> [T; N] + Sync,
    ) -> Result<(), SolveError> {
        let (gpu, Some(array)) = (self.gpu, self.all.last()) else { return Ok(()) };
        let (mut parcel, mut first, mut sent) = (Vec::new(), 0, None);
        let (bytes, lanes, word) = (size_of::<[T; N]>(), array.lanes, word(N));
        while first < records {
            let count =
                (PARCEL / bytes / TILE * TILE).min(array.page - first % array.page).min(records - first);
            parcel.resize(N * count.next_multiple_of(TILE), T::zeroed());
            let lay_out = |(index, tile): (usize, &mut [T])| {
                for (place, at) in (first + TILE * index..).take(TILE).enumerate() {
                    let fields = if at < records { record(at) } else { [T::zeroed(); N] };
                    let start = place / lanes * lanes * N + place % lanes * word;
                    for (index, fields) in fields.chunks_exact(word).enumerate() {
                        tile[start + index * lanes * word..][..word].copy_from_slice(fields);
                    }
                }
            };
            match self.parallel {
                true => parcel.par_chunks_mut(N * TILE).enumerate().for_each(lay_out),
                false => parcel.chunks_mut(N * TILE).enumerate().for_each(lay_out),
            }
            let (buffer, offset) = (&array.pages[first / array.page], (first % array.page * bytes) as u64);
            gpu.guarded(|| gpu.queue.write_buffer(buffer, offset, bytemuck::cast_slice(&parcel)))?;
            first += count;
            // Waiting for the parcel before frees its copy in the driver.
            if first < records {
                sent.replace(gpu.submit(|_| {})?).into_iter().try_for_each(|earlier| gpu.wait(earlier))?;
            }
        }
        Ok(())
    }
}

/// The scalars that one load takes.
fn word(width: usize) -> usize {
    2 - width % 2
}

impl Array {
    pub(super) fn name(&self) -> &str {
        self.name
    }

    pub(super) fn bytes(&self) -> usize {
        self.pages.iter().map(|page| page.size() as usize).sum()
    }

    /// Its buffers from this binding on, and the functions `NAME_at` and `NAME_set`, in WGSL.
    pub(super) fn declare(&self, first_binding: usize, source: &mut String) -> std::fmt::Result {
        let &Self { name, scalar, width, lanes, page, .. } = self;
        let vector = |size: usize| match size {
            1 => scalar.to_owned(),
            2..=4 => format!("vec{size}<{scalar}>"),
            _ => format!("array<{scalar}, {size}>"),
        };
        let (record, word, words) = (vector(width), word(width), width / word(width));
        let (stored, access) = (vector(word), if self.is_written { "read_write" } else { "read" });
        let (mut reads, mut writes) = (String::new(), String::new());
        for index in 0..self.pages.len() {
            let binding = first_binding + index;
            writeln!(
                source,
                "@group(0) @binding({binding}) var<storage, {access}> {name}_{index}: array<{stored}>;"
            )?;
            let is_last = index + 1 == self.pages.len();
            let test = if is_last { String::new() } else { format!("if index < {}u", (index + 1) * page) };
            let (before, tile) = (index * page, lanes * words);
            let head = format!(
                "{test} {{ let i = index - {before}u; let at = i / {lanes}u * {tile}u + i % {lanes}u;"
            );
            reads += &head;
            writes += &head;
            let mut fields = Vec::new();
            for at in 0..words {
                let place = format!("{name}_{index}[at + {}u]", at * lanes);
                write!(reads, " let w{at} = {place};")?;
                fields.push(if word == 1 { format!("w{at}") } else { format!("w{at}.x, w{at}.y") });
                match (width, word) {
                    (1, _) => write!(writes, " {place} = value;"),
                    (_, 1) => write!(writes, " {place} = value[{at}];"),
                    _ => write!(writes, " {place} = vec2(value[{}], value[{}]);", 2 * at, 2 * at + 1),
                }?;
            }
            writeln!(reads, " return {record}({}); }}", fields.join(", "))?;
            writeln!(writes, " return; }}")?;
        }
        if self.pages.is_empty() {
            reads = format!("return {record}();");
        }
        writeln!(source, "fn {name}_at(index: u32) -> {record} {{\n{reads}}}")?;
        if self.is_written {
            writeln!(source, "fn {name}_set(index: u32, value: {record}) {{\n{writes}}}")?;
        }
        Ok(())
    }
}
