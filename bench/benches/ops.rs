//! `cargo bench`: every contest of the suite under criterion, with ids of the form `OP/DTYPE/VARIANT/SIZE`.

use std::cell::LazyCell;
use std::time::Duration;

use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput};
use ulplab_bench::suite::{Contest, Extent, contests};
use ulplab_kernels::Context;

fn main() {
    // Short, since there are over a thousand benchmarks. Criterion's own flags override these.
    let mut criterion = Criterion::default()
        .sample_size(10)
        .nresamples(2000)
        .warm_up_time(Duration::from_millis(30))
        .measurement_time(Duration::from_millis(150))
        .configure_from_args();
    let same_group = |a: &Contest, b: &Contest| group_name(a) == group_name(b);
    for contests in contests(Context::default(), Extent::Full).chunk_by(same_group) {
        let mut group = criterion.benchmark_group(group_name(&contests[0]));
        group.sampling_mode(SamplingMode::Flat);
        for contest @ Contest { workload, subjects, .. } in contests {
            group.throughput(Throughput::ElementsAndBytes { elements: workload.size(), bytes: workload.bytes() });
            for subject in subjects {
                // Lazy, so that a filter also skips the drawing of data.
                let mut call = LazyCell::new(|| subject.prepare(workload, 0).expect("the suite lists what can run"));
                group.bench_function(BenchmarkId::new(contest.variant(subject), workload.label()), |bencher| {
                    let call = &mut *call;
                    bencher.iter(|| call().expect("the suite lists what can run"));
                });
            }
        }
        group.finish();
    }
    criterion.final_summary();
}

fn group_name(contest: &Contest) -> String {
    format!("{}/{}", contest.workload.op(), contest.workload.dtype())
}
