//! Compiles CUDA source with NVRTC, which needs no GPU.

use std::env;
use std::ffi::{CStr, CString, c_char};
use std::path::Path;
use std::sync::LazyLock;

use cudarc::nvrtc::{result, sys};
use libloading::Library;

use super::CudaError;
use super::cache::cached;
use super::foreign::folder_of;
use crate::Result;

/// Every operation is rounded as IEEE 754 says, and none is fused unasked.
const OPTIONS: [&str; 5] =
    ["--std=c++17", "--fmad=false", "--ftz=false", "--prec-div=true", "--ptxas-options=--verbose"];
/// NVRTC has none of these, and builds in all that a kernel would want of them but the [`FIXED_WIDTH_TYPES`].
const C_HEADERS: [&CStr; 7] =
    [c"stdint.h", c"stddef.h", c"math.h", c"cstdint", c"cstddef", c"cmath", c"cuda_runtime.h"];
const FIXED_WIDTH_TYPES: &str = "typedef signed char int8_t; typedef short int16_t; typedef int int32_t; \
    typedef long int64_t; typedef unsigned char uint8_t; typedef unsigned short uint16_t; typedef unsigned uint32_t; \
    typedef unsigned long uint64_t;\n";
const SYMBOLS: [&str; 12] = [
    "nvrtcAddNameExpression",
    "nvrtcGetLoweredName",
    "nvrtcVersion",
    "nvrtcCreateProgram",
    "nvrtcCompileProgram",
    "nvrtcDestroyProgram",
    "nvrtcGetProgramLogSize",
    "nvrtcGetProgramLog",
    "nvrtcGetPTXSize",
    "nvrtcGetPTX",
    "nvrtcGetCUBINSize",
    "nvrtcGetCUBIN",
];

/// What NVRTC made of a source.
#[non_exhaustive]
pub struct Compiled {
    /// The machine code.
    pub cubin: Vec<u8>,
    /// The step before it.
    pub ptx: String,
    /// Warnings, and the assembler's count of registers and spills.
    pub log: String,
}

/// The first of `symbols` that the library lacks. cudarc would panic on it.
pub fn missing_symbol<'a>(library: &Library, symbols: &[&'a str]) -> Option<&'a str> {
    // SAFETY: the symbol is not used.
    symbols.iter().copied().find(|&symbol| unsafe { library.get::<*const ()>(symbol) }.is_err())
}

/// With the loader's own words, which are in the error's source.
pub fn loading_error(error: libloading::Error) -> String {
    std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string)
}

fn load() -> std::result::Result<String, String> {
    if let Some(path) = env::var_os("ULPLAB_NVRTC").filter(|path| !path.is_empty()) {
        // SAFETY: the user names it as NVRTC. It stays loaded, which is how cudarc then finds it by its soname.
        std::mem::forget(unsafe { Library::new(&path) }.map_err(loading_error)?);
    }
    // SAFETY: these load NVIDIA's library, and the second cannot panic once the first has found it.
    let library = unsafe { sys::is_culib_present().then(|| sys::culib()) }.ok_or("libnvrtc was not found")?;
    if let Some(symbol) = missing_symbol(library, &SYMBOLS) {
        return Err(format!("the library lacks {symbol}"));
    }
    let [mut major, mut minor] = [0; 2];
    // SAFETY: both pointers are valid.
    unsafe { sys::nvrtcVersion(&mut major, &mut minor) }.result().map_err(|error| error.to_string())?;
    if major < 12 { Err(format!("version {major}.{minor} is older than 12")) } else { Ok(format!("{major}.{minor}")) }
}

/// The version of the NVRTC that is in use. The error says why none is.
pub fn nvrtc_version() -> Result<&'static str> {
    static VERSION: LazyLock<std::result::Result<String, String>> = LazyLock::new(load);
    VERSION.as_deref().map_err(|reason| CudaError::NoNvrtc(reason.clone()).into())
}

struct Unit {
    program: sys::nvrtcProgram,
    /// The file's name and text, which cudarc says must outlive the program.
    _texts: [CString; 2],
}

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| CudaError::failed("compile a kernel", "its source or name holds a NUL byte"))
}

type Sizer = unsafe fn(sys::nvrtcProgram, *mut usize) -> sys::nvrtcResult;
type Getter = unsafe fn(sys::nvrtcProgram, *mut c_char) -> sys::nvrtcResult;

impl Unit {
    fn new(source: &str, file: &str) -> Result<Self> {
        nvrtc_version()?;
        let ([file, source], mut program) = ([c_string(file)?, c_string(source)?], std::ptr::null_mut());
        let (texts, names) = ([c"".as_ptr(); C_HEADERS.len()], C_HEADERS.map(CStr::as_ptr));
        // SAFETY: every pointer is to a string, or to as many of them as are counted.
        let created = unsafe {
            sys::nvrtcCreateProgram(
                &mut program,
                source.as_ptr(),
                file.as_ptr(),
                names.len() as i32,
                texts.as_ptr(),
                names.as_ptr(),
            )
        };
        created.result().map_err(|error| CudaError::failed("start NVRTC", error))?;
        Ok(Self { program, _texts: [file, source] })
    }

