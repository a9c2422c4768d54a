//! Finds NVIDIA's run-time compiler, which does not come with the driver, and compiles with it.

use crate::{Error, Result, unavailable};
use accrt_kernels::cuda::{HEADERS, Source};
use libloading::Library;
use once_cell::sync::OnceCell;
use std::cell::Cell;
use std::ffi::{CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{env, ptr};

/// The CUDA releases that are supported, newest first.
const MAJOR_VERSIONS: [i32; 2] = [13, 12];

/// Where a toolkit, a conda environment or pip puts the library, below its prefix.
const LAYOUTS: [&str; 6] =
    [".", "lib64", "lib", "nvidia/*/lib", "lib*/python3*/*-packages/nvidia/*/lib", "targets/*/lib"];

const BAD_OPTION: c_int = 5;

/// Makes the compilations of stoppable threads give up, from CUDA 12.8 on.
pub static STOP_COMPILING: AtomicBool = AtomicBool::new(false);

thread_local! {
    pub static IS_STOPPABLE: Cell<bool> = const { Cell::new(false) };
}

extern "C" fn should_stop(_: *mut c_void, _: *mut c_void) -> c_int {
    STOP_COMPILING.load(Relaxed).into()
}

type Program = *mut c_void;
type Text = *const c_char;
type Callback = extern "C" fn(*mut c_void, *mut c_void) -> c_int;
type GetSize = unsafe extern "C" fn(Program, *mut usize) -> c_int;
type GetBytes = unsafe extern "C" fn(Program, *mut u8) -> c_int;

pub struct Nvrtc {
    create: unsafe extern "C" fn(*mut Program, Text, Text, c_int, *const Text, *const Text) -> c_int,
    compile: unsafe extern "C" fn(Program, c_int, *const Text) -> c_int,
    destroy: unsafe extern "C" fn(*mut Program) -> c_int,
    watch: Option<unsafe extern "C" fn(Program, Callback, *mut c_void) -> c_int>,
    log: (GetSize, GetBytes),
    cubin: (GetSize, GetBytes),
    ptx: (GetSize, GetBytes),
    pub path: PathBuf,
    /// Major and minor.
    pub version: [c_int; 2],
    _libraries: Vec<Library>,
}

pub struct Compiled {
    pub cubin: Vec<u8>,
    /// It ends in a NUL.
    pub ptx: Vec<u8>,
}

/// The compiler, of a release that the driver can run if its version is given.
pub fn get(driver_version: Option<i32>) -> Result<&'static Nvrtc> {
    static NVRTC: OnceCell<Nvrtc> = OnceCell::new();
    NVRTC.get_or_try_init(|| {
        let newest = driver_version.map_or(MAJOR_VERSIONS[0], |version| version / 1000);
        let chosen = env::var_os("ACCRT_NVRTC").filter(|path| !path.is_empty()).map(PathBuf::from);
        let majors = MAJOR_VERSIONS.into_iter().filter(|major| *major <= newest);
        let mut failure = None;
        for path in majors.flat_map(|major| candidates(chosen.as_deref(), &format!("libnvrtc.so.{major}"))) {
            match Nvrtc::open(path.clone()) {
                Ok(nvrtc) => return Ok(nvrtc),
                Err(error) if path.is_file() => failure = failure.or(Some((path, error))),
                Err(_) => {}
            }
        }
        Err(missing(chosen.as_deref(), failure, newest))
    })
}

fn missing(chosen: Option<&Path>, failure: Option<(PathBuf, libloading::Error)>, newest: i32) -> Error {
    let state = match (failure, chosen) {
        (Some((path, error)), _) => {
            let cause = std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
            format!("could not be loaded from {} ({cause})", path.display())
        }
        (None, Some(path)) => format!("was not found at ACCRT_NVRTC={}", path.display()),
        (None, None) => "was not found".to_string(),
    };
    let mend = match newest {
        12 => "run `pip install nvidia-cuda-nvrtc-cu12`, or set ACCRT_NVRTC to the folder that holds libnvrtc",
        _ => "run `pip install 'nvidia-cuda-nvrtc==13.0.*'`, or set ACCRT_NVRTC to the folder that holds libnvrtc",
    };
    unavailable(format!("NVRTC, the CUDA compiler library, {state}"), mend)
}

fn candidates(chosen: Option<&Path>, file: &str) -> Vec<PathBuf> {
    let below =
        |prefix: &Path| LAYOUTS.iter().flat_map(|layout| matching(prefix, &format!("{layout}/{file}"))).collect();
    match chosen {
        Some(path) if path.is_file() => vec![path.to_path_buf()],
        Some(prefix) => below(prefix),
        None => {
            let named = ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "VIRTUAL_ENV"].into_iter().filter_map(env::var_os);
            let programs = env::var_os("PATH").unwrap_or_default();
            let on_path = env::split_paths(&programs).filter_map(|bin| bin.parent().map(Path::to_path_buf));
            let usual = dirs::home_dir().map(|home| home.join(".local")).into_iter().chain(["/usr/local/cuda".into()]);
            let search = |prefix: PathBuf| if prefix.is_absolute() { below(&prefix) } else { Vec::new() };
            // The bare name leaves the search to the dynamic loader.
            let preferred = named.map(PathBuf::from).flat_map(search).chain([PathBuf::from(file)]);
            preferred.chain(on_path.chain(usual).flat_map(search)).collect()
        }
    }
}

