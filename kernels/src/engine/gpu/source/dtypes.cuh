// Loads, stores and casts of every dtype, by the rules of dtype/element.rs and dtype/format.rs.
//
// A template's dtype may be Any. The dtype that is passed at run time then counts.

// The bits of one element, with zeros above them.
struct Element { u64 low, high; };

// An exact value. For an integer, `re` is the nearest f64.
struct Number {
    double re, im;
    u64 integer;
    bool is_integer;
};

struct alignas(16) Quad { u32 words[4]; };

template <u32 SIZE> INLINE Element load(u64 address) {
    if constexpr (SIZE == 1) return {*(const u8*)address, 0};
    if constexpr (SIZE == 2) return {*(const u16*)address, 0};
    if constexpr (SIZE == 4) return {*(const u32*)address, 0};
    if constexpr (SIZE == 8) return {*(const u64*)address, 0};
    const Quad quad = *(const Quad*)address;
    return {quad.words[0] | u64(quad.words[1]) << 32, quad.words[2] | u64(quad.words[3]) << 32};
}

template <u32 SIZE> INLINE void store(u64 address, Element element) {
    const u64 low = element.low, high = element.high;
    if constexpr (SIZE == 1) *(u8*)address = low;
    if constexpr (SIZE == 2) *(u16*)address = low;
    if constexpr (SIZE == 4) *(u32*)address = low;
    if constexpr (SIZE == 8) *(u64*)address = low;
    if constexpr (SIZE == 16) *(Quad*)address = {{u32(low), u32(low >> 32), u32(high), u32(high >> 32)}};
}

template <DType T> INLINE Element load(u64 address, DType dtype) {
    if constexpr (T != Any) return load<Of<T>::SIZE>(address);
    switch (size_of(dtype)) {
        case 1: return load<1>(address);
        case 2: return load<2>(address);
        case 4: return load<4>(address);
        case 8: return load<8>(address);
        default: return load<16>(address);
    }
}

template <DType T> INLINE void store(u64 address, DType dtype, Element element) {
    if constexpr (T != Any) return store<Of<T>::SIZE>(address, element);
    switch (size_of(dtype)) {
        case 1: return store<1>(address, element);
        case 2: return store<2>(address, element);
        case 4: return store<4>(address, element);
        case 8: return store<8>(address, element);
        default: return store<16>(address, element);
    }
}

// A float of at most 16 bits.
template <DType T> INLINE double decode_small(u32 bits) {
    using F = Of<T>;
    constexpr u32 SIGN = 1u << (8 * F::SIZE - 1);
    const u32 rest = bits & (SIGN - 1);
    double value = from_bits((u64(rest) << (53 - F::PRECISION)) + to_bits(two_to(F::MIN_EXPONENT - 1)));
    if (rest < 1u << (F::PRECISION - 1)) value = rest * two_to(F::MIN_EXPONENT + 1 - F::PRECISION);
    if (rest > F::MAX_BITS) value = F::SPECIALS == Ieee && rest == F::MAX_BITS + 1 ? infinity() : not_a_number();
    if (F::SPECIALS == FiniteUnsignedZero && bits == SIGN) value = not_a_number();
    return bits & SIGN ? -value : value;
}

template <DType T> INLINE u32 encode_small(double value, bool saturates) {
    using F = Of<T>;
    constexpr u32 SIGN = 1u << (8 * F::SIZE - 1), DROPPED = 53 - F::PRECISION;
    const u32 sign = to_bits(value) >> 63 ? SIGN : 0;
    const double size = from_bits(to_bits(value) & ~0ull >> 1), shifter = two_to(F::MIN_EXPONENT + DROPPED);
    const u64 biased = to_bits(size) - to_bits(two_to(F::MIN_EXPONENT - 1));
    const u64 rest = size < two_to(F::MIN_EXPONENT)
                         ? to_bits(size + shifter) - to_bits(shifter)
                         : (biased + (1ull << (DROPPED - 1)) - 1 + (biased >> DROPPED & 1)) >> DROPPED;
    if (F::SPECIALS == FiniteUnsignedZero) return rest == 0 ? 0 : rest <= F::MAX_BITS ? sign | rest : SIGN;
    if (rest <= F::MAX_BITS) return sign | rest;
    if (value != value) return sign | (SIGN - 1);
    return sign | (F::SPECIALS == Finite && saturates ? F::MAX_BITS : F::MAX_BITS + 1);
}

// A real number is in `re` alone.
template <class F> struct Parts { F re, im; };

// A part of a dtype that has kernels, as what they compute in.
template <DType PART> INLINE auto unpack_part(u64 bits) {
    if constexpr (PART == F64) return from_bits(bits);
    else if constexpr (PART == F32) return from_bits(u32(bits));
    else if constexpr (PART == BF16) return from_bits(u32(bits) << 16);
#ifdef HAS_F16_CONVERSIONS
    else return f16_to_float(bits);
#else
    else return computed(float(decode_small<F16>(u16(bits))));
#endif
}

template <DType PART, class F> INLINE u64 pack_part(F value) {
    if constexpr (PART == F64 || PART == F32) return to_bits(value);
#ifdef HAS_F16_CONVERSIONS
    else if constexpr (PART == F16) return float_to_f16(value);
#endif
#ifdef HAS_BF16_CONVERSION
    else if constexpr (PART == BF16) return float_to_bf16(value);
#endif
    else return encode_small<PART>(value, true);
}

