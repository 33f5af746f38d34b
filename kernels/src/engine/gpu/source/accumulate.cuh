// Adds a tensor into totals that carry their errors along, as engine/sum.rs does. No two threads share a total, so
// the order of addition is fixed.

struct Arguments {
    u64 source, target;
    // The first `kept_rank` dimensions have `kept` places. Each of `shares` threads a place adds its share of the
    // `summed` terms that the other dimensions hold, into a total of its own.
    u64 kept, summed, shares, share_bytes;
    u32 kept_rank, parts;
    // Any for a source that holds totals itself.
    DType dtype;
    // Whether neighbouring threads take neighbouring terms, and not neighbouring places.
    u32 is_summed_innermost;
    Walk walk;
};

INLINE void add(DoubleWord<double>& total, DoubleWord<double> term) {
    const DoubleWord<double> sum = exact_sum(total.hi, term.hi);
    total = {sum.hi, total.lo + sum.lo + term.lo};
}

KERNEL(__launch_bounds__(THREADS)) {
    const u64 index = thread_index(), kept = arguments.kept, shares = arguments.shares;
    if (index >= kept * shares) return;
    const u64 place = arguments.is_summed_innermost ? index / shares : index % kept;
    const u64 share = arguments.is_summed_innermost ? index % shares : index / kept;
    u64 addresses[2] = {arguments.source, arguments.target + share * arguments.share_bytes};
    locate(arguments.walk, 0, arguments.kept_rank, place, addresses);

    DoubleWord<double>* const totals = (DoubleWord<double>*)addresses[1];
    const bool is_complex = arguments.parts == 2;
    DoubleWord<double> re = totals[0], im = totals[is_complex];
    for (u64 term = share; term < arguments.summed; term += shares) {
        u64 address[1] = {addresses[0]};
        locate(arguments.walk, arguments.kept_rank, arguments.walk.rank, term, address);
        if (arguments.dtype == Any) {
            add(re, ((const DoubleWord<double>*)address[0])[0]);
            add(im, ((const DoubleWord<double>*)address[0])[is_complex]);
        } else {
            const Number number = decode<Any>(load<Any>(address[0], arguments.dtype), arguments.dtype);
            add(re, {number.re, 0});
            add(im, {number.im, 0});
        }
    }
    totals[0] = re;
    if (is_complex) totals[1] = im;
}
