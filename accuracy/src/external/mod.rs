//! Subjects in C, CUDA or Python. Each runs in processes of its own, so that nothing it does can harm an audit.

mod c;
mod native;
mod pool;
mod prepared;
mod protocol;
mod worker;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;

#[doc(hidden)]
pub use native::serve;
use pool::{Lease, Pool};
use protocol::{Kind, Reply, Request, Target, VERSION};
use sha2::{Digest, Sha256};
use ulplab_kernels::{DType, Device, Tensor};
use ulplab_reports::Settings;

use crate::{Error, Result, Subject};

const FORMS: &str = "choose from ulplab, c:LIBRARY:SYMBOL, c-array:LIBRARY:SYMBOL, cuda:FILE.cu:KERNEL, and torch:, numpy: or jax: \
    before a dotted name or FILE.py:FUNCTION";
/// Each interpreter takes seconds to start and hundreds of megabytes.
const MAX_INTERPRETERS: usize = 8;

/// How an [`External`] is run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The interpreter of Python subjects.
    pub python: OsString,
    /// The `ulplab` program of this version, which runs C and CUDA subjects.
    pub worker: PathBuf,
    /// Where PyTorch, JAX and CUDA subjects run. For the last, the CPU stands for the first GPU.
    pub device: Device,
    /// What a C or CUDA subject returns. By default that is the dtype of floating operands, and otherwise f32.
    pub result: Option<DType>,
    /// How long one call may take. By default 20 s, and 60 s for the start and the first call.
    pub timeout: Option<Duration>,
    /// How many threads PyTorch may use in one call.
    pub threads: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            python: "python3".into(),
            worker: "ulplab".into(),
            device: Device::Cpu,
            result: None,
            timeout: None,
            threads: 1,
        }
    }
}

/// A kernel outside this program. It is an error if it crashes, hangs, prints to stdout, or leaves its output unwritten.
pub struct External {
    name: String,
    target: Target,
    options: Options,
    version: Option<String>,
    settings: Settings,
    threads: usize,
    pool: Pool,
    /// JAX's processes for operands of 64 bits. Allowing those changes what the same code does with narrower ones.
    wide_pool: OnceLock<Result<Pool, String>>,
}

fn is_on_gpu(target: &Target) -> bool {
    target.device.starts_with("cuda") && target.device != Device::CudaHost.to_string()
}

fn start_pool(target: &Target, options: &Options) -> Result<(Pool, Reply), String> {
    let (program, first_argument, most) = match target.kind.is_python() {
        true => (options.python.clone(), ["-c", include_str!("worker.py")].as_slice(), MAX_INTERPRETERS),
        false => (options.worker.clone().into(), ["worker"].as_slice(), usize::MAX),
    };
    let configuration = serde_json::to_string(target).expect("it holds only strings and numbers");
    let command = move || {
        let mut command = Command::new(&program);
        command.args(first_argument).arg(&configuration);
        command
    };
    Pool::start(Box::new(command), if is_on_gpu(target) { 1 } else { most }, options.timeout)
}

impl External {
    /// Whether the text begins as one of the forms of [`start`](Self::start).
    #[doc(hidden)]
    pub fn is_named_by(text: &str) -> bool {
        text.split_once(':').is_some_and(|(prefix, _)| Kind::of(prefix).is_some())
    }

    /// Whether it names a function in C or CUDA, which takes one dtype only.
    #[doc(hidden)]
    pub fn is_compiled(text: &str) -> bool {
        text.split_once(':').and_then(|(prefix, _)| Kind::of(prefix)).is_some_and(|kind| !kind.is_python())
    }

    /// Starts `c:LIBRARY:SYMBOL`, `c-array:LIBRARY:SYMBOL` or `cuda:FILE.cu:KERNEL`, or `torch:`, `numpy:` or `jax:`
    /// before a dotted name or `FILE.py:FUNCTION`.
    pub fn start(text: &str, options: &Options) -> Result<Self> {
        let target = target(text, options).ok_or_else(|| Error::text(text, "a subject", FORMS))?;
        let (pool, greeting) = start_pool(&target, options).map_err(|reason| Error::subject(text, reason))?;
        let digest = target
            .file
            .as_ref()
            .and_then(|file| std::fs::read(file).ok())
            .map(|bytes| format!("sha256 {:.12x}", Sha256::digest(bytes)));
        let version: Vec<String> = greeting.version.into_iter().chain(digest).collect();
        Ok(Self {
            name: text.into(),
            version: (!version.is_empty()).then(|| version.join(", ")),
            settings: if target.device == "cpu" {
                Settings::default()
            } else {
                Settings::on(&target.device, greeting.gpu.as_deref())
            },
            threads: if target.kind == Kind::Torch && !is_on_gpu(&target) { options.threads } else { 1 },
            target,
            options: options.clone(),
            pool,
            wide_pool: OnceLock::new(),
        })
    }

