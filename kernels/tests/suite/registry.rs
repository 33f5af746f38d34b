//! What must hold for every op of the registry, in every dtype.

use proptest::prelude::*;
use ulplab_kernels::ops::{self, Op};
use ulplab_kernels::testing::{assert_ulp, gradcheck, gradgradcheck};
use ulplab_kernels::{Category, Context, DType, Error, Isa, MemoryFormat, Mode, Operand, Tensor, Warning};

use crate::support::*;
use crate::tolerances::tolerances;

pub fn cases() -> impl Iterator<Item = (&'static Op, DType)> {
    ops::ALL
        .iter()
        .flat_map(|&op| DType::ALL.iter().filter(|&&dtype| op.supports(dtype)).map(move |&dtype| (op, dtype)))
}

fn typical(op: &Op, shape: &[usize], dtype: DType) -> Vec<Tensor> {
    let draw = |(seed, role): (u64, &ops::Role)| {
        make_tensor(shape, dtype).low(role.typical.start).high(role.typical.end).seed(seed).build().unwrap()
    };
    (0..).zip(op.operands()).map(draw).collect()
}

/// Typical values, with random bits in every third place, so that common and rare paths share vectors.
/// Every seventh is a signalling NaN, which must not disturb its neighbours.
pub fn mixed(op: &Op, count: usize, dtype: DType) -> Vec<Tensor> {
    let mix = |(seed, ordinary): (u64, Tensor)| {
        let (mut bytes, wild) = (ordinary.to_bytes().unwrap(), any_bits(&[count], dtype, seed).to_bytes().unwrap());
        let elements = bytes.chunks_mut(dtype.size()).zip(wild.chunks(dtype.size()));
        elements.step_by(3).for_each(|(element, wild)| element.copy_from_slice(wild));
        if dtype.is_floating() {
            let mut signalling = full(&[], INF, dtype).unwrap().to_bytes().unwrap();
            signalling[0] |= 1;
            let elements = bytes.chunks_mut(dtype.size()).skip(1 + seed as usize);
            elements.step_by(7).for_each(|element| element.copy_from_slice(&signalling));
        }
        from_bytes(&bytes, &[count], dtype).unwrap()
    };
    (0..).zip(typical(op, &[count], dtype)).map(mix).collect()
}

fn apply(op: &'static Op, tensors: &[Tensor]) -> Tensor {
    Context::default().apply(op, &operands(tensors)).unwrap()
}

#[test]
fn every_instruction_set_gives_the_same_bits() {
    for (op, dtype) in cases() {
        let inputs = mixed(op, 20_000, dtype);
        for &mode in Mode::ALL {
            let on = |isa| Context::default().with_mode(mode).with_isa(isa).unwrap().apply(op, &operands(&inputs));
            let scalar = on(Isa::Scalar).unwrap();
            for &isa in Isa::ALL.iter().filter(|isa| isa.is_available()) {
                assert_identical(&on(isa).unwrap(), &scalar, (op, dtype, mode, isa));
            }
        }
    }
}

#[test]
fn bits_depend_on_neither_position_nor_length() {
    for (op, dtype) in cases() {
        let inputs = mixed(op, 80, dtype);
        for context in Mode::ALL.iter().map(|&mode| Context::default().with_mode(mode)) {
            let whole = context.apply(op, &operands(&inputs)).unwrap();
            for length in 0..=35 {
                let cut = |tensor: &Tensor| tensor.slice(0, length..2 * length, 1).unwrap();
                let part = context.apply(op, &operands(&inputs.iter().map(cut).collect::<Vec<_>>())).unwrap();
                assert_identical(&part, &cut(&whole), (op, dtype, length));
            }
        }
    }
}

#[test]
fn bits_do_not_depend_on_the_threads() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(5).build().unwrap();
    let serial = Context::default().with_parallel(false);
    for (op, dtype) in cases().filter(|(_, dtype)| [DType::I16, DType::BF16, DType::C128].contains(dtype)) {
        let draw = |seed| scrambled(&[701, 433], seed * 0x9e37_79b9, |shape| any_bits(shape, dtype, seed)).0;
        let inputs: Vec<Tensor> = (1..=op.operands().len() as u64).map(draw).collect();
        let expected = serial.apply(op, &operands(&inputs)).unwrap();
        assert_identical(&pool.install(|| apply(op, &inputs)), &expected, (op, dtype));
        let mut out = make_tensor(&[433, 701], expected.dtype()).noncontiguous(true).build().unwrap();
        out = out.transpose(0, 1).unwrap();
        pool.install(|| Context::default().apply_out(op, &operands(&inputs), &mut out)).unwrap();
        assert_identical(&out, &expected, (op, dtype, "out"));
    }
}

