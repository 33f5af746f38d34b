//! Copies that bypass the caches.

/// `copy_from_slice` for a target that will not fit in any cache. Its lines are written without being read first.
pub fn stream(source: &[u8], target: &mut [u8]) {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{__m128i, _mm_sfence, _mm_stream_si128};

        let (head, vectors, tail) = bytemuck::pod_align_to_mut::<u8, __m128i>(target);
        let (for_head, rest) = source.split_at(head.len());
        let (for_vectors, for_tail) = rest.split_at(size_of_val(vectors));
        head.copy_from_slice(for_head);
        tail.copy_from_slice(for_tail);
        // SAFETY: every x86-64 has SSE2. Each store goes through a reference, so it is aligned, and the fence
        // follows before anything else can touch the memory.
        unsafe {
            for (vector, &bytes) in vectors.iter_mut().zip(for_vectors.as_chunks::<16>().0) {
                _mm_stream_si128(vector, bytemuck::cast(bytes));
            }
            _mm_sfence();
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    target.copy_from_slice(source);
}