    /// A worker for these operands.
    fn lease(&self, operands: &[Tensor]) -> Result<Lease<'_>, String> {
        let mut dtypes = operands.iter().map(Tensor::dtype).chain(self.options.result);
        if self.target.kind != Kind::Jax || dtypes.all(|dtype| dtype.part().size() < 8) {
            return self.pool.lease();
        }
        let start =
            || start_pool(&Target { has_64_bits: true, ..self.target.clone() }, &self.options).map(|(pool, _)| pool);
        self.wide_pool.get_or_init(start).as_ref()?.lease()
    }

    /// The threads that one call is given.
    #[doc(hidden)]
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Hands over operands, and gives a function that times so many calls on them. The output is allocated beforehand if
    /// the subject allows that, and no transfer is timed.
    #[doc(hidden)]
    pub fn timer(&self, operands: &[Tensor]) -> Result<impl FnMut(u32) -> Result<Duration> + use<'_>> {
        let mut lease = self.lease(operands).map_err(|reason| self.failed(reason))?;
        let mut request = Request { will_be_timed: true, ..Request::of(operands) };
        if !operands.iter().all(Tensor::is_contiguous) {
            if self.target.kind != Kind::Torch {
                return Err(self.failed("only torch: subjects are timed on operands that are not contiguous".into()));
            }
            request.strides = operands.iter().map(|operand| operand.strides().into()).collect();
        }
        // An ordinary call, which checks the subject too.
        lease.call(&request, operands).map_err(|reason| self.failed(reason))?;
        Ok(move |calls| {
            let (reply, _) =
                lease.call(&Request { calls, ..Request::default() }, &[]).map_err(|reason| self.failed(reason))?;
            Ok(Duration::try_from_secs_f64(reply.seconds).unwrap_or_default())
        })
    }

    fn failed(&self, reason: String) -> Error {
        Error::subject(&self.name, reason)
    }
}

fn target(text: &str, options: &Options) -> Option<Target> {
    let (prefix, rest) = text.split_once(':')?;
    let kind = Kind::of(prefix)?;
    // A path may hold a colon, and so may the name of a kernel in a namespace.
    let split = rest.find(".cu:").map(|end| (&rest[..end + 3], &rest[end + 4..])).or_else(|| rest.rsplit_once(':'));
    let (file, name) = split.map_or((None, rest), |(file, name)| (Some(file), name));
    if name.is_empty() || file == Some("") || file.is_none() && !kind.is_python() {
        return None;
    }
    let device = match (kind, options.device) {
        (Kind::Cuda, Device::Cpu) => Device::Cuda(0),
        (Kind::Cuda, device) | (Kind::Torch | Kind::Jax, device @ Device::Cuda(_)) => device,
        _ => Device::Cpu,
    };
    // The loader would look for a bare name everywhere but here.
    let file = file
        .map(|file| if !file.contains('/') && Path::new(file).is_file() { format!("./{file}") } else { file.into() });
    let result = options.result.map(|dtype| dtype.to_string());
    Some(Target {
        kind,
        file,
        name: name.into(),
        device: device.to_string(),
        result,
        threads: options.threads,
        has_64_bits: false,
        version: VERSION.into(),
    })
}

impl Subject for External {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn evaluate(&self, operands: &[Tensor]) -> Result<Tensor> {
        let call = || self.lease(operands)?.call(&Request::of(operands), operands);
        let (reply, bytes) = call().map_err(|reason| self.failed(reason))?;
        let dtype = reply
            .dtype
            .parse()
            .map_err(|_| self.failed(format!("it returned {}, which is no dtype of numbers", reply.dtype)))?;
        Ok(Tensor::from_bytes(&bytes, &reply.shape, dtype)?)
    }

    fn settings(&self) -> Settings {
        self.settings.clone()
    }

    fn version(&self) -> Option<String> {
        self.version.clone()
    }
}
