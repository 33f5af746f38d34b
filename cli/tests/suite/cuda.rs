//! The CUDA back ends: the source on the host, and the driver path against a mock. None of this runs on a GPU.

use std::fs;

use serde_json::json;

use crate::shell::Shell;

fn with_mock(flags: &str) -> Shell {
    let (mut shell, root) = (Shell::new(), env!("CARGO_MANIFEST_DIR"));
    let compiler = format!(r#"c++ -std=c++17 '-DHOST_HEADER="{root}/../kernels/src/cuda/source/host.h"' -ldl {flags}"#);
    shell.compile(&compiler, &format!("{root}/tests/suite/mock_cuda.cpp"), "libcuda.so");
    fs::copy(shell.path("libcuda.so"), shell.path("libnvrtc.so")).unwrap();
    for name in ["LD_LIBRARY_PATH", "MOCK_FOLDER"] {
        shell.export(name, shell.path(""));
    }
    shell.export("ULPLAB_CACHE", shell.path("cache"));
    shell.export("ULPLAB_NVRTC", "");
    shell
}

#[test]
fn the_driver_path_orders_its_work_names_its_gpu_and_reports_each_failure() {
    let mut shell = with_mock("");
    let record = &shell.json("audit exp --dtype bf16 --backend cuda --threads 4")["results"][0];
    assert_eq!(
        [&record["backend"], &record["gpu"], &record["passed"]],
        [&json!("cuda"), &json!("a mock, not a GPU"), &json!(true)]
    );
    // Several blocks share this matrix.
    shell.stdout("eval tile 0.01 --dtype f32 --reps 33,33 --cast c64 --output a.npy", 0);
    let matrix = |backend| shell.json(&format!("eval matrix_exp a.npy --mode fast --backend {backend}"));
    assert_eq!(matrix("cuda"), matrix("cpu"));
    // By the mock's events, each operation in the stream takes a millisecond.
    let timings = &shell.json("time exp --dtype bf16 --size 64 --subject ulplab,copy --backend cuda")["timings"];
    assert_eq!(
        [&timings[0]["ns_per_call"], &timings[1]["ns_per_call"]].map(|time| time.as_f64().unwrap().round()),
        [1e6; 2]
    );
    fs::write(shell.path("mine.cu"), crate::external::KERNELS).unwrap();
    let foreign = shell.json("audit square --dtype f32 --inputs edges --max-ulp 0.5 --subject cuda:mine.cu:twice");
    assert_eq!(foreign["results"][0]["gpu"], record["gpu"]);
    assert!(shell.stdout("list", 0).contains("available: a mock, not a GPU"));
    shell.refuses("eval exp 1 --backend cuda:1", "there is no GPU 1: the driver sees 1");

    let call = "eval exp 1 --dtype bf16 --backend cuda";
    for fault in ["no pool", "compiler"] {
        shell.export("MOCK_FAULT", fault);
        assert_eq!(shell.stdout(call, 0), "2.71875\n", "{fault}, with the kernel in the cache");
    }
    for entry in fs::read_dir(shell.path("cache")).unwrap() {
        fs::File::options().write(true).open(entry.unwrap().path()).unwrap().set_len(100).unwrap();
    }
    for (fault, cause) in [
        ("compiler", "could not compile a kernel:\nmock log"),
        ("no device", "there is no GPU 0: the driver sees 0"),
        ("mismatch", "no usable NVIDIA driver: mock error (CUDA error 803)"),
        ("old nvrtc", "version 11.0 is older than 12"),
        ("memory", "out of memory"),
        ("module", "could not load a kernel"),
        ("kernel", "CUDA error 700"),
    ] {
        shell.export("MOCK_FAULT", fault);
        shell.refuses(call, cause);
    }
    shell.export("ULPLAB_NVRTC", "/absent/libnvrtc.so.13");
    shell.refuses(call, "no usable NVRTC: /absent/libnvrtc.so.13");
    assert!(shell.stdout("list", 0).contains("not available: no usable NVRTC"));
}

#[test]
fn a_driver_that_lacks_a_function_is_refused() {
    with_mock("-DOLD_DRIVER").refuses("eval exp 1 --backend cuda", "libcuda lacks cuEventDestroy_v2");
}

#[test]
fn a_run_on_the_host_says_so_everywhere() {
    let mut shell = Shell::new();
    let json = shell.json("report --op reciprocal --dtype c32 --backend cuda-host");
    assert_eq!((&json["results"][0]["backend"], json["results"][0].get("gpu")), (&json!("cuda-host"), None));
    for name in ["index.html", "report.md"] {
        let text = shell.text_of(&format!("ulplab-report/{name}"));
        assert!(
            text.contains("ulplab (CUDA source run on the host)") && text.contains("--backend cuda-host"),
            "{name}"
        );
    }
    assert_eq!(shell.json("eval xlogy 0.0 2 --grad 1 --backend cuda-host"), shell.json("eval xlogy 0.0 2 --grad 1"));
    shell.export("CXX", "absent-compiler");
    shell.refuses("eval exp 1 --backend cuda-host", "no usable C++ compiler: absent-compiler");
}
