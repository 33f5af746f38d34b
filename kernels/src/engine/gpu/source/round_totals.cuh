// Rounds the totals of accumulate.cuh into a dense tensor.

struct Arguments {
    u64 source, target, count;
    u32 parts;
    DType dtype;
};

// The error of an infinite sum is NaN.
INLINE double rounded(DoubleWord<double> total) { return is_finite(total.lo) ? total.hi + total.lo : total.hi; }

KERNEL(__launch_bounds__(THREADS)) {
    const u64 index = thread_index();
    if (index >= arguments.count) return;
    const DType dtype = arguments.dtype;
    const DoubleWord<double>* const totals = (const DoubleWord<double>*)arguments.source + index * arguments.parts;
    const Number number = {rounded(totals[0]), arguments.parts == 2 ? rounded(totals[1]) : 0, 0, false};
    store<Any>(arguments.target + index * size_of(dtype), dtype, encode<Any>(number, true, dtype));
}
