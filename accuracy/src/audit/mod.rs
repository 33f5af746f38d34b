//! Runs a subject over a plan's inputs and sums up its errors in a record.

mod checkpoint;
mod distances;
mod given;
mod histogram;
mod merge;
mod outputs;
mod places;
mod profile;
mod regions;
mod scorer;
mod shard;
mod sieve;
mod state;
mod tally;
mod work;

pub use checkpoint::Checkpoints;
pub use merge::merge;
pub(crate) use merge::refuse_shard;
pub(crate) use outputs::{WrongResults, parse_list};
use profile::Ruler;
pub(crate) use regions::region_name;
use scorer::Scorer;
pub use shard::Shard;
use state::{Setup, State};
use ulplab_kernels::{DType, Overflow, Tensor};
use ulplab_reports::{Limit, Record, Settings};
use work::Work;

use crate::caller::Caller;
use crate::diagnosis::probes::{self, Probed};
use crate::oracle::Oracle;
use crate::plan::{Domain, Inputs, Plan};
use crate::reference::{self, Reference};
use crate::{Error, Result, Subject};

/// Told how many inputs are done, and how many there are.
pub type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);

/// One measurement of accuracy. It runs on rayon's current pool, and its record does not depend on that.
///
/// ```
/// use ulplab_accuracy::{Audit, Closure};
/// use ulplab_kernels::{DType, bf16};
///
/// let truncating = Closure::of_scalars("mine", |x: bf16| bf16::from_bits((x.to_f32().exp().to_bits() >> 16) as u16));
/// let record = Audit::new("exp")?.max_ulp(0.5).run(&truncating, DType::BF16)?;
/// assert!(record.exhaustive && record.max_ulp > 0.99);
/// assert_eq!((record.passed, record.findings[0].kind.as_str()), (Some(false), "truncation"));
/// # Ok::<(), ulplab_accuracy::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Audit<'a> {
    reference: &'static Reference,
    plan: Plan,
    ranges: Vec<String>,
    seed: u64,
    limit: Option<Limit>,
    screen: bool,
    allow_flush: bool,
    overflow: Overflow,
    progress: Progress<'a>,
    result: Option<DType>,
    probe: bool,
    shard: Option<Shard>,
    checkpoints: Option<Checkpoints<'a>>,
}

impl<'a> Audit<'a> {
    /// An audit against the reference function of this name.
    pub fn new(op: &str) -> Result<Self> {
        reference::find(op).map(Self::against)
    }

    /// An audit against any reference function, such as [`Reference::custom`] makes.
    pub fn against(reference: &'static Reference) -> Self {
        Self {
            reference,
            plan: Plan::Auto,
            ranges: Vec::new(),
            seed: 0,
            limit: None,
            screen: true,
            allow_flush: false,
            overflow: Overflow::default(),
            progress: &|_, _| (),
            result: None,
            probe: true,
            shard: None,
            checkpoints: None,
        }
    }

    /// The inputs to try.
    pub fn plan(self, plan: Plan) -> Self {
        Self { plan, ..self }
    }

    /// Narrows the inputs to `LO..HI`, both included: one range for all operands, or one for each.
    pub fn ranges(self, ranges: &[impl ToString]) -> Self {
        Self { ranges: ranges.iter().map(ToString::to_string).collect(), ..self }
    }

    /// The seed of the random and the hard inputs.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The error to pass under, in place of the subject's own claim.
    pub fn max_ulp(self, max_ulp: f64) -> Self {
        Self { limit: Some(Limit { max_ulp, correctly_rounded: false }), ..self }
    }

    /// Whether plain f64 may settle the inputs that it safely can. Without it, MPFR scores every one.
    pub fn screen(self, screen: bool) -> Self {
        Self { screen, ..self }
    }

    /// Whether a subject that flushes subnormals may still pass. They are counted either way.
    pub fn allow_flush(self, allow_flush: bool) -> Self {
        Self { allow_flush, ..self }
    }

    /// What an overflow should give in `f8e4m3fn`.
    pub fn overflow(self, overflow: Overflow) -> Self {
        Self { overflow, ..self }
    }

    /// Reports progress, from any thread.
    pub fn progress(self, progress: Progress<'a>) -> Self {
        Self { progress, ..self }
    }

    /// The dtype of the results. By default it is that of floating operands, and for others whatever the subject gives.
    pub fn result_dtype(self, dtype: DType) -> Self {
        Self { result: Some(dtype), ..self }
    }

