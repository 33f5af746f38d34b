// From an index to the offsets of several strided operands. walk.rs fills these in.

struct Dimension {
    u64 size;
    // Division by `size` is a multiplication and a shift.
    u64 multiplier, shift;
    // In bytes.
    u64 strides[MAX_PATHS];
};

// Innermost first.
struct Walk {
    u64 rank;
    Dimension dimensions[MAX_DIMENSIONS];
};

// Adds the offsets of an index over the dimensions from `first` up to `end`.
template <int PATHS> INLINE void locate(const Walk& walk, u32 first, u32 end, u64 index, u64 (&offsets)[PATHS]) {
#pragma unroll 1
    for (u32 place = first; place < end; place++) {
        const Dimension& dimension = walk.dimensions[place];
        const u64 outer = place + 1 < end ? (__umul64hi(index, dimension.multiplier) + index) >> dimension.shift : 0;
        const u64 step = index - outer * dimension.size;
#pragma unroll
        for (int path = 0; path < PATHS; path++) offsets[path] += step * dimension.strides[path];
        index = outer;
    }
}
