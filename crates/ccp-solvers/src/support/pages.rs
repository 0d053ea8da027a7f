//! Hints to the memory system. Large arrays go on large pages, which spares the set-up its page
//! faults and the kernels their misses in the address cache.

// Both hints belong to the kernels; the set-up shares them.
#![allow(unsafe_code)]

use super::Lists;

/// Short lists that the second-level cache holds.
const CACHED_LISTS: usize = 1 << 14;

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
pub(crate) fn large_zeros<T: Clone + Default>(length: usize) -> Vec<T> {
    let mut vector = large_vec(length);
    vector.resize(length, T::default());
    vector
}

/// Asks for some lists, whose cache misses then overlap.
#[inline]
pub(crate) fn prefetch_lists(all: &Lists, lists: &[u32]) {
    if all.len() > CACHED_LISTS && lists.len() > 1 {
        let starts = all.starts();
        lists.iter().for_each(|&list| prefetch(&starts[list as usize]));
        lists.iter().for_each(|&list| prefetch(all.items.as_ptr().wrapping_add(starts[list as usize])));
    }
}

/// Asks for the cache line at this address, which need not be valid.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, and it never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: the same holds on Arm, where stable Rust has no intrinsic for it.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let _ = address;
}
