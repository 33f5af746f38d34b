//! Compiles CUDA source with NVRTC, which needs no GPU.

use std::env;
use std::ffi::{CStr, CString, c_char, c_int};
use std::path::Path;
use std::sync::LazyLock;

use cudarc::nvrtc::sys;
use libloading::Library;

use crate::cuda::cache::cached;
use crate::cuda::compiled::Compiled;
use crate::cuda::loading::{folder_of, loading_error};
use crate::error::{CudaError, Result};

/// Every operation is rounded as IEEE 754 says, and none is fused unasked.
const OPTIONS: [&str; 5] =
    ["--std=c++17", "--fmad=false", "--ftz=false", "--prec-div=true", "--ptxas-options=--verbose"];
/// NVRTC has none of these, and builds in all that a kernel would want of them but the [`FIXED_WIDTH_TYPES`].
const C_HEADERS: [&CStr; 7] =
    [c"stdint.h", c"stddef.h", c"math.h", c"cstdint", c"cstddef", c"cmath", c"cuda_runtime.h"];
const FIXED_WIDTH_TYPES: &str = "typedef signed char int8_t; typedef short int16_t; typedef int int32_t; \
    typedef long int64_t; typedef unsigned char uint8_t; typedef unsigned short uint16_t; typedef unsigned uint32_t; \
    typedef unsigned long uint64_t;\n";

/// NVRTC's functions. cudarc would take them from the first NVRTC that the loader finds, whichever the user has named.
macro_rules! api {
    ($($field:ident: $symbol:literal($($parameter:ty),*);)*) => {
        struct Api {
            $($field: unsafe extern "C" fn($($parameter),*) -> sys::nvrtcResult,)*
        }

        impl Api {
            fn of(library: &'static Library) -> std::result::Result<Self, String> {
                // SAFETY: the types are those of nvrtc.h.
                unsafe { Ok(Self { $($field: *library.get($symbol).map_err(loading_error)?,)* }) }
            }
        }
    };
}
api! {
    version: "nvrtcVersion"(*mut c_int, *mut c_int);
    create: "nvrtcCreateProgram"(*mut Handle, Text, Text, c_int, *const Text, *const Text);
    compile: "nvrtcCompileProgram"(Handle, c_int, *const Text);
    destroy: "nvrtcDestroyProgram"(*mut Handle);
    add_name: "nvrtcAddNameExpression"(Handle, Text);
    lowered_name: "nvrtcGetLoweredName"(Handle, Text, *mut Text);
    log_size: "nvrtcGetProgramLogSize"(Handle, *mut usize);
    log: "nvrtcGetProgramLog"(Handle, *mut c_char);
    ptx_size: "nvrtcGetPTXSize"(Handle, *mut usize);
    ptx: "nvrtcGetPTX"(Handle, *mut c_char);
    cubin_size: "nvrtcGetCUBINSize"(Handle, *mut usize);
    cubin: "nvrtcGetCUBIN"(Handle, *mut c_char);
}

type Handle = sys::nvrtcProgram;
type Text = *const c_char;

fn load() -> std::result::Result<(Api, String), String> {
    let named = env::var_os("ULPLAB_NVRTC").filter(|path| !path.is_empty());
    let library: &Library = match &named {
        // SAFETY: the user names it as NVRTC.
        Some(path) => Box::leak(Box::new(unsafe { Library::new(path) }.map_err(loading_error)?)),
        // SAFETY: these load NVIDIA's library, and the second cannot panic once the first has found it.
        None => unsafe { sys::is_culib_present().then(|| sys::culib()) }.ok_or("libnvrtc was not found")?,
    };
    let (api, [mut major, mut minor]) = (Api::of(library)?, [0; 2]);
    // SAFETY: both pointers are valid.
    unsafe { (api.version)(&mut major, &mut minor) }.result().map_err(|error| error.to_string())?;
    if let Some(path) = named {
        // Some wheels do not tell the loader to look for this beside NVRTC. The others find it without help.
        let builtins = Path::new(&path).with_file_name(format!("libnvrtc-builtins.so.{major}.{minor}"));
        // SAFETY: it is a part of NVRTC.
        std::mem::forget(unsafe { Library::new(builtins) });
    }
    let version = format!("{major}.{minor}");
    if major < 12 { Err(format!("version {version} is older than 12")) } else { Ok((api, version)) }
}

fn loaded() -> Result<&'static (Api, String)> {
    static LOADED: LazyLock<std::result::Result<(Api, String), String>> = LazyLock::new(load);
    LOADED.as_ref().map_err(|reason| CudaError::NoNvrtc(reason.clone()).into())
}

/// The version of the NVRTC that is in use. The error says why none is.
pub fn nvrtc_version() -> Result<&'static str> {
    Ok(&loaded()?.1)
}

struct Unit {
    api: &'static Api,
    program: Handle,
    /// The file's name and text, which cudarc says must outlive the program.
    _texts: [CString; 2],
}

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| CudaError::failed("compile a kernel", "its source or name holds a NUL byte"))
}

