import os
import signal
import subprocess
import sys
import time

import pytest


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_ends_a_wait_for_standard_input_and_leaves_no_file(tmp_path):
    with subprocess.Popen(
        [sys.executable, "-m", "ogive", "describe", "-", "--memory", "1MB"],
        stdin=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write(b"x\n" + b"1.5\n" * 5_000_000)
        process.stdin.flush()
        time.sleep(0.3)  # So that the signal finds it waiting.
        assert list(tmp_path.iterdir())
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 128 + signal.SIGINT
    assert not list(tmp_path.iterdir())