    fn compile(&self, options: &[String]) -> Result<Compiled> {
        // SAFETY: the program is alive, and so is its source.
        let outcome = unsafe { result::compile_program(self.program, options) };
        let log = self.text(sys::nvrtcGetProgramLogSize, sys::nvrtcGetProgramLog)?;
        if let Err(error) = outcome {
            let log = if log.is_empty() { error.to_string() } else { log.trim_end().into() };
            return Err(CudaError::Compilation { compiler: format!("NVRTC {}", nvrtc_version()?), log }.into());
        }
        let cubin = self.output(sys::nvrtcGetCUBINSize, sys::nvrtcGetCUBIN)?;
        Ok(Compiled { cubin, ptx: self.text(sys::nvrtcGetPTXSize, sys::nvrtcGetPTX)?, log })
    }

    fn output(&self, size_of: Sizer, get: Getter) -> Result<Vec<u8>> {
        let (mut size, failed) = (0, |error| CudaError::failed("read NVRTC's output", error));
        // SAFETY: the program is alive.
        unsafe { size_of(self.program, &mut size) }.result().map_err(failed)?;
        let mut bytes = vec![0_u8; size];
        // SAFETY: the buffer has the size that NVRTC asked for.
        unsafe { get(self.program, bytes.as_mut_ptr().cast()) }.result().map(|()| bytes).map_err(failed)
    }

    fn text(&self, size_of: Sizer, get: Getter) -> Result<String> {
        let bytes = self.output(size_of, get)?;
        Ok(CStr::from_bytes_until_nul(&bytes).unwrap_or_default().to_string_lossy().into())
    }
}

impl Drop for Unit {
    fn drop(&mut self) {
        // SAFETY: the program is alive, and this is its only owner.
        let _ = unsafe { sys::nvrtcDestroyProgram(&mut self.program) };
    }
}

fn options(architecture: u32) -> Vec<String> {
    OPTIONS.map(String::from).into_iter().chain([target(architecture)]).collect()
}

fn target(architecture: u32) -> String {
    format!("--gpu-architecture=sm_{architecture}")
}

/// Compiles one of [`sources`](super::sources) as a GPU of this architecture would have it: 90 for sm_90.
pub fn compile(source: &str, architecture: u32) -> Result<Compiled> {
    Unit::new(&[include_str!("source/gpu.cuh"), source].concat(), "kernel.cu")?.compile(&options(architecture))
}

/// Compiles a user's source with NVRTC's defaults, which are nvcc's. Gives the CUBIN, and the symbol and the number of
/// parameters of the kernel `name`.
pub fn compile_foreign(source: &str, path: &Path, name: &str, architecture: u32) -> Result<(Vec<u8>, CString, usize)> {
    let source = format!("{FIXED_WIDTH_TYPES}#line 1 {path:?}\n{source}");
    let (unit, name) = (Unit::new(&source, &path.to_string_lossy())?, c_string(name)?);
    let not_found = |error| CudaError::failed("find the kernel", error);
    // SAFETY: the program is alive.
    unsafe { sys::nvrtcAddNameExpression(unit.program, name.as_ptr()) }.result().map_err(not_found)?;
    // The toolkit's headers lie beside NVRTC's folder.
    let beside = env::var_os("ULPLAB_NVRTC").and_then(|file| Some(Path::new(&file).parent()?.join("../include")));
    let toolkit = Path::new(&env::var_os("CUDA_HOME").unwrap_or("/usr/local/cuda".into())).join("include");
    let folders = [folder_of(path).into(), toolkit].into_iter().chain(beside);
    let options = folders.map(|folder| format!("--include-path={}", folder.display()));
    let Compiled { cubin, ptx, .. } = unit.compile(&options.chain([target(architecture)]).collect::<Vec<_>>())?;
    let mut lowered = std::ptr::null();
    // SAFETY: the name was added, and the symbol lives as long as the program.
    let symbol = unsafe {
        sys::nvrtcGetLoweredName(unit.program, name.as_ptr(), &mut lowered).result().map_err(not_found)?;
        CStr::from_ptr(lowered).to_owned()
    };
    let declaration = ptx.split_once(&format!(".entry {}(", symbol.to_string_lossy())).unwrap_or_default().1;
    let parameters = declaration.split_once(')').unwrap_or_default().0.matches(".param").count();
    Ok((cubin, symbol, parameters))
}

/// A CUBIN and not PTX, since a driver refuses the PTX of any newer NVRTC.
pub fn cached_cubin(source: &str, architecture: u32) -> Result<Vec<u8>> {
    let key = ["NVRTC", nvrtc_version()?, &options(architecture).join(" "), include_str!("source/gpu.cuh"), source];
    cached(&key, || Ok(compile(source, architecture)?.cubin))
}
