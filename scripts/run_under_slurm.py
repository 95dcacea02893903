"""Run the job scripts of docs/surveys.md under a real Slurm, and compare each result with a plain run.

    apt-get install slurmctld slurmd slurm-client munge openmpi-bin iproute2
    unshare --net python scripts/run_under_slurm.py CATALOG FOLDER [node array mpi dask]

As root, with csed, mpi4py and distributed installed. The cluster is this machine alone, in a network
namespace that has only the loopback. CATALOG should take one core about half a minute.
"""

import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from astropy.table import Table

MANUAL = Path(__file__).resolve().parents[1] / "docs" / "surveys.md"
PATIENCE = 280  # seconds
# The node claims what the scripts ask for, whatever the machine has.
SETTINGS = """\
ClusterName=csed
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket,cred_expire=5
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=1000
SchedulerParameters=batch_sched_delay=0,sched_interval=2
SlurmdParameters=config_overrides
MailProg=/bin/true
NodeName={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=8192
PartitionName=all Nodes=ALL Default=YES
"""
# Open MPI shuns both root and the loopback unless it is told otherwise.
ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
}


def shell(command: str) -> str:
    return subprocess.run(command, shell=True, check=True, text=True, stdout=subprocess.PIPE).stdout.strip()


def until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.2)


def block(words: str) -> str:
    """The manual's script that has these words."""
    (found,) = (each for each in re.findall(r"```bash\n(.*?)```", MANUAL.read_text(), re.S) if words in each)
    return found


@contextmanager
def cluster(folder: Path) -> Iterator[None]:
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this under unshare --net"
    # glibc resolves no IPv4 name for Slurm unless there is an address besides 127.0.0.1.
    shell("ip link set lo up && ip address add 127.0.0.2/8 dev lo")
    folder.mkdir(parents=True)
    (folder / "slurm.conf").write_text(SETTINGS.format(host=socket.gethostname(), folder=folder))
    os.environ.update(ENVIRONMENT, SLURM_CONF=str(folder / "slurm.conf"))
    shell(f"mungekey --keyfile {folder}/munge.key")
    munge = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")]
    daemons = []
    with (folder / "log").open("w") as log:

        def start(*command: str) -> None:
            daemons.append(subprocess.Popen(command, stdout=log, stderr=log))

        try:
            start("munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *munge)
            until((folder / "munge.socket").exists)
            start("slurmctld", "-D")
            start("slurmd", "-D")
            until(lambda: shell("sinfo --noheader --format %t") == "idle")
            try:
                yield
            finally:
                shell("scancel --user root")
                until(is_idle)
        finally:
            for daemon in reversed(daemons):
                daemon.terminate()
                daemon.wait()


def is_idle() -> bool:
    return not shell("squeue --noheader")


def submit(name: str) -> str:
    Path(f"{name}.sh").write_text(block(f"--job-name=csed-{name}\n"))
    return shell(f"sbatch --parsable {name}.sh")


def requeue(job: str) -> None:
    """Have Slurm kill a running job and start it again, as after preemption."""
    assert shell(f"squeue --noheader --jobs {job} --format %t") == "R", f"{job} has already ended"
    shell(f"scontrol requeue {job}")


def log_has(job: str, words: str) -> bool:
    return any(words in path.read_text() for path in Path().glob(f"slurm-{job}.out"))


def node() -> None:
    submit("node")


def array() -> None:
    """One task is requeued. Another is cancelled, and submitted again once the merge has named it."""
    Path("array.sh").write_text(block("--job-name=csed-array\n"))
    job = shell(f"{block('--dependency').strip()} >/dev/null; echo $array")
    until(lambda: log_has(f"{job}_3", "Galaxies:"))
    requeue(f"{job}_3")
    until(lambda: log_has(f"{job}_7", "Galaxies:"))
    shell(f"scancel {job}_7")
    until(is_idle)
    assert log_has("*", "Missing or unfinished: shard 7 of")
    shell("sbatch --wait --array=7 array.sh && csed merge out")


def mpi() -> None:
    """It is requeued once it has saved some work, and goes on from that."""
    job = submit("mpi")
    until(lambda: any(Path("out").glob("**/[0-9]*.npz")) or is_idle())
    requeue(job)
    until(is_idle)
    assert log_has(job, "Going on from")


def dask() -> None:
    submit("dask")


def fitted(folder: Path) -> bytes:
    return Table.read(folder / "out" / "results.fits", mask_invalid=False).as_array().tobytes()


if __name__ == "__main__":
    catalog, top = Table.read(sys.argv[1]), Path(sys.argv[2]).resolve()
    routes = {route.__name__: route for route in (node, array, mpi, dask)}

    def enter(name: str) -> None:
        (top / name).mkdir(parents=True, exist_ok=name == "plain")
        os.chdir(top / name)
        catalog.write("catalog.fits", overwrite=True)

    enter("plain")
    shell("csed fit catalog.fits --out out --threads 1")
    with cluster(top / f"slurm-{os.getpid()}"):
        for name in sys.argv[3:] or routes:
            enter(name)
            routes[name]()
            until(is_idle)
            assert fitted(top / name) == fitted(top / "plain"), f"{name} gave another table"
            print(f"{name}: the same table as a plain run", flush=True)