#[test]
fn out_and_in_place_agree_with_the_function_and_raise_no_warning() {
    let context = Context::default();
    for (op, dtype) in cases() {
        for shape in [&[][..], &[0], &[2, 0, 3], &[1], &[3, 7], &[1100]] {
            let inputs = typical(op, shape, dtype);
            let (expected, case) = (apply(op, &inputs), (op, dtype, shape));
            assert_eq!(expected.dtype(), if dtype.is_floating() { dtype } else { DType::F32 }, "{case:?}");

            for out_shape in [shape, &[0]] {
                let mut out = zeros(out_shape, expected.dtype()).unwrap();
                assert_eq!(context.apply_out(op, &operands(&inputs), &mut out), Ok(None), "{case:?}");
                assert_identical(&out, &expected, case);
            }
            let mut receiver = inputs[0].copy().unwrap();
            let outcome = context.apply_in_place(op, &mut receiver, &operands(&inputs[1..]));
            if dtype.is_floating() {
                assert_eq!(outcome, Ok(()), "{case:?}");
                assert_identical(&receiver, &expected, case);
            } else {
                assert_eq!(outcome, Err(Error::OutputCast { result: DType::F32, output: dtype }), "{case:?}");
                assert_identical(&receiver, &inputs[0], case);
            }
        }
    }
}

#[test]
fn the_result_is_cast_to_out_unless_that_lowers_its_category() {
    for (op, dtype) in cases() {
        let inputs = mixed(op, 600, dtype);
        let result = apply(op, &inputs);
        for &output in DType::ALL {
            let before = any_bits(&[600], output, 9);
            let mut out = before.copy().unwrap();
            let outcome = Context::default().apply_out(op, &operands(&inputs), &mut out);
            if output.category() >= result.dtype().category() {
                assert_eq!(outcome, Ok(None));
                assert_identical(&out, &result.to_dtype(output).unwrap(), (op, dtype, output));
            } else {
                assert!(outcome.unwrap_err().to_string().contains("can't be cast to the desired output type"));
                assert_identical(&out, &before, (op, dtype, output));
            }
        }
    }
}

#[test]
fn an_out_of_the_wrong_shape_is_resized_with_a_warning() {
    for (op, dtype) in cases() {
        let inputs = typical(op, &[3], dtype);
        let expected = apply(op, &inputs);
        // The last shape would broadcast, but `out` takes no part in that.
        for from in [vec![], vec![2], vec![2, 3]] {
            let mut out = zeros(&from, expected.dtype()).unwrap();
            let warning = Context::default().apply_out(op, &operands(&inputs), &mut out).unwrap();
            assert_eq!(warning, Some(Warning::Resized { from, to: vec![3] }));
            assert_identical(&out, &expected, (op, dtype));
        }
    }
}

#[test]
fn unsupported_dtypes_and_wrong_counts_of_operands_are_refused() {
    let mut refused = 0;
    for &op in ops::ALL {
        for &dtype in DType::ALL.iter().filter(|&&dtype| !op.supports(dtype)) {
            let outcome = Context::default().apply(op, &operands(&typical(op, &[2], dtype)));
            assert_eq!(outcome.unwrap_err(), Error::UnsupportedDType { what: op.name(), dtype });
            refused += 1;
        }
        for found in [0, op.operands().len() + 1] {
            let outcome = Context::default().apply(op, &vec![Operand::from(1.0); found]);
            assert_eq!(outcome.unwrap_err(), Error::Arity { op: op.name(), expected: op.operands().len(), found });
        }
    }
    assert!(refused > 0 && !ops::XLOGY.supports(DType::C64));
}

#[test]
fn a_fresh_result_keeps_the_layout_of_its_input() {
    for (op, dtype) in cases() {
        let each = |shape: &[usize], change: &dyn Fn(&Tensor) -> Tensor| {
            apply(op, &typical(op, shape, dtype).iter().map(change).collect::<Vec<_>>())
        };
        let channels_last = each(&[2, 3, 4, 5], &|x| x.to_memory_format(MemoryFormat::ChannelsLast).unwrap());
        assert_eq!(channels_last.strides(), [60, 1, 15, 3]);
        assert_eq!(each(&[3, 4], &|x| x.transpose(0, 1).unwrap()).strides(), [1, 4]);
        assert_eq!(each(&[3, 4], &|x| x.slice(1, .., 2).unwrap()).strides(), [2, 1]);
        assert_eq!(each(&[4], &|x| x.expand(&[3, 4]).unwrap()).strides(), [4, 1]);
    }
}

