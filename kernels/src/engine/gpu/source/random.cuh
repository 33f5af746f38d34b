// The values of make_tensor.rs. Every element takes a fixed number of words, so a thread can compute its own block of
// Bernstein's ChaCha stream, here with 8 rounds.

struct Arguments {
    u32 key[8];
    u64 target, count, stride;
    // Integers: the first, and how many there are, where 0 stands for 2^64.
    u64 first_integer, integers;
    // Floats: the range that is drawn from, and the values that a draw is kept between.
    double low, high, first, last;
    // What a zero becomes.
    Element for_zero;
    DType dtype;
    u32 is_integer, is_complex, excludes_zero;
};

INLINE u32 rotated(u32 word, u32 bits) { return word << bits | word >> (32 - bits); }

INLINE void quarter_round(u32& a, u32& b, u32& c, u32& d) {
    a += b, d = rotated(d ^ a, 16);
    c += d, b = rotated(b ^ c, 12);
    a += b, d = rotated(d ^ a, 8);
    c += d, b = rotated(b ^ c, 7);
}

INLINE void chacha_block(const u32 (&key)[8], u64 counter, u64 (&draws)[8]) {
    const u32 start[16] = {0x61707865, 0x3320646e, 0x79622d32, 0x6b206574, key[0], key[1], key[2], key[3],
                           key[4], key[5], key[6], key[7], u32(counter), u32(counter >> 32), 0, 0};
    u32 x[16];
#pragma unroll
    for (int word = 0; word < 16; word++) x[word] = start[word];
#pragma unroll
    for (int round = 0; round < 8; round++) {
        // Columns, then diagonals.
        const int slant = round % 2;
#pragma unroll
        for (int i = 0; i < 4; i++) {
            quarter_round(x[i], x[4 + (i + slant) % 4], x[8 + (i + 2 * slant) % 4], x[12 + (i + 3 * slant) % 4]);
        }
    }
#pragma unroll
    for (int draw = 0; draw < 8; draw++) {
        draws[draw] = (x[2 * draw] + start[2 * draw]) | u64(x[2 * draw + 1] + start[2 * draw + 1]) << 32;
    }
}

INLINE double real_of(const Arguments& arguments, u64 draw) {
    const double share = double(draw >> 11) * two_to(-53);
    return clamped(arguments.low * (1 - share) + arguments.high * share, arguments.first, arguments.last);
}

INLINE u64 integer_of(const Arguments& arguments, u64 high, u64 low) {
    const u64 size = arguments.integers, middle = high * size;
    return arguments.first_integer + (size ? __umul64hi(high, size) + (middle + __umul64hi(low, size) < middle) : high);
}

INLINE void write(const Arguments& arguments, u64 index, Number number) {
    if (index >= arguments.count) return;
    const DType dtype = arguments.dtype;
    const Element element = encode<Any>(number, true, dtype);
    const Number value = decode<Any>(element, dtype);
    const bool is_excluded = arguments.excludes_zero && value.re == 0 && value.im == 0;
    store<Any>(arguments.target + index * arguments.stride, dtype, is_excluded ? arguments.for_zero : element);
}

KERNEL(__launch_bounds__(THREADS)) {
    u64 draws[8];
    chacha_block(arguments.key, thread_index(), draws);
#pragma unroll
    for (int pair = 0; pair < 4; pair++) {
        const u64 index = 4 * thread_index() + pair, first = draws[2 * pair], second = draws[2 * pair + 1];
        if (arguments.is_integer) {
            const u64 integer = integer_of(arguments, first, second);
            // Only bool reads the f64.
            write(arguments, index, {double(integer), 0, integer, true});
        } else if (arguments.is_complex) {
            write(arguments, index, {real_of(arguments, first), real_of(arguments, second), 0, false});
        } else {
            write(arguments, 2 * index, {real_of(arguments, first), 0, 0, false});
            write(arguments, 2 * index + 1, {real_of(arguments, second), 0, 0, false});
        }
    }
}
