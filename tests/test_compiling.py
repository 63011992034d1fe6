"""The cache of compiled code, tried on a copy of the package in other processes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import skbandit

# This is the smallest entry point, and it calls a function in another file.
PROGRAM = """
import numpy as np
from skbandit._core.rows import NO_COLUMNS, Rows, fingerprints
keys = np.zeros(1, np.int64)
fingerprints(Rows(np.ones(2), NO_COLUMNS, np.array([0, 2])), keys)
print(keys[0] == 7, sum(fingerprints.stats.cache_hits.values()))
"""


@pytest.fixture
def package(tmp_path):
    source = Path(skbandit.__file__).parent
    ignore = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(source, tmp_path / "skbandit", ignore=ignore)


def run(package, program=PROGRAM, **environment):
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | environment
    command = [sys.executable, "-c", program]
    return subprocess.check_output(command, cwd=package.parent, env=environment, text=True).split()


def test_cache_is_used_until_any_compiled_source_changes(package):
    assert run(package) == ["False", "0"]
    assert run(package) == ["False", "1"]
    callee = package / "_core" / "numerics.py"
    callee.write_text(callee.read_text() + "mix = compiled(lambda key, value: 7)")
    assert run(package) == ["True", "0"]


def test_works_with_no_writable_cache_folder(package):
    for source in package.rglob("__init__.py"):  # a file in the way stops even root
        (source.parent / "__pycache__").touch()
    blocked = str(package / "__pycache__")
    assert run(package, HOME=blocked, XDG_CACHE_HOME=blocked) == ["False", "0"]
    assert not list(package.parent.rglob("*.nbi"))


def test_importing_compiles_nothing(package):
    program = """
from numba.core import event
with event.install_recorder("numba:compile") as recorder:
    import skbandit
print(len(recorder.buffer))
"""
    assert run(package, program) == ["0"]


def test_every_model_learns_without_the_compiler(package):
    program = f"""
import sys, warnings
sys.path.append({str(Path(__file__).parent)!r})
from conftest import LEARNERS, blobs, make, serve
warnings.simplefilter("error", RuntimeWarning)
X, y = blobs(500, noise=0.2)
for name in LEARNERS:
    clf = make(name).fit(X[:380], y[:380])
    serve(clf, X[380:400], y[380:400], 10)
    print(clf.score(X[400:], y[400:]))
"""
    scores = run(package, program, NUMBA_DISABLE_JIT="1")
    assert min(map(float, scores)) > 0.7
