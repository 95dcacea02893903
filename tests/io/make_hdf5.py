"""Write the HDF5 files of test_other_formats.py. It needs h5py, which csed and its tests do not."""

from pathlib import Path

import h5py
from astropy.table import Column, Table

table = Table({"id": [7, 8], "z": [0.1, 0.25]})
for name, value in (("W1", 2.0), ("e_W1", 0.5)):
    table[name] = Column([value, -99.0], unit="mJy")
table.write(Path(__file__).with_name("astropy.hdf5"), path="data", serialize_meta=True, overwrite=True)

with h5py.File(Path(__file__).with_name("arrays.hdf5"), "w") as file:
    for name, column in table.columns.items():
        dataset = file.create_dataset(f"photometry/{name}", data=column.value, compression="gzip")
        if column.unit:
            dataset.attrs["units"] = str(column.unit)
