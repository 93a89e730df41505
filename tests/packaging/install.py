"""Install graphrec into a fresh environment outside the checkout, and run the demo there.

    python tests/packaging/install.py [wheel] [sdist] [git]

The wheel is built from the sdist, so that route also shows that the sdist is complete. The git
route installs what is committed.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).parents[2]
ROUTES = ("wheel", "sdist", "git")
CHECK = """
import importlib.resources, pathlib, sys
import graphrec, graphrec_ext, graphrec_plugins
from graphrec.config.registry import installed

for package in (graphrec, graphrec_ext, graphrec_plugins):
    home = pathlib.Path(package.__file__).parent
    assert home.is_relative_to(sys.prefix) and (home / "py.typed").exists(), home
    for module in home.glob("*.so"):
        assert (home / f"{module.name.split('.')[0]}.pyi").exists(), module
assert (importlib.resources.files("graphrec") / "evaluation" / "report.html").is_file()
assert (importlib.resources.files("graphrec_plugins") / "verifiers" / "judge.npz").is_file()
assert not installed().failures, installed().failures
"""


def call(folder, *command):
    """Run a command that cannot see the checkout, and return what it prints."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(
            f"{' '.join(map(str, command))} failed:\n{done.stdout[-3000:]}{done.stderr[-3000:]}"
        )
    return done.stdout


def source(route, folder):
    """What to hand to pip."""
    if route == "git":
        return f"git+{ROOT.as_uri()}"
    # A copy, since the list of files that an earlier build left behind would hide an omission.
    leftovers = shutil.ignore_patterns(".*", "build", "dist", "*.egg-info", "*.so", "__pycache__")
    copy = shutil.copytree(ROOT, folder / "source", ignore=leftovers)
    call(folder, sys.executable, "-m", "build", *["--sdist"] * (route == "sdist"), "--outdir", "dist", copy)
    return next(folder.glob("dist/*.whl" if route == "wheel" else "dist/*.tar.gz"))


def install_and_run(route, folder):
    """Return what the installed `graphrec demo` prints."""
    venv.create(folder / "env", with_pip=True)
    python, graphrec = folder / "env/bin/python", folder / "env/bin/graphrec"
    call(folder, python, "-m", "pip", "install", "--no-compile", source(route, folder))
    call(folder, python, "-c", CHECK)
    return call(folder, graphrec, "demo")


if __name__ == "__main__":
    if set(sys.argv[1:]) - set(ROUTES):
        sys.exit(__doc__)
    for chosen in sys.argv[1:] or ROUTES:
        with tempfile.TemporaryDirectory() as scratch:
            print(f"== {chosen}\n{install_and_run(chosen, Path(scratch))}", flush=True)
