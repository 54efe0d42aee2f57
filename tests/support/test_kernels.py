import subprocess
import sys

from notelake.features.rehearsal import rehearse
from notelake.support.kernel_cache import KernelCache

CALLER = """
import sys
from notelake.support.jit import kernel
from notelake.support.kernel_cache import at_first_compilation
from . import constants
from .callee import shifted

@kernel
def scaled(x):
    return shifted(x) * constants.SCALE

told = []
with at_first_compilation(lambda: told.append(1)):
    print(scaled(1), "numba.np.arraymath" in sys.modules, len(told))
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
        output = subprocess.check_output(command, cwd=tmp_path, text=True)
        result, has_compiler, n_told = output.split()
        assert int(n_told) == (has_compiler == "True")
        return int(result), bool(int(n_told))

    assert run(shift=1, scale=10) == (20, True)
    assert run(shift=1, scale=10) == (20, False)
    assert run(shift=2, scale=10) == (30, True)
    assert run(shift=2, scale=11) == (33, True)


def test_a_rehearsal_asks_for_the_very_kernels_of_a_build(example_build, monkeypatch):
    def refuse(cache, signature, context):
        raise AssertionError(f"A build has no {cache} for {signature}.")

    monkeypatch.setattr(KernelCache, "load_overload", refuse)
    rehearse(with_analysis=False)
