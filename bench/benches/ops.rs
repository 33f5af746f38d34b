//! `cargo bench`: every contest of the suite under criterion, with ids of the form `OP/DTYPE/VARIANT/SIZE`.

use std::cell::LazyCell;
use std::time::Duration;

use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput};
use ulplab_bench::suite::{Contest, Extent, contests};
use ulplab_bench::{Call, Result, Subject, Workload};
use ulplab_kernels::{Context, Device};

fn main() {
    // Short, since there are over a thousand benchmarks. Criterion's own flags override these.
    let mut criterion = Criterion::default()
        .sample_size(10)
        .nresamples(2000)
        .warm_up_time(Duration::from_millis(30))
        .measurement_time(Duration::from_millis(150))
        .configure_from_args();
    let same_group = |a: &Contest, b: &Contest| group_name(a) == group_name(b);
    let gpu = Device::Cuda(0);
    let has_gpu = gpu.gpu_name().inspect_err(|error| eprintln!("No CUDA benchmarks: {error}")).is_ok();
    let devices = [Device::Cpu].into_iter().chain(has_gpu.then_some(gpu));
    let all: Vec<Contest> = devices.flat_map(|device| contests(Context::default(), device, Extent::Full)).collect();
    for contests in all.chunk_by(same_group) {
        let mut group = criterion.benchmark_group(group_name(&contests[0]));
        group.sampling_mode(SamplingMode::Flat);
        for contest @ Contest { workload, subjects, .. } in contests {
            group.throughput(Throughput::ElementsAndBytes { elements: workload.size(), bytes: workload.bytes() });
            for subject in subjects {
                // Lazy, so that a filter also skips the drawing of data.
                let mut call = LazyCell::new(|| warm_call(subject, workload).expect("the suite lists what can run"));
                group.bench_function(BenchmarkId::new(contest.variant(subject), workload.label()), |bencher| {
                    let call = &mut *call;
                    let mut timed = |calls| workload.device().time(|| (0..calls).try_for_each(|_| call()));
                    bencher.iter_custom(|calls| timed(calls).expect("the suite lists what can run"));
                });
            }
        }
        group.finish();
    }
    criterion.final_summary();
}

/// On a GPU, the first call compiles the kernel.
fn warm_call(subject: &Subject, workload: &Workload) -> Result<Call> {
    let mut call = subject.prepare(workload, 0)?;
    call().map(|()| call)
}

fn group_name(contest: &Contest) -> String {
    format!("{}/{}", contest.workload.op(), contest.workload.dtype())
}
