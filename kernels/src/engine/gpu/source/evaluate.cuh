// One element of an elementwise call, by the routes of engine/cpu/evaluate.rs.
//
// `native`, `widest` and `split` are printed from the kernels that the processor runs. Unless COMPLETE, such a function
// leaves out its rare paths, and sets `is_rare` if it needed one. That keeps the unrolled loops small.

struct DTypes {
    DType operands[MAX_OPERANDS], output;
    // A bit for each operand whose dtype the result's holds.
    u32 held;
    u32 saturates;
};

// With no address, the value is given here.
struct Source {
    u64 address;
    Element value;
};

struct Call {
    u64 count, output;
    Source sources[MAX_OPERANDS];
    DTypes dtypes;
};

struct Operands { Element at[ARITY]; };

template <DType T> INLINE Element fetch(const Source& source, u64 offset, DType dtype) {
    return source.address ? load<T>(source.address + offset, dtype) : source.value;
}

#if defined(IS_CAST)

template <bool COMPLETE> INLINE Element evaluate(Operands x, DTypes dtypes, bool&) {
#define CONVERT(INDEX, T, IS_STREAMED) convert<T, OUTPUT>(x.at[0], dtypes.operands[0], dtypes.output, dtypes.saturates)
    return EACH_OPERAND(CONVERT);
}

#elif defined(IS_NATIVE)

template <bool COMPLETE> INLINE Element evaluate(Operands x, DTypes, bool& is_rare) {
#define UNPACK(INDEX, T, IS_STREAMED) unpack<T>(x.at[INDEX]),
    const decltype(unpack<RESULT>({})) values[] = {EACH_OPERAND(UNPACK)};
    return pack<RESULT>(native<COMPLETE>(values, is_rare));
}

#else

constexpr DType WIDEST = IS_COMPLEX<RESULT> ? C128 : F64;

// Whether the result's dtype holds the nearest f64.
INLINE bool fits(Number number) {
    const Number restored = decode<RESULT>(encode<RESULT>({number.re, number.im, 0, false}, true));
    return restored.re == number.re && restored.im == number.im;
}

// What the nearest f64 leaves out of an integer. The difference is small, so it may wrap.
INLINE double remainder_of(Number number) {
    if (!number.is_integer) return 0;
    const u64 nearest = number.re < 0 ? u64(i64(number.re)) : number.re < two_to(64) ? u64(number.re) : 0;
    return i64(number.integer - nearest);
}

template <bool COMPLETE> INLINE Element result_of(const Number (&x)[ARITY], DTypes dtypes, bool& is_rare) {
#ifdef HAS_NATIVE
    bool all_fit = true;
    decltype(unpack<RESULT>({})) narrow[ARITY];
#pragma unroll
    for (int index = 0; index < ARITY; index++) {
        all_fit &= HELD >> index & 1 || fits(x[index]);
        narrow[index] = unpack<RESULT>(encode<RESULT>(x[index], true));
    }
    if (all_fit || !COMPLETE) return is_rare |= !all_fit, pack<RESULT>(native<COMPLETE>(narrow, is_rare));
#endif
    Parts<double> in_f64[ARITY];
#ifdef HAS_SPLIT
    bool is_rounded = false;
#pragma unroll
    for (int index = 0; index < ARITY; index++) {
        in_f64[index] = {x[index].re, remainder_of(x[index])};
        is_rounded |= in_f64[index].im != 0;
    }
    if (is_rounded && COMPLETE) return pack<F64>(split<true>(in_f64, is_rare));
    is_rare |= is_rounded;
#endif
#pragma unroll
    for (int index = 0; index < ARITY; index++) in_f64[index] = {x[index].re, x[index].im};
    return convert<WIDEST, RESULT>(pack<WIDEST>(widest<COMPLETE>(in_f64, is_rare)), WIDEST, RESULT, dtypes.saturates);
}

template <bool COMPLETE> INLINE Element evaluate(Operands x, DTypes dtypes, bool& is_rare) {
#define DECODE(INDEX, T, IS_STREAMED) decode<T>(x.at[INDEX], dtypes.operands[INDEX]),
    const Number numbers[] = {EACH_OPERAND(DECODE)};
    const Element result = result_of<COMPLETE>(numbers, dtypes, is_rare);
    return convert<RESULT, OUTPUT>(result, RESULT, dtypes.output, dtypes.saturates);
}

#endif

static OUTLINE Element completely(Operands x, DTypes dtypes) {
    bool is_rare = false;
    return evaluate<true>(x, dtypes, is_rare);
}

INLINE Element quickly(Operands x, DTypes dtypes) {
    bool is_rare = false;
    const Element result = evaluate<false>(x, dtypes, is_rare);
    return is_rare ? completely(x, dtypes) : result;
}