type Sizer = unsafe extern "C" fn(Handle, *mut usize) -> sys::nvrtcResult;
type Getter = unsafe extern "C" fn(Handle, *mut c_char) -> sys::nvrtcResult;

impl Unit {
    fn new(source: &str, file: &str) -> Result<Self> {
        let (api, _) = loaded()?;
        let ([file, source], mut program) = ([c_string(file)?, c_string(source)?], std::ptr::null_mut());
        let (texts, names) = ([c"".as_ptr(); C_HEADERS.len()], C_HEADERS.map(CStr::as_ptr));
        // SAFETY: every pointer is to a string, or to as many of them as are counted.
        let created = unsafe {
            (api.create)(
                &mut program,
                source.as_ptr(),
                file.as_ptr(),
                names.len() as i32,
                texts.as_ptr(),
                names.as_ptr(),
            )
        };
        created.result().map_err(|error| CudaError::failed("start NVRTC", error))?;
        Ok(Self { api, program, _texts: [file, source] })
    }

    fn compile(&self, options: &[String]) -> Result<Compiled> {
        let (api, options) = (self.api, options.iter().map(|option| c_string(option)).collect::<Result<Vec<_>>>()?);
        let pointers: Vec<Text> = options.iter().map(|option| option.as_ptr()).collect();
        // SAFETY: the program is alive, and so are its source and the options.
        let outcome = unsafe { (api.compile)(self.program, pointers.len() as c_int, pointers.as_ptr()) }.result();
        let log = self.text(api.log_size, api.log)?;
        if let Err(error) = outcome {
            let log = if log.is_empty() { error.to_string() } else { log.trim_end().into() };
            return Err(CudaError::Compilation { compiler: format!("NVRTC {}", nvrtc_version()?), log }.into());
        }
        let cubin = self.output(api.cubin_size, api.cubin)?;
        Ok(Compiled { cubin, ptx: self.text(api.ptx_size, api.ptx)?, log })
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
        let _ = unsafe { (self.api.destroy)(&mut self.program) };
    }
}

fn options(architecture: u32) -> Vec<String> {
    OPTIONS.map(String::from).into_iter().chain([target(architecture)]).collect()
}

fn target(architecture: u32) -> String {
    format!("--gpu-architecture=sm_{architecture}")
}

/// Compiles source text with the options and the header of our own kernels, for an architecture such as 90 for sm_90.
///
/// [`cuda_sources`](crate::testing::cuda_sources) lists those kernels.
pub fn compile(source: &str, architecture: u32) -> Result<Compiled> {
    Unit::new(&[include_str!("../source/gpu.cuh"), source].concat(), "kernel.cu")?.compile(&options(architecture))
}

/// Compiles a user's source with NVRTC's defaults, which are nvcc's. Gives the CUBIN, and the symbol and the number of
/// parameters of the kernel `name`.
pub fn compile_foreign(source: &str, path: &Path, name: &str, architecture: u32) -> Result<(Vec<u8>, CString, usize)> {
    let source = format!("{FIXED_WIDTH_TYPES}#line 1 {path:?}\n{source}");
    let (unit, name) = (Unit::new(&source, &path.to_string_lossy())?, c_string(name)?);
    let not_found = |error| CudaError::failed("find the kernel", error);
    // SAFETY: the program is alive.
    unsafe { (unit.api.add_name)(unit.program, name.as_ptr()) }.result().map_err(not_found)?;
    // The toolkit's headers lie beside NVRTC's folder.
    let beside = env::var_os("ULPLAB_NVRTC").and_then(|file| Some(Path::new(&file).parent()?.join("../include")));
    let toolkit = Path::new(&env::var_os("CUDA_HOME").unwrap_or("/usr/local/cuda".into())).join("include");
    let folders = [folder_of(path).into(), toolkit].into_iter().chain(beside);
    let options = folders.map(|folder| format!("--include-path={}", folder.display()));
    let Compiled { cubin, ptx, .. } = unit.compile(&options.chain([target(architecture)]).collect::<Vec<_>>())?;
    let mut lowered = std::ptr::null();
    // SAFETY: the name was added, and the symbol lives as long as the program.
    let symbol = unsafe {
        (unit.api.lowered_name)(unit.program, name.as_ptr(), &mut lowered).result().map_err(not_found)?;
        CStr::from_ptr(lowered).to_owned()
    };
    let declaration = ptx.split_once(&format!(".entry {}(", symbol.to_string_lossy())).unwrap_or_default().1;
    let parameters = declaration.split_once(')').unwrap_or_default().0.matches(".param").count();
    Ok((cubin, symbol, parameters))
}

/// A CUBIN and not PTX, since a driver refuses the PTX of any newer NVRTC.
pub fn cached_cubin(source: &str, architecture: u32) -> Result<Vec<u8>> {
    let key = ["NVRTC", nvrtc_version()?, &options(architecture).join(" "), include_str!("../source/gpu.cuh"), source];
    cached(&key, || Ok(compile(source, architecture)?.cubin))
}
