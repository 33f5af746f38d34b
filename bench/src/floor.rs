//! Memory at known addresses, and the fastest copy of it.
//!
//! A processor tells whether a load must wait for a store by the lowest 12 bits of their addresses. So a loop is up to
//! twice as slow if its output lies a little after its input within a page, and on Zen 3 `memcpy` is ten times as slow.

use std::hint::black_box;
use std::time::Instant;

use memmap2::MmapMut;
use rayon::prelude::*;

use crate::error::{Error, Result};

/// A smaller copy takes less time than waking a thread.
const LEAST_SHARE: usize = 1 << 20;
/// Each way of copying is tried so many times, on at least so many bytes.
const TRIALS: usize = 3;
const TRIED_BYTES: usize = 1 << 18;

/// Memory that starts on a page and asks for huge ones, like that of a tensor.
pub fn pages(bytes: &[u8]) -> Result<MmapMut> {
    let mut pages = MmapMut::map_anon(bytes.len()).map_err(Error::cannot("allocate memory"))?;
    #[cfg(target_os = "linux")]
    // A refusal does no harm.
    let _ = pages.advise(memmap2::Advice::HugePage);
    pages.copy_from_slice(bytes);
    Ok(pages)
}

type Method = fn(&mut [u8], &[u8]);

fn by_vectors(target: &mut [u8], source: &[u8]) {
    // It keeps the compiler from calling `memcpy`.
    let zero = black_box(0);
    pulp::Arch::new().dispatch(|| target.iter_mut().zip(source).for_each(|(to, from)| *to = from ^ zero));
}

/// Copies these bytes with `memcpy` or with a loop of vectors, whichever a trial finds faster at this size.
pub fn copier(bytes: &[u8], threads: usize) -> Result<impl FnMut() + use<>> {
    let (source, mut target) = (pages(bytes)?, pages(bytes)?);
    let share = bytes.len().div_ceil(threads).max(LEAST_SHARE);
    let mut copy = move |method: Method| {
        let (source, target) = (black_box(&source[..]), black_box(&mut target[..]));
        if share >= source.len() {
            method(target, source);
        } else {
            target.par_chunks_mut(share).zip(source.par_chunks(share)).for_each(|(to, from)| method(to, from));
        }
    };
    let methods: [Method; 2] = [<[u8]>::copy_from_slice, by_vectors];
    let time = |&method: &Method| {
        let start = Instant::now();
        (0..TRIED_BYTES.div_ceil(bytes.len().max(1))).for_each(|_| copy(method));
        start.elapsed()
    };
    let fastest = methods.repeat(TRIALS).into_iter().min_by_key(time).unwrap_or(methods[0]);
    Ok(move || copy(fastest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_loop_copies_every_byte_between_whole_pages() {
        let bytes: Vec<u8> = (0..5001).map(|index| (index % 251) as u8).collect();
        let (source, mut target) = (pages(&bytes).unwrap(), pages(&[0; 5001]).unwrap());
        by_vectors(&mut target, &source);
        assert!(target[..] == bytes && [&source, &target].iter().all(|pages| pages.as_ptr().addr() % 4096 == 0));
    }
}
