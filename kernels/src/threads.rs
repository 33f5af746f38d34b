//! Locks that outlive a panic elsewhere, and a parallel loop.

use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Shares the items among the threads of rayon's current pool. Each should be worth a thread's while.
///
/// Every use of rayon's own iterators compiles its machinery anew, which takes about half a second.
pub fn for_each<T: Send>(items: impl Iterator<Item = T>, work: impl Fn(T) + Sync) {
    let slots: Vec<Mutex<Option<T>>> = items.map(|item| Mutex::new(Some(item))).collect();
    for_each_index(slots.len(), &|index| {
        let item = lock(&slots[index]).take();
        item.into_iter().for_each(&work);
    });
}

fn for_each_index(count: usize, work: &(dyn Fn(usize) + Sync)) {
    (0..count).into_par_iter().for_each(work);
}
