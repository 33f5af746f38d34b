//! Shards and checkpoints give the very record of one run.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use tempfile::tempdir;
use ulplab_accuracy::reference::References;
use ulplab_accuracy::{Audit, Checkpoints, Closure, DType, Error, Plan, Subject, merge};
use ulplab_reports::Record;

/// It has faults, misrounded results and findings, so that every part of a record is filled.
fn sloppy() -> Closure<'static> {
    Closure::of_scalars("sloppy", |x: f32| {
        if x > 88.0 { f32::INFINITY } else { (x * std::f32::consts::LOG2_E).exp2().next_up() }
    })
}

fn audit() -> Audit<'static> {
    Audit::new("exp").unwrap().plan(Plan::Spaced(150_000)).max_ulp(1.0)
}

fn shard(audit: Audit, subject: &dyn Subject, shard: &str) -> (String, Record) {
    let record = audit.shard(shard.parse().unwrap()).run(subject, DType::F32).unwrap();
    (shard.into(), serde_json::from_str(&serde_json::to_string(&record).unwrap()).unwrap())
}

#[test]
fn shards_merge_to_the_whole_in_any_order_and_numbering() {
    let whole = audit().run(&sloppy(), DType::F32).unwrap();
    assert!(whole.findings.len() > 1 && !whole.hot_ranges.is_empty());
    // With 13, some have no batch at all.
    for names in [
        vec!["1/1".into()],
        vec!["2/3".into(), "0/3".into(), "1/3".into()],
        (1..=13).map(|index| format!("{index}/13")).collect(),
    ] {
        let shards: Vec<_> = names.iter().map(|name: &String| shard(audit(), &sloppy(), name)).collect();
        assert_eq!(merge(&shards, &References::default()).unwrap(), whole);
    }
}

#[test]
fn only_all_shards_together_are_exhaustive() {
    let shards = ["1/2", "2/2"].map(|name| shard(audit().plan(Plan::All).ranges(&["1..1.005"]), &sloppy(), name));
    assert!(!shards[0].1.exhaustive && merge(&shards, &References::default()).unwrap().exhaustive);
}

#[test]
fn shards_that_are_missing_repeated_or_of_another_audit_are_refused() {
    let first = shard(audit(), &sloppy(), "1/2");
    let mended = Closure::of_scalars("sloppy", f32::exp);
    for (other, cause) in [
        (None, "missing: 2/2"),
        (Some(first.clone()), "are both shard 1/2"),
        (Some(shard(audit(), &sloppy(), "2/3")), "one is shard 1/2 and the other 2/3"),
        (Some(shard(audit().seed(5), &sloppy(), "2/2")), "seed is 0 in one and 5 in the other"),
        (Some(shard(audit().ranges(&["0..1"]), &sloppy(), "2/2")), "ranges is none in one"),
        (Some(shard(audit(), &mended, "2/2")), "the subject's results differ"),
        (Some(("whole".into(), audit().run(&sloppy(), DType::F32).unwrap())), "whole: it is no shard"),
    ] {
        let message = merge(&[first.clone()].into_iter().chain(other).collect::<Vec<_>>(), &References::default())
            .unwrap_err()
            .to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn an_audit_that_is_stopped_again_and_again_resumes_to_the_same_record() {
    let (folder, stop) = (tempdir().unwrap(), AtomicBool::new(false));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    let progress = |_, _| stop.store(true, Ordering::Relaxed);
    let run = |subject: &dyn Subject, resume| {
        stop.store(false, Ordering::Relaxed);
        pool.install(|| {
            audit()
                .progress(&progress)
                .checkpoints(Checkpoints { folder: folder.path(), resume })
                .cancel_on(&stop)
                .run(subject, DType::F32)
        })
    };
    assert!(matches!(run(&sloppy(), false), Err(Error::Interrupted { .. })));
    let changed = run(&Closure::of_scalars("sloppy", f32::exp), true).unwrap_err().to_string();
    assert!(changed.contains("the subject's results differ"), "{changed}");
    // Each run gets through a batch or two of the ten.
    let (stops, record) = (1..10).find_map(|stops| Some((stops, run(&sloppy(), true).ok()?))).unwrap();
    assert_eq!(record, audit().run(&sloppy(), DType::F32).unwrap());
    assert!(stops >= 4 && folder.path().read_dir().unwrap().count() == 0);
}

#[test]
fn any_audit_can_be_cancelled_with_nothing_on_disk() {
    let identity = Closure::of_arrays("identity", |operands| Ok(operands[0].clone().into_owned()));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    for audit in [audit().plan(Plan::All), Audit::new("matrix_exp").unwrap()] {
        let (stop, calls) = (AtomicBool::new(false), AtomicU64::new(0));
        let progress = |_, _| (calls.fetch_add(1, Ordering::Relaxed), stop.store(true, Ordering::Relaxed)).1;
        let outcome = pool.install(|| audit.progress(&progress).cancel_on(&stop).run(&identity, DType::F32));
        assert!(matches!(outcome, Err(Error::Cancelled)) && calls.into_inner() < 10, "{outcome:?}");
    }
}
