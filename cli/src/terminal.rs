//! Results go to stdout. Progress goes to stderr, and only if that is a terminal.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rayon::prelude::*;
use serde::Serialize;
use ulplab_accuracy::Progress;

/// A reader that has seen enough, such as `head`, is no error.
pub fn print(text: impl Display) -> Result<()> {
    let mut stdout = BufWriter::new(io::stdout().lock());
    match write!(stdout, "{text}").and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to stdout"),
    }
}

/// To stderr. If that is gone, there is nowhere to say so.
pub fn remark(text: impl Display) {
    let _ = write!(io::stderr(), "{text}");
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(serde_json::to_string_pretty(value)? + "\n")
}

/// A bar that clears itself when it is dropped.
pub fn progress_bar(length: u64) -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}% {elapsed:>3}, {eta:>3} left  {msg:38}")?;
    Ok(ProgressBar::new(length).with_style(style).with_finish(ProgressFinish::AndClear))
}

/// Moves the bar to so many of so many.
pub fn progress(bar: &ProgressBar) -> impl Fn(u64, u64) + Sync {
    move |done, count| {
        // What a resumed audit did earlier says nothing of its speed.
        let is_new = bar.length() != Some(count);
        bar.set_length(count);
        bar.set_position(done);
        if is_new {
            bar.reset_eta();
        }
    }
}

/// Makes the audits under one bar. Each leaves cores idle at times, so several run at once if they may.
pub fn audit_each<A: Sync, T: Send>(
    audits: &[A],
    may_overlap: bool,
    name: impl Fn(&A) -> String + Sync,
    run: impl Fn(&A, Progress) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let bar = progress_bar(100 * audits.len() as u64)?;
    let each = |audit: &A| {
        let shown = AtomicU64::new(0);
        bar.set_message(format!("audit {}", name(audit)));
        run(audit, &|done, count| {
            let percent = 100 * done / count;
            bar.inc(percent.saturating_sub(shown.fetch_max(percent, Ordering::Relaxed)));
        })
    };
    if may_overlap { audits.par_iter().with_max_len(1).map(each).collect() } else { audits.iter().map(each).collect() }
}
