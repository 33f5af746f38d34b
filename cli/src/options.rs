//! The flags that every command takes.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context as _, Result};
use clap::Args;
use ulplab_kernels::{Context, Device, Isa, Mode, Overflow};
use ulplab_reports::{Environment, Record, Results};

#[derive(Args, Clone)]
#[command(next_help_heading = "Common options")]
pub struct Common {
    /// Print JSON for programs
    #[arg(long, global = true)]
    pub json: bool,
    /// Where kernels run: cpu, cuda, cuda:N, or cuda-host (the CUDA source, on the processor) [default: cpu]
    #[arg(long, global = true)]
    backend: Option<Device>,
    /// The instruction set: auto, scalar, avx2, avx512 or neon
    #[arg(long, global = true, default_value = "auto", value_parser = parse_isa)]
    isa: Isa,
    /// accurate, or fast where that buys speed [default: accurate; report, tolerances and check take both]
    #[arg(long, global = true)]
    pub mode: Option<Mode>,
    /// What an overflow gives in f8e4m3fn: saturate (PyTorch) or nan (ml_dtypes, JAX)
    #[arg(long, global = true, default_value_t, value_name = "POLICY")]
    pub overflow: Overflow,
    /// How many threads to use [default: all cores]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// The seed of random inputs
    #[arg(long, global = true, default_value_t, value_name = "N")]
    pub seed: u64,
}

fn parse_isa(text: &str) -> ulplab_kernels::Result<Isa> {
    if text.eq_ignore_ascii_case("auto") { Ok(Isa::best()) } else { text.parse() }
}

pub fn parse_seconds(text: &str) -> Result<Duration> {
    let seconds = text.trim().parse().ok().filter(|seconds| (0.01..=1e6).contains(seconds));
    Ok(Duration::from_secs_f64(seconds.context("a time is a number of seconds from 0.01 to 1e6")?))
}

pub fn cache_folder(purpose: &str) -> PathBuf {
    dirs::cache_dir().unwrap_or_else(std::env::temp_dir).join("ulplab").join(purpose)
}

impl Common {
    /// With the settings of a record. A back end that was named replaces the record's.
    pub fn repeating(&self, Record { settings, .. }: &Record) -> Result<Self> {
        Ok(Self {
            backend: self.backend.or(settings.backend.as_deref().map(str::parse).transpose()?),
            mode: settings.mode.as_deref().map(str::parse).transpose()?,
            overflow: settings.overflow.as_deref().map_or(Ok(Overflow::default()), str::parse)?,
            ..self.clone()
        })
    }

    pub fn start_threads(&self) -> Result<()> {
        Ok(rayon::ThreadPoolBuilder::new().num_threads(self.threads.map_or(0, usize::from)).build_global()?)
    }

    pub fn backend(&self) -> Device {
        self.backend.unwrap_or_default()
    }

    /// The back end, opened.
    pub fn device(&self) -> Result<Device> {
        let backend = self.backend();
        backend.gpu_name().map(|_| backend).with_context(|| format!("the back end {backend} is not available"))
    }

    pub fn context(&self) -> Result<Context> {
        Ok(Context::default().with_isa(self.isa)?.with_mode(self.mode.unwrap_or_default()).with_overflow(self.overflow))
    }

    /// An empty results file for this run.
    pub fn results(&self) -> Results {
        Results::new(Environment {
            isa: Isa::best().to_string(),
            threads: rayon::current_num_threads(),
            commit: env!("ULPLAB_COMMIT").into(),
            build: if cfg!(debug_assertions) { "debug" } else { "release" }.into(),
            rustc: env!("ULPLAB_RUSTC").into(),
            mpfr: ulplab_accuracy::mpfr_version(),
            seed: self.seed,
            ..Environment::detect()
        })
    }
}
