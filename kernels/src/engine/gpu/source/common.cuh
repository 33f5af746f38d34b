// Names and small functions that every kernel uses.

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using i64 = long long;

#define INLINE __device__ __forceinline__
#define OUTLINE __device__ __noinline__
// The parameter stays in constant memory even where it is indexed at run time.
#define KERNEL(BOUNDS) extern "C" __global__ void BOUNDS kernel(const __grid_constant__ Arguments arguments)

INLINE u32 to_bits(float value) { return __float_as_uint(value); }
INLINE u64 to_bits(double value) { return __double_as_longlong(value); }
INLINE float from_bits(u32 bits) { return __uint_as_float(bits); }
INLINE double from_bits(u64 bits) { return __longlong_as_double(bits); }
INLINE float mul_add(float a, float b, float c) { return fmaf(a, b, c); }
INLINE double mul_add(double a, double b, double c) { return fma(a, b, c); }
INLINE float magnitude(float value) { return fabsf(value); }
INLINE double magnitude(double value) { return fabs(value); }

INLINE double infinity() { return from_bits(0x7ffull << 52); }
INLINE double not_a_number() { return from_bits(0xfffull << 51); }
template <class F> INLINE bool is_finite(F value) { return magnitude(value) < F(infinity()); }
// 2^exponent, or zero for -1023.
INLINE double two_to(int exponent) { return from_bits(u64(1023 + exponent) << 52); }
template <class T> INLINE T least(T a, T b) { return b < a ? b : a; }
template <class T> INLINE T clamped(T value, T low, T high) { return value < low ? low : value > high ? high : value; }

INLINE u64 thread_index() { return u64(blockIdx.x) * blockDim.x + threadIdx.x; }

// The number hi + lo, as in math/double_word.rs.
template <class F> struct DoubleWord { F hi, lo; };

template <class F> INLINE DoubleWord<F> exact_sum(F a, F b) {
    const F hi = a + b, from_b = hi - a;
    return {hi, (a - (hi - from_b)) + (b - from_b)};
}