template <DType T> constexpr bool IS_COMPLEX = Of<T>::CATEGORY == Complex;
template <DType T> constexpr bool HAS_KERNELS = Of<T>::CATEGORY >= Float && Of<T>::SIZE > 1;

template <DType T> INLINE Element join(u64 re, u64 im) {
    if constexpr (T == C128) return {re, im};
    else if constexpr (IS_COMPLEX<T>) return {re | im << 4 * Of<T>::SIZE, 0};
    else return {re, 0};
}

template <DType T> INLINE auto unpack(Element element) {
    Parts<decltype(unpack_part<Of<T>::PART>(0))> parts = {unpack_part<Of<T>::PART>(element.low), 0};
    if constexpr (T == C128) parts.im = from_bits(element.high);
    else if constexpr (IS_COMPLEX<T>) parts.im = unpack_part<Of<T>::PART>(element.low >> 4 * Of<T>::SIZE);
    return parts;
}

template <DType T, class F> INLINE Element pack(Parts<F> parts) {
    return join<T>(pack_part<Of<T>::PART>(parts.re), IS_COMPLEX<T> ? pack_part<Of<T>::PART>(parts.im) : 0);
}

// The real part as an f64 that rounds to a narrower float as the exact value would.
INLINE double rounded_to_odd(Number number) {
    if (!number.is_integer) return number.re;
    const u64 size = number.re < 0 ? -number.integer : number.integer;
    const double odd = size >> 53 ? (size | ((size & 0x7ff) + 0x7ff)) & ~0x7ffull : size;
    return number.re < 0 ? -odd : odd;
}

// Truncates and saturates. NaN gives 0.
template <DType T> INLINE u64 to_integer(double value) {
    constexpr int BITS = 8 * Of<T>::SIZE - Of<T>::IS_SIGNED;
    constexpr u64 MAX = ~0ull >> (64 - BITS);
    if (value >= two_to(BITS)) return MAX;
    if (Of<T>::IS_SIGNED && value < 0) return value <= -two_to(BITS) ? ~MAX : u64(i64(value));
    return value > 0 ? u64(value) : 0;
}

static OUTLINE Number decode_any(Element element, DType dtype);
static OUTLINE Element encode_any(Number number, DType dtype, bool saturates);

template <DType T> INLINE Number decode(Element element, DType dtype = T) {
    if constexpr (T == Any) {
        return decode_any(element, dtype);
    } else if constexpr (HAS_KERNELS<T>) {
        const auto parts = unpack<T>(element);
        return {parts.re, parts.im, 0, false};
    } else if constexpr (Of<T>::CATEGORY == Float) {
        return {decode_small<T>(element.low), 0, 0, false};
    } else if constexpr (Of<T>::IS_SIGNED) {
        const i64 value = i64(element.low << (64 - 8 * Of<T>::SIZE)) >> (64 - 8 * Of<T>::SIZE);
        return {double(value), 0, u64(value), true};
    } else {
        return {double(element.low), 0, element.low, true};
    }
}

template <DType PART> INLINE u64 encode_part(double value, bool saturates) {
    if constexpr (PART == F64) return to_bits(value);
    else if constexpr (PART == F32) return to_bits(float(value));
    else return encode_small<PART>(value, saturates);
}

// `saturates` says what an overflow gives in f8e4m3fn.
template <DType T> INLINE Element encode(Number number, bool saturates, DType dtype = T) {
    if constexpr (T == Any) {
        return encode_any(number, dtype, saturates);
    } else if constexpr (T == Bool) {
        return {number.re != 0 || number.im != 0, 0};
    } else if constexpr (Of<T>::CATEGORY == Integer) {
        return {(number.is_integer ? number.integer : to_integer<T>(number.re)) & ~0ull >> (64 - 8 * Of<T>::SIZE), 0};
    } else {
        constexpr DType PART = Of<T>::PART;
        const u64 re = encode_part<PART>(PART == F64 ? number.re : rounded_to_odd(number), saturates);
        return join<T>(re, IS_COMPLEX<T> ? encode_part<PART>(number.im, saturates) : 0);
    }
}

static OUTLINE Number decode_any(Element element, DType dtype) {
#define CASE(T) case T: return decode<T>(element);
    switch (dtype) { EACH_DTYPE(CASE) default: return {}; }
#undef CASE
}

static OUTLINE Element encode_any(Number number, DType dtype, bool saturates) {
#define CASE(T) case T: return encode<T>(number, saturates);
    switch (dtype) { EACH_DTYPE(CASE) default: return {}; }
#undef CASE
}

template <DType FROM, DType TO> INLINE Element convert(Element element, DType from, DType to, bool saturates) {
    if ((FROM == Any ? from : FROM) == (TO == Any ? to : TO)) return element;
    if constexpr (HAS_KERNELS<FROM> && HAS_KERNELS<TO> && Of<FROM>::PART != F64 && Of<TO>::PART != F64) {
        return pack<TO>(unpack<FROM>(element));
    } else {
        return encode<TO>(decode<FROM>(element, from), saturates, to);
    }
}