fn matching(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let pattern = format!("{}/{pattern}", glob::Pattern::escape(&folder.to_string_lossy()));
    glob::glob(&pattern).into_iter().flatten().flatten().collect()
}

impl Nvrtc {
    fn open(path: PathBuf) -> std::result::Result<Nvrtc, libloading::Error> {
        // SAFETY: these are NVIDIA's libraries, and the signatures are those of nvrtc.h.
        unsafe {
            // NVRTC opens this by its bare name, which works outside the loader's path only if it is open already.
            let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
            let builtins = folder.map(|folder| matching(folder, "libnvrtc-builtins.so.*")).unwrap_or_default();
            let mut libraries: Vec<_> = builtins.iter().filter_map(|path| Library::new(path).ok()).collect();
            let library = Library::new(&path)?;
            let mut version = [0; 2];
            let [major, minor] = &mut version;
            library.get::<unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int>("nvrtcVersion")?(major, minor);
            Ok(Nvrtc {
                version,
                create: *library.get("nvrtcCreateProgram")?,
                compile: *library.get("nvrtcCompileProgram")?,
                destroy: *library.get("nvrtcDestroyProgram")?,
                watch: library.get("nvrtcSetFlowCallback").ok().map(|watch| *watch),
                log: (*library.get("nvrtcGetProgramLogSize")?, *library.get("nvrtcGetProgramLog")?),
                cubin: (*library.get("nvrtcGetCUBINSize")?, *library.get("nvrtcGetCUBIN")?),
                ptx: (*library.get("nvrtcGetPTXSize")?, *library.get("nvrtcGetPTX")?),
                path,
                _libraries: {
                    libraries.push(library);
                    libraries
                },
            })
        }
    }

    pub fn compile(&self, source: &Source, architecture: u32) -> Result<Compiled> {
        let c_text = |text: &str| CString::new(text).expect("emitted text has no NUL");
        let pointers = |texts: &[CString]| texts.iter().map(|text| text.as_ptr()).collect::<Vec<_>>();
        let (text, name) = (c_text(&source.text), c_text(&format!("{}.cu", source.entry)));
        let (header_names, headers) = (HEADERS.map(|(name, _)| c_text(name)), HEADERS.map(|(_, text)| c_text(text)));
        let target = format!("--gpu-architecture=sm_{architecture}");
        let options: Vec<_> = source.options().into_iter().chain([target.as_str()]).map(c_text).collect();

        let mut program = ptr::null_mut();
        // SAFETY: every text outlives the program, which is destroyed once, and each buffer has the size asked for.
        let (status, log, compiled) = unsafe {
            let (headers, header_names) = (pointers(&headers), pointers(&header_names));
            let count = headers.len() as c_int;
            let mut status = (self.create)(
                &mut program,
                text.as_ptr(),
                name.as_ptr(),
                count,
                headers.as_ptr(),
                header_names.as_ptr(),
            );
            if status == 0 {
                self.watch
                    .filter(|_| IS_STOPPABLE.get())
                    .inspect(|watch| _ = watch(program, should_stop, ptr::null_mut()));
                status = (self.compile)(program, options.len() as c_int, pointers(&options).as_ptr());
            }
            let [log, cubin, ptx] = [self.log, self.cubin, self.ptx].map(|(get_size, get_bytes)| {
                let mut size = 0;
                get_size(program, &mut size);
                let mut bytes = vec![0; size];
                if size > 0 {
                    get_bytes(program, bytes.as_mut_ptr());
                }
                bytes
            });
            (self.destroy)(&mut program);
            (status, log, Compiled { cubin, ptx })
        };
        let (log, path) = (String::from_utf8_lossy(&log), self.path.display());
        match status {
            0 => Ok(compiled),
            BAD_OPTION => Err(unavailable(
                format!("the NVRTC at {path} cannot compile for sm_{architecture}"),
                "set ACCRT_NVRTC to a release that supports this GPU",
            )),
            _ if source.is_hand_written => {
                Err(Error::Failed(format!("NVRTC refused it\n{}", log.trim_end_matches(['\0', '\n']))))
            }
            _ => Err(Error::Failed(format!(
                "NVRTC failed on a kernel with status {status}, which is a fault in accrt\n{}\n{}",
                log.trim_end_matches('\0'),
                source.text
            ))),
        }
    }
}
