//! The vector instructions that the processor has.

use std::sync::LazyLock;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Level {
    Portable,
    #[cfg(target_arch = "aarch64")]
    Neon,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

/// An instruction set that this processor was found to have.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Isa(Level);

impl Isa {
    /// Slowest first, each with its name.
    pub(crate) fn available() -> Vec<(&'static str, Self)> {
        #[cfg_attr(not(any(target_arch = "x86_64", target_arch = "aarch64")), allow(unused_mut))]
        let mut found = vec![("portable", Self(Level::Portable))];
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            found.push(("avx2", Self(Level::Avx2)));
            if is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512vl") {
                found.push(("avx512", Self(Level::Avx512)));
            }
        }
        #[cfg(target_arch = "aarch64")]
        if std::arch::is_aarch64_feature_detected!("neon") {
            found.push(("neon", Self(Level::Neon)));
        }
        found
    }

    /// The one that the environment variable `CCP_SIMD` names, or else the fastest.
    pub(crate) fn best() -> Self {
        static BEST: LazyLock<Isa> = LazyLock::new(|| {
            let (found, wanted) = (Isa::available(), std::env::var("CCP_SIMD").unwrap_or_default());
            let chosen = found.iter().find(|(name, _)| name.eq_ignore_ascii_case(&wanted)).or(found.last());
            chosen.map_or(Isa(Level::Portable), |(_, isa)| *isa)
        });
        *BEST
    }

    pub(crate) fn level(self) -> Level {
        self.0
    }
}
