//! What a sweep needs of the processor and the allocator, to take a few nanoseconds an input.

/// Runs an `#[inline(always)]` closure with the widest vectors that the processor has.
///
/// The bound makes it `FnOnce` alone. Any other closure is called through a shim, which is not inlined.
#[inline(always)]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(work)
}

/// glibc would give each batch's buffers back to the system, and fault them in again for the next. Once it has freed a
/// large block, it keeps twice as much: see M_MMAP_THRESHOLD in mallopt(3).
pub fn keep_freed_memory() {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(4 << 20)));
}
