//! Running chunks of work on threads that write to one array.

use std::marker::PhantomData;
use std::ops::Range;

/// A slice that several threads use at once, each its own entries.
pub(super) struct Shared<'a, T> {
    first: *mut T,
    len: usize,
    borrowed: PhantomData<&'a mut [T]>,
}

// SAFETY: the accessors are unsafe, and their callers keep threads on different entries.
unsafe impl<T: Send> Sync for Shared<'_, T> {}

impl<T> Clone for Shared<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Shared<'_, T> {}

impl<'a, T> Shared<'a, T> {
    pub(super) fn new(slice: &'a mut [T]) -> Self {
        Self { first: slice.as_mut_ptr(), len: slice.len(), borrowed: PhantomData }
    }

    /// A view whose `get_mut` and `slice` must never be called.
    pub(super) fn read_only(slice: &'a [T]) -> Self {
        Self { first: slice.as_ptr().cast_mut(), len: slice.len(), borrowed: PhantomData }
    }

    #[inline(always)]
    pub(super) fn pointer(self, index: usize) -> *mut T {
        self.first.wrapping_add(index)
    }

    /// # Safety
    /// The index is in range, and nothing writes that entry while the reference lives.
    #[inline(always)]
    pub(super) unsafe fn get(self, index: usize) -> &'a T {
        debug_assert!(index < self.len);
        // SAFETY: the caller's promise.
        unsafe { &*self.first.add(index) }
    }

    /// # Safety
    /// The index is in range, and nothing else uses that entry while the reference lives.
    #[inline(always)]
    pub(super) unsafe fn get_mut(self, index: usize) -> &'a mut T {
        debug_assert!(index < self.len);
        // SAFETY: the caller's promise.
        unsafe { &mut *self.first.add(index) }
    }

    /// # Safety
    /// Nothing else uses those entries while the slice lives.
    #[inline(always)]
    pub(super) unsafe fn slice(self, range: Range<usize>) -> &'a mut [T] {
        assert!(range.start <= range.end && range.end <= self.len);
        // SAFETY: the range was just checked; the rest is the caller's promise.
        unsafe { std::slice::from_raw_parts_mut(self.first.add(range.start), range.len()) }
    }
}

/// Adds up `work` over the parts along a fixed tree, so the sum is the same on any number of threads.
pub(super) fn sum_over<P: Sync, const N: usize>(
    parts: &[P],
    parallel: bool,
    work: &(impl Fn(&P) -> [f64; N] + Sync),
) -> [f64; N] {
    let (left, right) = match parts {
        [] => return [0.0; N],
        [only] => return work(only),
        _ => parts.split_at(parts.len() / 2),
    };
    let (left, right) = (|| sum_over(left, parallel, work), || sum_over(right, parallel, work));
    let (left, right) = if parallel { rayon::join(left, right) } else { (left(), right()) };
    std::array::from_fn(|at| left[at] + right[at])
}
