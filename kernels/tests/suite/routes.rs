//! The engine's shortcuts give the bits of its general route.

use ulplab_kernels::{Context, DType, Isa, Operand, Overflow, Tensor, ops};

use crate::support::*;

fn contexts() -> impl Iterator<Item = Context> {
    Isa::ALL.iter().filter_map(|&isa| Context::default().with_isa(isa).ok())
}

/// A view's elements by its strides, with no help from the engine.
fn packed(view: &Tensor, whole: &Tensor, offset: usize) -> Tensor {
    let (bytes, size) = (whole.to_bytes().unwrap(), view.dtype().size());
    let element = |index: &Vec<usize>| {
        let place: usize = index.iter().zip(view.strides()).map(|(index, stride)| index * stride).sum();
        &bytes[(offset + place) * size..][..size]
    };
    from_bytes(&indices(view.shape()).iter().map(element).collect::<Vec<_>>().concat(), view.shape(), view.dtype())
        .unwrap()
}

#[test]
fn transposed_operands_are_read_right_in_whole_and_in_partial_tiles() {
    for dtype in [DType::U8, DType::BF16, DType::F32, DType::I64, DType::C128] {
        for shape in [[1, 64, 64], [3, 70, 131], [2, 300, 65], [1, 1100, 67], [2, 9, 500]] {
            let whole = any_bits(&shape, dtype, 1);
            let view = whole.slice(2, 1.., 1).unwrap().transpose(1, 2).unwrap();
            let expected = packed(&view, &whole, 1);
            assert_eq!(view.to_bytes(), expected.to_bytes(), "{dtype} {shape:?}");
            let reciprocals = expected.reciprocal().unwrap();
            for context in contexts() {
                let mut out = zeros(view.shape(), reciprocals.dtype()).unwrap();
                context.apply_out(&ops::RECIPROCAL, &[(&view).into()], &mut out).unwrap();
                assert_identical(&out, &reciprocals, (dtype, shape, context.isa()));
            }
        }
    }
}

#[test]
fn transposed_operands_of_two_dtypes_are_shared_among_threads() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    for (dtypes, shape) in [([DType::F16, DType::F64], [1500, 200]), ([DType::F32, DType::I8], [150, 2000])] {
        let wholes = dtypes.map(|dtype| make_tensor(&shape, dtype).low(1).build().unwrap());
        let [x, y] = wholes.each_ref().map(|whole| whole.transpose(0, 1).unwrap());
        let expected = packed(&x, &wholes[0], 0).xlogy(&packed(&y, &wholes[1], 0)).unwrap();
        let mut out = zeros(x.shape(), expected.dtype()).unwrap();
        pool.install(|| Context::default().apply_out(&ops::XLOGY, &[(&x).into(), (&y).into()], &mut out)).unwrap();
        assert_identical(&out, &expected, dtypes);
    }
}

#[test]
fn a_broadcast_operand_is_right_in_every_block() {
    for columns in [1, 64, 100, 2048, 4096] {
        let (x, y) =
            (any_bits(&[3, 8192 / columns, columns], DType::F32, 1), any_bits(&[3, 1, columns], DType::F32, 2));
        for y in [y.slice(0, ..1, 1).unwrap(), y] {
            let copies = packed(&y.expand(x.shape()).unwrap(), &y, 0);
            assert_identical(&x.xlogy(&y).unwrap(), &x.xlogy(&copies).unwrap(), columns);
        }
    }
}

#[test]
fn the_table_for_fp8_holds_what_short_calls_give() {
    let bytes: Vec<u8> = (0..1000_u32).map(|index| (index * 37) as u8).collect();
    for &dtype in DType::ALL.iter().filter(|dtype| dtype.is_floating() && dtype.size() == 1) {
        let x = from_bytes(&bytes, &[bytes.len()], dtype).unwrap();
        for context in contexts().flat_map(|context| [context, context.with_overflow(Overflow::Nan)]) {
            for op in [&ops::EXP, &ops::RECIPROCAL] {
                let whole = context.apply(op, &[(&x).into()]).unwrap();
                for start in (0..bytes.len()).step_by(250) {
                    let cut = |tensor: &Tensor| tensor.slice(0, start..start + 250, 1).unwrap();
                    assert_identical(&cut(&whole), &context.apply(op, &[(&cut(&x)).into()]).unwrap(), (op, dtype));
                }
            }
        }
    }
}

#[test]
fn an_integer_is_used_exactly_whether_or_not_its_neighbours_are_small() {
    for (result, precision) in [(DType::BF16, 8), (DType::F16, 11), (DType::F32, 24)] {
        let y = make_tensor(&[64], result).low(1.1).high(2).build().unwrap();
        for integer in
            [-1, 0, 1, 3].into_iter().flat_map(|past| [(1_i64 << precision) + past, -(1 << precision) - past])
        {
            let x = full(&[64], integer, DType::I64).unwrap();
            let expected = x.xlogy(&y.to_dtype(DType::F64).unwrap()).unwrap().to_dtype(result).unwrap();
            for context in contexts() {
                for x in [Operand::from(&x), (&x.to_dtype(DType::I32).unwrap()).into(), integer.into()] {
                    assert_identical(
                        &context.apply(&ops::XLOGY, &[x, (&y).into()]).unwrap(),
                        &expected,
                        (result, integer),
                    );
                }
            }
        }
    }
}
