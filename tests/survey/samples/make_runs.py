"""Have a released csed write the folders that later ones must still open and finish.

    python make_runs.py PROGRAM

PROGRAM is that release's ``csed``. The folders go into ``runs-VERSION.tar.xz`` and
``drawn-VERSION.tar.xz``, which then never change.
"""

import json
import subprocess
import sys
import tarfile
import tempfile
from functools import partial
from pathlib import Path

BANDS = ["galex_NUV", "sdss_g0", "twomass_Ks", "wise_w3", "herschel_spire_250"]
HEADER = ",".join(["id", "redshift", *(f"{band},{band}_err" for band in BANDS)])
# The meanings of a zero and of a -99 with an error differ between releases.
ROWS = """\
spiral,0.1,3.1e-5,3e-6,2.2e-4,1e-5,9.1e-4,6e-5,3.0e-3,3e-4,6.2e-2,8e-3
zero,0.1,1.2e-5,2e-6,1.6e-4,1e-5,8.5e-4,6e-5,1.2e-3,2e-4,0,9e-3
α-1,0.1,1.6e-5,2e-6,5.1e-4,4e-5,3.9e-3,3e-4,1.4e-2,1e-3,5.0e-1,4e-2
marker,0.1,-99,2e-6,3.0e-4,2e-5,2.1e-3,1e-4,9.0e-4,2e-4,1.1e-2,6e-3
nowhere,,3.1e-5,3e-6,2.2e-4,1e-5,9.1e-4,6e-5,3.0e-3,3e-4,6.2e-2,8e-3
both,0.1,0,2e-6,2.7e-4,2e-5,1.1e-3,1e-4,2.0e-3,2e-4,-99,7e-3
"""
KINDS = {
    "refined": ["--sfh", "--keep-weights"],
    "plain": ["--no-refine", "--sfh"],
    "legacy": ["--legacy", "--library", "highz"],
}


def run_in(folder, program, *words):
    subprocess.run([program, *words], cwd=folder, check=True)


def make_runs(program, folder):
    csed = partial(run_in, folder, program)
    (folder / "catalog.csv").write_text(f"{HEADER}\n{ROWS}")
    (folder / "options.json").write_text(json.dumps(KINDS))
    for kind, options in KINDS.items():
        fit = ["fit", "catalog.csv", "--threads", "1", *options, "--out"]
        csed(*fit, kind)
        csed(*fit, f"{kind}-killed", "--shard", "1/3")
        with subprocess.Popen([program, *fit, f"{kind}-killed"], cwd=folder, stderr=subprocess.PIPE) as run:
            next(line for line in run.stderr if line.startswith(b"Going on"))
            run.kill()
        assert not (folder / f"{kind}-killed" / "results.fits").exists()
        if kind != "legacy":
            csed("sfh", kind)
            for shard in ("1/2", "2/2"):
                csed(*fit, f"{kind}-shards", "--shard", shard)
    csed("sfh", "refined", "--step", "0.5", "--window", "0,1e8", "--out", "redone.fits")
    csed("plot", "plain", "spiral", "--format", "pdf", "--parameters", "log_mstar")
    for path in folder.glob("legacy*/*.sed"):
        if path.stem != "spiral":
            path.unlink()


def make_drawn(program, folder):
    """A galaxy so precise that too few of the library's models fit it, and others are drawn."""
    csed = partial(run_in, folder, program)
    precise = "precise,0.1,3.1e-5,3e-7,2.2e-4,2e-6,9.1e-4,9e-6,3.0e-3,3e-5,6.2e-2,6e-4"
    (folder / "precise.csv").write_text(f"{HEADER}\n{precise}\n")
    csed("fit", "precise.csv", "--error-floor", "0.01", "--keep-weights", "--out", "drawn")
    csed("sfh", "drawn", "--step", "0.5", "--window", "0,1e8", "--out", "drawn.fits")


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    program = sys.argv[1]
    version = subprocess.check_output([program, "--version"], text=True).split()[-1]
    for name, make in {"runs": make_runs, "drawn": make_drawn}.items():
        if not (path := Path(__file__).with_name(f"{name}-{version}.tar.xz")).exists():
            with tempfile.TemporaryDirectory() as scratch:
                make(program, Path(scratch))
                with tarfile.open(path, "x:xz") as archive:
                    archive.add(scratch, ".", filter=anonymous)