    /// Whether the subject is also called again on a few thousand inputs, as it is by default. Only that shows whether
    /// its results depend on their place or on chance. A wrong result that it gives there counts like any other.
    pub fn probe(self, probe: bool) -> Self {
        Self { probe, ..self }
    }

    /// Keeps [`run`](Self::run) to a share of the inputs. [`merge`] joins the records.
    pub fn shard(self, shard: Shard) -> Self {
        Self { shard: Some(shard), ..self }
    }

    /// Lets [`run`](Self::run) be stopped and continued.
    #[doc(hidden)]
    pub fn checkpoints(self, checkpoints: Checkpoints<'a>) -> Self {
        Self { checkpoints: Some(checkpoints), ..self }
    }

    /// Measures `subject` on operands of `dtype`.
    pub fn run(&self, subject: &dyn Subject, dtype: DType) -> Result<Record> {
        let dtypes = vec![dtype; self.reference.operands.len()];
        let result = match self.result {
            None if !dtype.is_floating() => {
                subject.evaluate_checked(&vec![Tensor::full(&[1], 1, dtype)?; dtypes.len()], None)?.dtype()
            }
            chosen => chosen.unwrap_or(dtype),
        };
        let oracle = &self.oracle(&dtypes, result)?;
        let domain = Domain::new(oracle, &self.ranges)?;
        let inputs = Inputs::new(self.plan, &domain, oracle, self.seed)?;
        let caller = Caller { subject, oracle, dtypes: &dtypes, result };
        let probe = || {
            probes::run(&caller, &domain, &inputs.specimens(probes::COUNT), Some((self.seed, inputs.is_exhaustive())))
        };
        let probed = if self.probe { probe()? } else { Probed::default() };
        let heading = Record {
            subject: subject.name(),
            subject_version: subject.version(),
            settings: subject.settings(),
            inputs: self.plan.to_string(),
            exhaustive: inputs.is_exhaustive(),
            bound: subject.claim(dtype, result),
            ..Record::default()
        };
        let (setup, ruler) =
            (self.setup(heading, dtype, result, probed.fingerprint.clone()), Ruler::new(oracle, &domain));
        let work =
            Work { checkpoints: self.checkpoints, ..self.work(oracle, &ruler, inputs.count(), inputs.batches()) };
        let fresh = State::new(setup, self.shard, probed, &work.scorer)?;
        let mut state = if let Some(checkpoints) = self.checkpoints { checkpoints.load(fresh)? } else { fresh };
        let batch = |number| {
            let batch = inputs.batch(number);
            caller.call(&batch).map(|results| (batch, results))
        };
        work.finish(&mut state, batch, |number, error| caller.localised(error, &inputs.batch(number)))?;
        self.checkpoints.inspect(|checkpoints| checkpoints.discard(&state));
        state.record(oracle, &domain)
    }

    fn oracle(&self, operands: &[DType], result: DType) -> Result<Oracle> {
        Error::check_limit(self.limit)?;
        // A record names its reference, and whatever reads it later looks that name up.
        let name = self.reference.name;
        match reference::find(name) {
            Ok(known) if !std::ptr::eq(known, self.reference) => {
                Err(Error::Custom { name, reason: "has the name of a built-in one; choose another" })
            }
            Err(_) if self.shard.is_some() => Err(Error::Custom { name, reason: "cannot be audited in shards" }),
            _ => Ok(Oracle::new(self.reference, operands, result, self.overflow)?.allowing_flush(self.allow_flush)),
        }
    }

    fn work<'w>(&'w self, oracle: &'w Oracle, ruler: &'w Ruler, inputs: u64, batches: u64) -> Work<'w> {
        Work {
            scorer: Scorer::new(oracle, ruler, self.screen),
            inputs,
            batches,
            progress: self.progress,
            checkpoints: None,
        }
    }

    fn setup(&self, heading: Record, dtype: DType, result: DType, behaviour: String) -> Setup {
        let overflow = (result == DType::F8E4M3Fn).then(|| self.overflow.to_string());
        let heading = Record {
            op: self.reference.name.into(),
            dtype: dtype.to_string(),
            result_dtype: (result != dtype).then(|| result.to_string()),
            settings: Settings { overflow, ..heading.settings },
            bound: self.limit.or(heading.bound),
            ranges: self.ranges.clone(),
            allow_flush: self.allow_flush,
            ..heading
        };
        let Self { seed, screen, .. } = *self;
        Setup { heading, ulplab_version: env!("CARGO_PKG_VERSION").into(), seed, screen, behaviour }
    }
}
