//! The one store for what outlives a solve: set-up that depends on structure alone, and spare memory.

use std::any::Any;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Lists;

/// An entry goes once this many solves in a row have not used it.
const IDLE_SOLVES: u64 = 4;
/// A thread's own store keeps no spare memory of more bytes.
const KEPT_BY_THREAD: usize = 16 << 20;

thread_local! {
    /// Has the spare memory of solves that are given no workspace.
    static THREADS_OWN: Workspace = Workspace::default();
}

/// Lets a sequence of problems share the set-up that depends on structure alone: the reordering
/// and colouring of the contacts, and the ordering and analysis of factorizations.
///
/// Pass the same one in [`Options::workspace`](crate::Options) to each solve. It compares the
/// structure itself, island by island, so it is safe with any problem and never changes a result.
/// Clones share their contents.
#[derive(Debug, Clone, Default)]
pub struct Workspace(Arc<Mutex<Store>>);

#[derive(Debug, Default)]
struct Store {
    entries: HashMap<u64, Stored>,
    spares: Vec<Box<dyn Any + Send>>,
    solves: u64,
    reuses: usize,
}

#[derive(Debug)]
struct Stored {
    graph: Lists,
    tag: Vec<u8>,
    value: Arc<dyn Any + Send + Sync>,
    last_solve: u64,
}

impl Workspace {
    /// How many pieces of set-up were reused so far instead of being computed.
    #[doc(hidden)]
    pub fn reuses(&self) -> usize {
        self.lock().reuses
    }

    fn lock(&self) -> MutexGuard<'_, Store> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn begin_solve(&self) {
        let mut store = self.lock();
        store.solves += 1;
        let now = store.solves;
        store.entries.retain(|_, entry| now - entry.last_solve <= IDLE_SOLVES);
    }
}

/// What `make` returns, which must depend on the graph and the tag alone.
pub(crate) fn kept<T: Any + Send + Sync>(
    workspace: Option<&Workspace>,
    graph: &Lists,
    tag: impl FnOnce() -> Vec<u8>,
    make: impl FnOnce() -> T,
) -> Arc<T> {
    let Some(workspace) = workspace else { return Arc::new(make()) };
    let (tag, mut hasher) = (tag(), DefaultHasher::new());
    (std::any::TypeId::of::<T>(), &graph.items, &tag).hash(&mut hasher);
    {
        let store = &mut *workspace.lock();
        let entry =
            store.entries.get_mut(&hasher.finish()).filter(|entry| entry.graph == *graph && entry.tag == tag);
        if let Some(entry) = entry
            && let Ok(value) = entry.value.clone().downcast()
        {
            entry.last_solve = store.solves;
            store.reuses += 1;
            return value;
        }
    }
    let value = Arc::new(make());
    let mut store = workspace.lock();
    let entry = Stored { graph: graph.clone(), tag, value: value.clone(), last_solve: store.solves };
    store.entries.insert(hasher.finish(), entry);
    value
}

/// Memory that a later solve can use again, whatever it holds.
pub(crate) trait Spare: Any + Send + Default {
    fn bytes(&self) -> usize;
}

/// Spare memory, which goes back to its store when this is dropped.
pub(crate) struct Loan<T: Spare> {
    spare: Option<Box<T>>,
    lender: Option<Workspace>,
}

impl<T: Spare> Loan<T> {
    pub(crate) fn new(workspace: Option<&Workspace>) -> Self {
        let take = |workspace: &Workspace| {
            let spares = &mut workspace.lock().spares;
            let at = spares.iter().rposition(|spare| spare.is::<T>())?;
            spares.swap_remove(at).downcast().ok()
        };
        let spare = workspace.map_or_else(|| THREADS_OWN.try_with(take).ok().flatten(), take);
        Self { spare: Some(spare.unwrap_or_default()), lender: workspace.cloned() }
    }
}

impl<T: Spare> Deref for Loan<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.spare.as_ref().expect("only dropping takes it")
    }
}

impl<T: Spare> DerefMut for Loan<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.spare.get_or_insert_default()
    }
}

impl<T: Spare> Drop for Loan<T> {
    fn drop(&mut self) {
        match (self.spare.take(), &self.lender) {
            (Some(spare), Some(lender)) => lender.lock().spares.push(spare),
            // While a thread ends, it has nowhere to keep it.
            (Some(spare), None) if spare.bytes() <= KEPT_BY_THREAD => {
                _ = THREADS_OWN.try_with(|own| own.lock().spares.push(spare));
            }
            _ => {}
        }
    }
}
