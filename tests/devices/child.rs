//! Runs part of a test in a new process, by starting this executable again on that test alone.

use accrt::Array;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{self, Command};
use std::{env, panic, thread};
use tempfile::TempDir;

const IS_CHILD: &str = "DEVICES_TEST_CHILD";
const START: &str = "the child starts\n";

pub struct Child {
    command: Command,
    folder: TempDir,
}

/// What a child wrote to its standard error.
pub struct Stderr(pub String);

impl Child {
    /// In the child, the test's first call of this runs `program` and exits, so a test has only one program.
    /// It inherits no setting that could choose a device or a compiler, and has an empty cache of its own.
    pub fn new(program: fn()) -> Child {
        if env::var_os(IS_CHILD).is_some() {
            print!("{START}");
            program();
            process::exit(0);
        }
        let mut command = Command::new(env::current_exe().unwrap());
        command.args([thread::current().name().unwrap(), "--exact", "--include-ignored", "--nocapture"]);
        let inherited = ["PATH", "LD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES", "TMPDIR"];
        command.env_clear().envs(inherited.into_iter().filter_map(|name| Some((name, env::var_os(name)?))));
        let mut child = Child { command, folder: TempDir::new().unwrap() };
        let (home, cache) = (child.path("home"), child.path("cache"));
        child.env(IS_CHILD, "1").env("HOME", home).env("ACCRT_CACHE_DIR", cache);
        child
    }

    /// Like [`Self::new`], but it runs on the device that this process would.
    #[cfg_attr(not(feature = "gpu"), allow(dead_code))]
    pub fn on_this_device(program: fn()) -> Child {
        let mut child = Child::new(program);
        // Left to choose, a child with no GPU would say so on its stderr.
        child.env("ACC_DEVICE_TYPE", format!("{:?}", accrt::device_type()));
        let settings = ["ACCRT_NVRTC", "ACCRT_CACHE_DIR"];
        child.command.envs(settings.into_iter().filter_map(|name| Some((name, env::var_os(name)?))));
        child
    }

    /// The program must succeed. Gives what it wrote to its standard output, after the harness's own, and its error.
    #[track_caller]
    pub fn succeeds(&mut self) -> (String, Stderr) {
        let output = self.command.output().unwrap();
        let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        assert!(output.status.success(), "{}\n{stderr}", output.status);
        (stdout.split_once(START).expect("the child has started").1.to_string(), Stderr(stderr.into_owned()))
    }

    /// A place in the child's own temporary folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn env(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Child {
        self.command.env(name, value);
        self
    }

    /// The program must succeed, having called [`run_a_loop`] on a device whose description holds `device`.
    #[track_caller]
    pub fn runs_on(&mut self, device: &str) -> Stderr {
        let (stdout, stderr) = self.succeeds();
        let (_, used) = stdout.split_once("ran on ").expect("the child ran no loop");
        assert!(used.contains(device), "expected {device}, but the loop ran on {used}{}", stderr.0);
        stderr
    }

    #[track_caller]
    pub fn runs_quietly_on(&mut self, device: &str) {
        assert_eq!(self.runs_on(device).0, "");
    }

    /// The program must succeed on the host, and say why in one line.
    #[cfg(feature = "gpu")]
    #[track_caller]
    pub fn falls_back_with(&mut self, phrases: &[&str]) {
        let stderr = self.runs_on("Host");
        assert_eq!(stderr.0.lines().count(), 1, "{}", stderr.0);
        stderr.assert_mentions(&["accrt: running on the host, because "]);
        stderr.assert_mentions(phrases);
    }

    /// The program must panic, and not crash.
    #[track_caller]
    pub fn fails_with(&mut self, phrases: &[&str]) {
        let output = self.command.output().unwrap();
        let stderr = Stderr(String::from_utf8_lossy(&output.stderr).into_owned());
        assert_eq!(output.status.code(), Some(101), "{}", stderr.0);
        stderr.assert_mentions(phrases);
    }
}

impl Stderr {
    #[track_caller]
    pub fn assert_mentions(&self, phrases: &[&str]) {
        for phrase in phrases {
            assert!(self.0.contains(phrase), "expected {phrase:?} in:\n{}", self.0);
        }
    }
}

#[accrt::offload]
fn number(values: &mut Array<u64>) {
    #[acc(parallel loop)]
    for i in 0..values.len() {
        values[i] = i as u64;
    }
}

/// Runs one kernel twice, checks it, and says where it ran.
pub fn run_a_loop() {
    for len in [10, 1000] {
        let mut values = Array::zeros(len);
        number(&mut values);
        assert_eq!(values.to_vec(), Vec::from_iter(0..len as u64));
    }
    println!("ran on {:?}: {}", accrt::device_type(), accrt::device_name());
}

/// What [`run_out_of_memory`] must print: the array that does not fit, those that hold memory, and the mend.
pub const OUT_OF_MEMORY: [&str; 5] = [
    "out of device memory: `values`",
    "needs 281474976710656 bytes",
    "accrt holds 800 bytes",
    ": 800 bytes\n",
    "help: drop arrays that are no longer needed",
];

/// Asks for more than any device has, and then goes on using it.
pub fn run_out_of_memory() {
    let mut earlier = Array::device_only(100);
    number(&mut earlier);
    assert!(panic::catch_unwind(|| number(&mut Array::device_only(1 << 45))).is_err());
    assert_eq!(earlier.to_vec(), Vec::from_iter(0..100));
    run_a_loop();
}
