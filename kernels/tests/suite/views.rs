//! Views, their limits, and printing.

use proptest::prelude::*;
use ulplab_kernels::DType::{BF16, Bool, C64, F32, F64};
use ulplab_kernels::{Device, Error, MAX_RANK, MemoryFormat, Tensor};

use crate::support::*;

/// What a view of [`counting`] must hold, given its strides and its first element.
fn addressed(view: &Tensor, first: i64) -> Vec<i64> {
    let offset = |index: &Vec<usize>| index.iter().zip(view.strides()).map(|(i, stride)| i * stride).sum::<usize>();
    indices(view.shape()).iter().map(|index| first + offset(index) as i64).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, ..seeded() })]

    #[test]
    fn a_view_holds_what_its_strides_address(shape in shapes(), seed: u64) {
        let (view, whole) = scrambled(&shape, seed, counting);
        let values = view.to_vec::<i64>().unwrap();
        prop_assert!(view.shape() == shape && view.shares_storage_with(&whole));
        prop_assert_eq!(&values, &addressed(&view, values.first().copied().unwrap_or(0)));
        let copy = view.copy().unwrap();
        prop_assert!(!copy.shares_storage_with(&whole) && view.contiguous().unwrap().is_contiguous());
        prop_assert_eq!(copy.to_vec::<i64>().unwrap(), values);
    }

    #[test]
    fn reshape_keeps_the_row_major_order(shape in shapes(), seed: u64, is_contiguous: bool, cuts: [u8; 3]) {
        let view = if is_contiguous { counting(&shape) } else { scrambled(&shape, seed, counting).0 };
        let mut target = vec![view.numel()];
        for cut in cuts {
            let rest = target.pop().unwrap();
            let size = (1..=usize::from(cut % 8 + 1)).rfind(|size| rest % size == 0).unwrap();
            target.extend([size, rest / size]);
        }
        let reshaped = view.reshape(&target).unwrap();
        prop_assert_eq!(reshaped.to_vec::<i64>(), view.to_vec::<i64>());
        prop_assert!(reshaped.shape() == target && (reshaped.shares_storage_with(&view) || !view.is_contiguous()));
    }

    #[test]
    fn shapes_broadcast_as_in_numpy(a in shapes(), b in shapes()) {
        let size = |shape: &[usize], from_end: usize| shape.iter().rev().nth(from_end).copied().unwrap_or(1);
        let common = |from_end| match (size(&a, from_end), size(&b, from_end)) {
            (1, size) | (size, 1) => Some(size),
            (first, second) => (first == second).then_some(first),
        };
        let expected: Option<Vec<usize>> = (0..a.len().max(b.len())).rev().map(common).collect();
        prop_assert_eq!(&counting(&a).xlogy(&counting(&b)).ok().map(|result| result.shape().to_vec()), &expected);
        if let Some(shape) = expected {
            let places: Vec<i64> = indices(&shape).iter().map(|index| place(index, &a) as i64).collect();
            prop_assert_eq!(counting(&a).expand(&shape).unwrap().to_vec::<i64>().unwrap(), places);
        }
    }

    #[test]
    fn no_argument_panics(
        shape in prop::collection::vec(prop::sample::select(&[0, 1, 3, 1 << 31, 1 << 62, usize::MAX][..]), 0..4),
        sizes in prop::array::uniform3(prop::sample::select(&[0, 1, 2, 1 << 62, usize::MAX][..])),
        dims in prop::array::uniform2(prop::sample::select(&[isize::MIN, -4, -1, 0, 1, 3, isize::MAX][..])),
    ) {
        let Ok(x) = counting(&[]).expand(&shape) else { return Ok(()) };
        let views = [x.transpose(dims[0], dims[1]), x.permute(&dims), x.slice(dims[0], sizes[0]..=sizes[1], sizes[2])];
        for view in views.into_iter().chain([x.reshape(&sizes), x.expand(&sizes)]).flatten() {
            prop_assert!(view.to_string().len() < 10_000);
            if !(1 << 16..1 << 58).contains(&view.numel()) {
                assert!(format!("{view:#}").len() < 10_000);
                prop_assert_eq!(view.exp().is_ok(), view.numel() < 1 << 16);
            }
        }
    }
}

#[test]
fn slices_and_permutations_pick_the_right_elements() {
    let x = counting(&[2, 3, 4]);
    let picked = x.permute(&[2, 0, -2]).unwrap().slice(0, 1.., 2).unwrap().slice(-1, 2..99, 1).unwrap();
    assert_eq!((picked.shape(), picked.to_vec::<i64>().unwrap()), (&[2, 2, 1][..], vec![9, 21, 11, 23]));
    assert_eq!(x.transpose(0, 3).unwrap_err(), Error::Dimension { dim: 3, rank: 3 });
    assert_eq!(x.slice(0, .., 0).unwrap_err(), Error::ZeroStep);
    assert!(matches!(x.permute(&[0, 0, 1]), Err(Error::Permutation { .. })));
    assert!(matches!(x.reshape(&[5, 5]), Err(Error::Length { .. })));
    assert!(matches!(x.to_vec::<f32>(), Err(Error::DTypeMismatch { .. })));
}

#[test]
fn memory_formats_reorder_the_storage_and_not_the_values() {
    let x = counting(&[2, 3, 4, 5, 6]);
    let last = x.to_memory_format(MemoryFormat::ChannelsLast3d).unwrap();
    assert_eq!((last.strides(), last.to_vec::<i64>()), (&[360, 1, 90, 18, 3][..], x.to_vec()));
    assert!(last.has_memory_format(MemoryFormat::ChannelsLast3d) && !last.is_contiguous());
    assert!(matches!(x.to_memory_format(MemoryFormat::ChannelsLast), Err(Error::Rank { expected: 4, found: 5, .. })));
}

#[test]
fn sizes_past_the_limits_are_refused() {
    assert!(zeros(&[1; MAX_RANK], F32).unwrap().exp().is_ok());
    assert_eq!(zeros(&[1; MAX_RANK + 1], F32).unwrap_err(), Error::Limit { what: "the rank", found: 65, limit: 64 });
    assert_eq!(zeros(&[1 << 32, 1 << 32], Bool).unwrap_err(), Error::SizeOverflow);
    assert_eq!(zeros(&[1 << 61], F64).unwrap_err(), Error::SizeOverflow);
    assert!(matches!(zeros(&[1 << 58], F32), Err(Error::OutOfMemory { bytes, .. }) if bytes == 1 << 60));
}

#[test]
fn tensors_print_in_aligned_rows() {
    assert_eq!(
        counting(&[2, 2, 3]).to_string(),
        "[[[ 0,  1,  2],\n  [ 3,  4,  5]],\n\n [[ 6,  7,  8],\n  [ 9, 10, 11]]]"
    );
    assert_eq!(counting(&[2000]).to_string(), "[   0,    1,    2,  ..., 1997, 1998, 1999]");
    assert_eq!(format!("{:#}", counting(&[2000])).matches(',').count(), 1999);
    assert_eq!(vector(&[0.1, -INF], F32).to_string(), "[ 0.1, -inf]");
    assert_eq!(complex(&[(1.0, -0.0)], C64).to_string(), "[1.0-0.0i]");
    assert_eq!(
        format!("{:?}", leaf(&[0.1], BF16).to(Device::Cpu).unwrap()),
        "bf16 tensor of shape [1] that requires a gradient: [0.10009765625]"
    );
}
