//! Short ways to write tensors on the device under test, and strategies for shapes and views.

use std::env;
use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use ulplab_kernels::{C128, DType, Device, Element, MakeTensor, Operand, Result, Scalar, Tensor};

pub const DEVICE_VARIABLE: &str = "ULPLAB_TEST_DEVICE";
pub const INF: f64 = f64::INFINITY;
pub const NAN: f64 = f64::NAN;

/// The same cases in every run.
pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Where the suite's tensors are: `$ULPLAB_TEST_DEVICE`, or the CPU.
pub fn device() -> Device {
    static DEVICE: LazyLock<Device> =
        LazyLock::new(|| env::var(DEVICE_VARIABLE).map_or(Device::Cpu, |name| name.parse().unwrap()));
    *DEVICE
}

pub fn make_tensor(shape: &[usize], dtype: DType) -> MakeTensor {
    ulplab_kernels::make_tensor(shape, dtype).device(device())
}

pub fn from_slice<T: Element>(values: &[T], shape: &[usize]) -> Result<Tensor> {
    Tensor::from_slice(values, shape)?.to(device())
}

pub fn from_bytes(bytes: &[u8], shape: &[usize], dtype: DType) -> Result<Tensor> {
    Tensor::from_bytes(bytes, shape, dtype)?.to(device())
}

pub fn zeros(shape: &[usize], dtype: DType) -> Result<Tensor> {
    Tensor::zeros_on(shape, dtype, device())
}

pub fn full(shape: &[usize], value: impl Into<Scalar>, dtype: DType) -> Result<Tensor> {
    Tensor::full_on(shape, value, dtype, device())
}

pub fn tensor(values: &[f64], shape: &[usize], dtype: DType) -> Tensor {
    from_slice(values, shape).unwrap().to_dtype(dtype).unwrap()
}

pub fn vector(values: &[f64], dtype: DType) -> Tensor {
    tensor(values, &[values.len()], dtype)
}

pub fn leaf(values: &[f64], dtype: DType) -> Tensor {
    vector(values, dtype).with_requires_grad().unwrap()
}

pub fn complex(parts: &[(f64, f64)], dtype: DType) -> Tensor {
    let values: Vec<C128> = parts.iter().map(|&(re, im)| C128::new(re, im)).collect();
    from_slice(&values, &[values.len()]).unwrap().to_dtype(dtype).unwrap()
}

/// 0, 1, 2… in row-major order.
pub fn counting(shape: &[usize]) -> Tensor {
    from_slice(&(0..shape.iter().product::<usize>() as i64).collect::<Vec<_>>(), shape).unwrap()
}

pub fn reals(tensor: &Tensor) -> Vec<f64> {
    tensor.to_scalars().unwrap().into_iter().map(f64::from_scalar).collect()
}

pub fn operands(tensors: &[Tensor]) -> Vec<Operand<'_>> {
    tensors.iter().map(Operand::from).collect()
}

/// Random bit patterns, so that special values and every rare path occur.
pub fn any_bits(shape: &[usize], dtype: DType, seed: u64) -> Tensor {
    let length = shape.iter().product::<usize>() * dtype.size();
    let bytes = make_tensor(&[length], DType::U8).high(256).seed(seed).build().unwrap();
    from_bytes(&bytes.to_bytes().unwrap(), shape, dtype).unwrap()
}

/// Equal in dtype, shape and every bit, except those of a NaN.
#[track_caller]
pub fn assert_identical(actual: &Tensor, expected: &Tensor, case: impl std::fmt::Debug) {
    compare_bits(actual, expected, &case);
}

#[track_caller]
fn compare_bits(actual: &Tensor, expected: &Tensor, case: &dyn std::fmt::Debug) {
    assert_eq!((actual.dtype(), actual.shape()), (expected.dtype(), expected.shape()), "{case:?}");
    if actual.to_bytes().unwrap() == expected.to_bytes().unwrap() {
        return;
    }
    let same = |a: f64, b: f64| a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan();
    for (index, (a, b)) in actual.to_scalars().unwrap().into_iter().zip(expected.to_scalars().unwrap()).enumerate() {
        let is_identical = match (a, b) {
            (Scalar::Float(a), Scalar::Float(b)) => same(a, b),
            (Scalar::Complex(a), Scalar::Complex(b)) => same(a.re, b.re) && same(a.im, b.im),
            _ => a == b,
        };
        assert!(is_identical, "{case:?}: element {index} is {a}, not {b}");
    }
}

/// The index of each element of a shape, in row-major order.
pub fn indices(shape: &[usize]) -> Vec<Vec<usize>> {
    shape.iter().fold(vec![Vec::new()], |heads, &size| {
        heads.iter().flat_map(|head| (0..size).map(move |index| [&head[..], &[index]].concat())).collect()
    })
}

/// The row-major place of an index. Dimensions are matched from the right, and wrap around, as copies do.
pub fn place(index: &[usize], shape: &[usize]) -> usize {
    index[index.len() - shape.len()..].iter().zip(shape).fold(0, |place, (index, size)| place * size + index % size)
}

pub fn shapes() -> impl Strategy<Value = Vec<usize>> {
    prop::collection::vec(prop_oneof![1 => Just(0), 3 => Just(1), 12 => 2..6_usize], 0..5)
}

pub fn dtypes() -> impl Strategy<Value = DType> {
    prop::sample::select(DType::ALL)
}

/// A view of `shape` into a larger tensor that `fill` makes: permuted, offset and stepped as `seed` says.
/// Returns that tensor too.
pub fn scrambled(shape: &[usize], seed: u64, fill: impl Fn(&[usize]) -> Tensor) -> (Tensor, Tensor) {
    let draw = |salt: usize, choices: usize| (seed.rotate_right(5 * salt as u32) % choices as u64) as usize;
    let mut order: Vec<usize> = (0..shape.len()).collect();
    (1..shape.len()).for_each(|dim| order.swap(dim, draw(dim + 8, dim + 1)));
    let cut = |dim: usize| (draw(2 * dim, 2), 1 + draw(2 * dim + 1, 3));
    let whole = fill(&order.iter().map(|&dim| cut(dim).0 + shape[dim] * cut(dim).1).collect::<Vec<_>>());
    let inverse: Vec<isize> =
        (0..shape.len()).map(|dim| order.iter().position(|&d| d == dim).unwrap() as isize).collect();
    let slice = |view: Tensor, dim: usize| view.slice(dim as isize, cut(dim).0.., cut(dim).1).unwrap();
    ((0..shape.len()).fold(whole.permute(&inverse).unwrap(), slice), whole)
}
