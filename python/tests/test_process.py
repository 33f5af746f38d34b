"""The lab as a guest in someone else's process."""

import ctypes.util
import multiprocessing
import os
import platform
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ulplab


def python(program):
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout


def test_the_package_needs_neither_pytorch_nor_jax():
    program = """
import sys
import ulplab.pytest_plugin
print(sorted({"numpy", "ulplab._native"} & sys.modules.keys()))
import numpy as np
print(ulplab.audit(np.negative, "-x", dtype="f16").grade, sorted({"torch", "jax", "ml_dtypes"} & sys.modules.keys()))
"""
    assert python(program) == "[]\ncorrectly_rounded []\n"


def test_every_public_name_loads():
    assert all(getattr(ulplab, name) for name in ulplab.__all__)


@pytest.mark.skipif((sys.platform, platform.machine()) != ("linux", "x86_64"), reason="it sets the SSE control word")
def test_flushing_and_another_rounding_change_no_result():
    libm = ctypes.CDLL(ctypes.util.find_library("m"))
    x = np.array([1e-40, 3e-39, 3.0, 7.0, -100.0], np.float32)

    def outcome():
        exp = ulplab.kernels.exp(x)
        results = [exp, ulplab.exact("x / 3", x), ulplab.exact("cumsum", x)]
        return [result.tobytes() for result in results], ulplab.judge(exp, "exp", x).record()

    def under_another_state():
        state = (ctypes.c_uint32 * 8)()
        libm.fegetenv(state)
        # Flush to zero, round upwards, and read subnormals as zero.
        state[7] |= 0x8000 | 0x4000 | 0x40
        libm.fesetenv(state)
        assert not (x * np.float32(1))[:1].view(np.uint32)[0]
        # A call from within a kernel starts new threads, which inherit the state.
        found = []
        ulplab.audit(lambda y: (found or found.append(outcome()), -y)[1], "-x", dtype=np.float16)
        return found[0], outcome()

    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(under_another_state).result() == (outcome(), outcome())


def test_ctrl_c_ends_a_long_judgement_which_holds_no_gil():
    # A shell starts its background jobs with Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Each of these needs MPFR, so the whole would take many minutes.
    x = np.linspace(1, 9, 2**22)
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        ulplab.exact("digamma(lgamma(x) + 2) * erfc(digamma(x))", x)
    assert ulplab.exact("x + 1", x[:1]).tolist() == [2]


def test_ctrl_c_within_a_kernel_ends_its_audit():
    def kernel(x):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ulplab.audit(kernel, "exp", dtype=np.float32)


def test_threads_may_judge_at_once():
    x = np.arange(1, 2001, dtype=np.float32)
    with ThreadPoolExecutor(4) as threads:
        verdicts = threads.map(lambda n: ulplab.judge(x * (2 + n % 2), "2 * x", x).passed, range(16))
    assert list(verdicts) == [True, False] * 8


def _exit_with_exp():
    os._exit(int(ulplab.kernels.exp(np.ones(2**18))[0]))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_gets_threads_of_its_own():
    ulplab.kernels.exp(np.ones(2**18))
    child = multiprocessing.get_context("fork").Process(target=_exit_with_exp, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 2


def test_the_command_runs_c_and_python_subjects(tmp_path):
    for subject in f"c:{ctypes.util.find_library('m')}:sqrtf", "numpy:numpy.sqrt":
        words = f"audit sqrt --dtype f32 --inputs edges --subject {subject} --require correct-rounding".split()
        done = subprocess.run([sys.executable, "-m", "ulplab", *words], capture_output=True, text=True, cwd=tmp_path)
        assert (done.returncode, done.stdout.split(":")[0]) == (0, "Correctly rounded"), done.stderr
