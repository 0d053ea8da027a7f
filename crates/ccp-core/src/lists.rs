//! Lists of indices, stored back to back.

#![allow(missing_docs, clippy::len_without_is_empty)]

use std::ops::Range;

/// Marks an index that is not there.
pub const NONE: u32 = u32::MAX;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Lists {
    starts: Vec<usize>,
    pub items: Vec<u32>,
}

impl Lists {
    pub fn with_capacity(lists: usize, items: usize) -> Self {
        let mut starts = Vec::with_capacity(lists + 1);
        starts.push(0);
        Self { starts, items: Vec::with_capacity(items) }
    }

    /// Sorts `(list, item)` pairs into lists, keeping their order within each.
    pub fn group(lists: usize, pairs: impl Iterator<Item = (u32, u32)> + Clone) -> Self {
        let mut starts = vec![0; lists + 2];
        pairs.clone().for_each(|(list, _)| starts[list as usize + 2] += 1);
        (2..lists + 2).for_each(|list| starts[list] += starts[list - 1]);
        let mut items = vec![0; starts[lists + 1]];
        pairs.for_each(|(list, item)| {
            let next = &mut starts[list as usize + 1];
            items[*next] = item;
            *next += 1;
        });
        starts.pop();
        Self { starts, items }
    }

    /// Ends the list that the items pushed since the last call belong to.
    #[inline]
    pub fn close(&mut self) {
        self.starts.push(self.items.len());
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub fn starts(&self) -> &[usize] {
        &self.starts
    }

    #[inline(always)]
    pub fn range(&self, list: usize) -> Range<usize> {
        self.starts[list]..self.starts[list + 1]
    }

    #[inline(always)]
    pub fn get(&self, list: usize) -> &[u32] {
        &self.items[self.range(list)]
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &[u32]> + Clone {
        self.starts.windows(2).map(|ends| &self.items[ends[0]..ends[1]])
    }

    /// For each of `items` items, the lists that hold it, ascending.
    pub fn transposed(&self, items: usize) -> Self {
        Self::group(
            items,
            self.iter().zip(0..).flat_map(|(list, at)| list.iter().map(move |&item| (item, at))),
        )
    }
}
