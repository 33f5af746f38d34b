// An elementwise call on contiguous, aligned operands, 16 bytes at a time. An operand that is not streamed has one
// value. A thread loads all its STEPS packs before it computes, which keeps enough reads in flight.

using Arguments = Call;

// LANES elements.
template <DType T> struct Pack {
    static constexpr u32 SIZE = Of<T>::SIZE, QUADS = (LANES * SIZE + 15) / 16;
    Quad quads[QUADS];

    INLINE u32& word(u32 index) { return quads[index / 4].words[index % 4]; }

    INLINE Element get(u32 lane) {
        const u32 first = lane * SIZE / 4;
        if constexpr (SIZE < 4) return {word(first) >> lane * SIZE % 4 * 8 & ((1u << 8 * SIZE) - 1), 0};
        Element element = {word(first), 0};
        if constexpr (SIZE >= 8) element.low |= u64(word(first + 1)) << 32;
        if constexpr (SIZE == 16) element.high = word(first + 2) | u64(word(first + 3)) << 32;
        return element;
    }

    // The lane must be zero.
    INLINE void put(u32 lane, Element element) {
        const u32 first = lane * SIZE / 4;
        word(first) |= u32(element.low) << lane * SIZE % 4 * 8;
        if constexpr (SIZE >= 8) word(first + 1) = element.low >> 32;
        if constexpr (SIZE == 16) word(first + 2) = element.high, word(first + 3) = element.high >> 32;
    }
};

// Left to choose the number of blocks that must fit a multiprocessor, the assembler would spill to fit one more.
KERNEL(__launch_bounds__(THREADS, LEAST_BLOCKS)) {
    const u64 packs = arguments.count / LANES, first = u64(blockIdx.x) * (STEPS * THREADS) + threadIdx.x;
    Operands x;

#define LOAD(INDEX, T, IS_STREAMED)                                                                        \
    Pack<T> loaded##INDEX[STEPS] = {};                                                                     \
    if constexpr (!IS_STREAMED) x.at[INDEX] = fetch<T>(arguments.sources[INDEX], 0, T);                    \
    _Pragma("unroll") for (u32 step = 0; step < STEPS; step++) {                                           \
        const u64 pack = first + step * THREADS;                                                           \
        if (IS_STREAMED && pack < packs) loaded##INDEX[step] = ((const Pack<T>*)arguments.sources[INDEX].address)[pack]; \
    }
    EACH_OPERAND(LOAD)

#pragma unroll
    for (u32 step = 0; step < STEPS; step++) {
        if (first + step * THREADS >= packs) break;
        Pack<OUTPUT> results = {};
#pragma unroll
        for (u32 lane = 0; lane < LANES; lane++) {
#define GET(INDEX, T, IS_STREAMED) if constexpr (IS_STREAMED) x.at[INDEX] = loaded##INDEX[step].get(lane);
            EACH_OPERAND(GET)
            results.put(lane, quickly(x, arguments.dtypes));
        }
        ((Pack<OUTPUT>*)arguments.output)[first + step * THREADS] = results;
    }

    const u64 tail = packs * LANES + thread_index();
    if (tail < arguments.count) {
#define FETCH(INDEX, T, IS_STREAMED) \
    if constexpr (IS_STREAMED) x.at[INDEX] = load<T>(arguments.sources[INDEX].address + tail * Of<T>::SIZE, T);
        EACH_OPERAND(FETCH)
        store<OUTPUT>(arguments.output + tail * Of<OUTPUT>::SIZE, OUTPUT, completely(x, arguments.dtypes));
    }
}
