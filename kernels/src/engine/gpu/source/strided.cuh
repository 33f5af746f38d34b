// An elementwise call on any strides, in the output's memory order. The output is the walk's first path.

struct Arguments {
    Call call;
    Walk walk;
};

KERNEL(__launch_bounds__(THREADS)) {
    const Call& call = arguments.call;
    const u64 first = u64(blockIdx.x) * (STEPS * THREADS) + threadIdx.x;
    Operands x[STEPS];
    u64 offsets[STEPS][1 + ARITY] = {};
#pragma unroll
    for (u32 step = 0; step < STEPS; step++) {
        if (first + step * THREADS >= call.count) break;
        locate(arguments.walk, 0, arguments.walk.rank, first + step * THREADS, offsets[step]);
#define FETCH(INDEX, T, IS_STREAMED) \
    x[step].at[INDEX] = fetch<T>(call.sources[INDEX], offsets[step][1 + INDEX], call.dtypes.operands[INDEX]);
        EACH_OPERAND(FETCH)
    }
#pragma unroll
    for (u32 step = 0; step < STEPS; step++) {
        if (first + step * THREADS >= call.count) break;
        const Element result = OUTPUT == Any ? completely(x[step], call.dtypes) : quickly(x[step], call.dtypes);
        store<OUTPUT>(call.output + offsets[step][0], call.dtypes.output, result);
    }
}
