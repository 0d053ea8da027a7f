//! Large arrays on large pages, which spares the set-up its page faults and the kernels their
//! misses in the address cache.

/// An empty vector with this capacity.
pub(crate) fn large_vec<T>(capacity: usize) -> Vec<T> {
    let vector: Vec<T> = Vec::with_capacity(capacity);
    #[cfg(target_os = "linux")]
    {
        const LARGE_PAGE: usize = 2 << 20;
        let (first, bytes) = (vector.as_ptr().cast::<u8>(), vector.capacity() * size_of::<T>());
        let skipped = first.align_offset(LARGE_PAGE);
        let whole_pages = bytes.saturating_sub(skipped) / LARGE_PAGE * LARGE_PAGE;
        if whole_pages > 0 {
            // SAFETY: the range lies inside the allocation, and this advice changes no contents.
            unsafe { libc::madvise(first.add(skipped).cast_mut().cast(), whole_pages, libc::MADV_HUGEPAGE) };
        }
    }
    vector
}

/// A vector of `length` default values.
pub(super) fn large_zeros<T: Clone + Default>(length: usize) -> Vec<T> {
    let mut vector = large_vec(length);
    vector.resize(length, T::default());
    vector
}
