//! The flags that every command takes.

use anyhow::{Result, bail};
use clap::{Args, ValueEnum};
use ulplab_kernels::{Context, Isa, Mode, Overflow};
use ulplab_reports::{Environment, Results};

/// Where kernels run.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Backend {
    Cpu,
    Cuda,
    CudaHost,
}

impl Backend {
    /// Why it cannot be used, if it cannot.
    pub fn obstacle(self) -> Option<&'static str> {
        (self != Self::Cpu).then_some("this version of ulplab has no CUDA back end")
    }

    pub fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
    }
}

#[derive(Args)]
#[command(next_help_heading = "Common options")]
pub struct Common {
    /// Print JSON for programs
    #[arg(long, global = true)]
    pub json: bool,
    /// Where our kernels run
    #[arg(long, global = true, value_enum, ignore_case = true, default_value = "cpu")]
    backend: Backend,
    /// The instruction set: auto, scalar, avx2, avx512 or neon
    #[arg(long, global = true, default_value = "auto", value_parser = parse_isa)]
    isa: Isa,
    /// accurate, or fast where that buys speed
    #[arg(long, global = true, default_value_t)]
    mode: Mode,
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

impl Common {
    pub fn start_threads(&self) -> Result<()> {
        Ok(rayon::ThreadPoolBuilder::new().num_threads(self.threads.map_or(0, usize::from)).build_global()?)
    }

    pub fn context(&self) -> Result<Context> {
        if let Some(obstacle) = self.backend.obstacle() {
            bail!("the back end {} is not available: {obstacle}; use --backend cpu", self.backend.name());
        }
        Ok(Context::default().with_isa(self.isa)?.with_mode(self.mode).with_overflow(self.overflow))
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