#[test]
fn first_and_second_derivatives_match_differences() {
    for (op, dtype) in cases().filter(|(_, dtype)| matches!(dtype, DType::F64 | DType::C128)) {
        for shapes in [[&[2, 3][..]; 3], [&[2, 1], &[3], &[]], [&[], &[2, 1], &[1, 2]], [&[0], &[1], &[1]]] {
            let draw = |(seed, shape): (u64, &[usize])| {
                make_tensor(shape, dtype).low(0.5).high(2).noncontiguous(true).requires_grad(true).seed(seed).build()
            };
            let inputs: Vec<Tensor> = (0..).zip(shapes).take(op.operands().len()).flat_map(draw).collect();
            let function = |inputs: &[Tensor]| Context::default().apply(op, &operands(inputs));
            let in_place = |inputs: &[Tensor]| {
                let mut receiver = inputs[0].expand(function(inputs)?.shape())?.copy()?;
                Context::default().apply_in_place(op, &mut receiver, &operands(&inputs[1..])).map(|()| receiver)
            };
            assert_eq!((gradcheck(function, &inputs), gradgradcheck(function, &inputs)), (Ok(()), Ok(())), "{op:?}");
            assert_eq!((gradcheck(in_place, &inputs), gradgradcheck(in_place, &inputs)), (Ok(()), Ok(())), "{op:?}");
        }
    }
}

/// The lab audits these kernels, so its verdicts hold for `backward` only if that is what runs.
#[test]
fn the_backward_pass_gives_the_bits_of_the_audited_kernels() {
    for (op, dtype) in cases().filter(|(op, dtype)| !op.is_gradient() && dtype.category() == Category::Float) {
        let inputs = mixed(op, 3000, dtype);
        let leaves: Vec<Tensor> = inputs.iter().map(|input| input.with_requires_grad().unwrap()).collect();
        let incoming = any_bits(&[3000], dtype, 77);
        apply(op, &leaves).backward_with(&incoming).unwrap();
        let kernels: Vec<_> =
            ops::ALL.iter().filter(|k| k.name().starts_with(&format!("{}_backward", op.name()))).collect();
        assert_eq!(kernels.len(), leaves.len(), "{op:?} needs a gradient kernel for each operand");
        for (leaf, kernel) in leaves.iter().zip(kernels) {
            let expected = apply(kernel, &[std::slice::from_ref(&incoming), &inputs].concat());
            assert_identical(&leaf.grad().unwrap(), &expected, (kernel, dtype));
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, ..seeded() })]

    #[test]
    fn strided_and_broadcast_operands_equal_contiguous_ones(
        (op, dtype) in prop::sample::select(cases().collect::<Vec<_>>()),
        mut shape in shapes(),
        long in prop::option::weighted(0.1, 200..700_usize),
        seeds: [u64; 4],
    ) {
        shape.extend(long);
        let draw = |&seed: &u64| {
            let dims = shape.iter().enumerate().skip((seed >> 60) as usize / 7);
            let own: Vec<usize> = dims.map(|(dim, &size)| if (seed >> (40 + 2 * dim)) % 4 == 0 { 1 } else { size }).collect();
            scrambled(&own, seed, |shape| any_bits(shape, dtype, seed)).0
        };
        let views: Vec<Tensor> = seeds.iter().take(op.operands().len()).map(draw).collect();
        let result = apply(op, &views);
        let packed: Vec<Tensor> = views.iter().map(|view| view.expand(result.shape()).unwrap().contiguous().unwrap()).collect();
        assert_identical(&result, &apply(op, &packed), (op, dtype));

        // Into a strided `out`, whose neighbours in the storage must stay zero.
        let (mut out, whole) = scrambled(result.shape(), seeds[3], |shape| zeros(shape, result.dtype()).unwrap());
        prop_assert_eq!(Context::default().apply_out(op, &operands(&views), &mut out), Ok(None));
        assert_identical(&out, &result, (op, dtype, "out"));
        let written = |tensor: &Tensor| tensor.to_bytes().unwrap().iter().filter(|&&byte| byte != 0).count();
        prop_assert_eq!(written(&whole), written(&out));
    }
}

/// `tolerances.rs` is what `ulplab tolerances` makes of the baseline.
#[test]
fn narrow_results_match_those_in_f64_within_the_derived_tolerances() {
    for (op, dtype) in cases().filter(|(_, dtype)| matches!(dtype, DType::F16 | DType::BF16 | DType::F32)) {
        for (mode, subject) in [(Mode::Accurate, "ulplab"), (Mode::Fast, "ulplab fast")] {
            let Some(allowed) = tolerances(op.name(), dtype.name(), subject) else {
                assert!(mode == Mode::Fast && !op.has_fast_kernel(dtype), "{op:?} in {dtype} has no tolerance");
                continue;
            };
            let narrow = mixed(op, 3000, dtype);
            let wide: Vec<Tensor> = narrow.iter().map(|operand| operand.to_dtype(DType::F64).unwrap()).collect();
            let result = Context::default().with_mode(mode).apply(op, &operands(&narrow)).unwrap();
            assert_ulp(&result, &Context::default().apply(op, &operands(&wide)).unwrap(), allowed.ulp);
        }
    }
}
