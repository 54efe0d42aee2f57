import subprocess
import sys

CALLER = """
import sys
from notelake.support.jit import kernel
from . import constants
from .callee import shifted

@kernel
def scaled(x):
    return shifted(x) * constants.SCALE

print(scaled(1), "numba.np.arraymath" in sys.modules)
"""
CALLEE = "from notelake.support.jit import kernel\n@kernel\ndef shifted(x):\n    return x + {}\n"


def test_a_kernel_loads_without_the_compiler_until_anything_in_it_changes(tmp_path):
    package = tmp_path / "sums"
    package.mkdir()
    (package / "caller.py").write_text(CALLER)

    def run(shift, scale):
        (package / "callee.py").write_text(CALLEE.format(shift))
        (package / "constants.py").write_text(f"SCALE = {scale}")
        command = [sys.executable, "-B", "-c", "import sums.caller"]
        result, has_compiled = subprocess.check_output(command, cwd=tmp_path, text=True).split()
        return int(result), has_compiled == "True"

    assert run(shift=1, scale=10) == (20, True)
    assert run(shift=1, scale=10) == (20, False)
    assert run(shift=2, scale=10) == (30, True)
    assert run(shift=2, scale=11) == (33, True)
