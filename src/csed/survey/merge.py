"""From checkpoints to the finished results, one part in memory at a time."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.lib.format import write_array_header_1_0
from numpy.typing import NDArray

from csed.arrays import Bools, Ints
from csed.errors import InputError
from csed.io.results.table import RowFormat, TableWriter, scatter
from csed.survey.batches import owners
from csed.survey.checkpoints import Checkpoints
from csed.survey.folder import Folder, flush
from csed.survey.inputs import Inputs
from csed.survey.products import Field
from csed.survey.report import Summary


def merge(folder: Folder, inputs: Inputs) -> Summary:
    """Write the table and the arrays of a folder that the caller holds, and remove its checkpoints."""
    checkpoints = folder.checkpoints()
    row, totals = RowFormat.of(inputs.layout.records([])), dict.fromkeys(inputs.fields, 0)
    missing, chi2 = np.ones(len(inputs), bool), np.empty(len(inputs))
    for part in checkpoints.parts():
        missing[part.rows] = False
        chi2[part.rows] = part.records["chi2"]
        row |= RowFormat.of(part.records)
        totals = {name: total + len(part.values[name]) for name, total in totals.items()}
    if missing.any():
        raise InputError(_unfinished(folder, inputs, checkpoints, missing))

    metadata = {**inputs.metadata, "CSEDFMT": inputs.format, "CSEDVER": ", ".join(folder.versions())}
    # The files are made among the checkpoints, where whatever a kill leaves behind is removed with them.
    with TemporaryDirectory(dir=checkpoints.folder) as temporary:
        scratch, summary, missing = Path(temporary), Summary(), np.ones(len(inputs), bool)
        with ExitStack() as stack:
            file = stack.enter_context((scratch / folder.table.name).open("wb"))
            table = TableWriter(file, inputs.layout, metadata, row, len(inputs))
            arrays = {
                name: stack.enter_context(_array_writer(scratch, name, field, len(inputs), totals[name]))
                for name, field in inputs.fields.items()
            }
            for part in checkpoints.parts():
                summary.add(part.records[missing[part.rows]])
                missing[part.rows] = False
                table.put(part.rows, part.records)
                for name, put in arrays.items():
                    put(part.rows, part.values[name], part.sizes[name])
        if missing.any():
            raise InputError(f"another csed removed the checkpoints of {folder.path} while they were merged")
        np.save(scratch / folder.chi2.name, chi2)
        folder.arrays.mkdir(exist_ok=True)
        for path in list(scratch.iterdir()):
            flush(path)
            if path.suffix == ".npy":
                path.replace(folder.arrays / path.name)
        folder.finish(scratch / folder.table.name)
    return summary


@contextmanager
def _array_writer(
    folder: Path, name: str, field: Field, galaxies: int, total: int
) -> Iterator[Callable[[Ints, NDArray[Any], Ints], None]]:
    """Yield a function that writes the values of some rows to ``.npy`` files, as `Results` reads them."""
    shape = (total,) if field.shape is None else (galaxies, *field.shape)
    with (folder / f"{name}.npy").open("wb") as file:
        header = {"descr": np.dtype(field.dtype).str, "fortran_order": False, "shape": shape}
        write_array_header_1_0(file, header)
        start = file.tell()
        if field.shape is not None:
            yield lambda rows, values, _: scatter(file, start, rows, values.reshape(len(rows), -1))
            return
        bounds = np.zeros((galaxies, 2), np.int64)

        def append(rows: Ints, values: NDArray[Any], sizes: Ints) -> None:
            stops = (file.tell() - start) // values.itemsize + np.cumsum(sizes)
            bounds[rows] = np.column_stack([stops - sizes, stops])
            file.write(values.data)

        yield append
        np.save(folder / f"{name}.bounds.npy", bounds)


def _unfinished(folder: Folder, inputs: Inputs, checkpoints: Checkpoints, missing: Bools) -> str:
    problem = f"{folder.path} lacks {np.count_nonzero(missing):,} of its {len(inputs):,} galaxies"
    count = checkpoints.shard_count()
    if count == 1:
        return f"{problem}: run the same csed fit again"
    shards = np.unique(owners(inputs.photometry["redshift"], count)[missing])
    # In the notation of sbatch --array, so that it can be pasted there.
    runs = np.split(shards, np.flatnonzero(np.diff(shards) > 1) + 1)
    listed = ",".join(f"{run[0]}-{run[-1]}" if len(run) > 2 else ",".join(map(str, run)) for run in runs)
    return f"{problem}. Missing or unfinished: shard{'s' * (len(shards) > 1)} {listed} of {count}"
