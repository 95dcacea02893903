import ast
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from csed.npy import map_array, read_arrays


def test_threads_never_parse_headers_at_once(tmp_path, monkeypatch):
    np.save(tmp_path / "one.npy", [1, 2])
    np.savez(tmp_path / "two.npz", first=[3], second=[1, 2])
    parse, steps = ast.parse, []

    def slow_parse(*arguments, **keywords):
        steps.append("begin")
        time.sleep(0.002)
        steps.append("end")
        return parse(*arguments, **keywords)

    readers = [lambda: map_array(tmp_path / "one.npy"), lambda: read_arrays(tmp_path / "two.npz")["second"]]
    with monkeypatch.context() as patch, ThreadPoolExecutor(8) as pool:
        patch.setattr(ast, "parse", slow_parse)
        arrays = list(pool.map(lambda read: read().tolist(), readers * 8))
    assert arrays == [[1, 2]] * 16
    assert steps[:2] == ["begin", "end"]
    assert steps == ["begin", "end"] * (len(steps) // 2)


def test_records_with_many_columns_are_read(tmp_path):
    records = np.ones(2, [(f"column_{k}", "f4") for k in range(2000)])
    np.savez(tmp_path / "wide.npz", records=records)
    np.testing.assert_array_equal(read_arrays(tmp_path / "wide.npz")["records"], records)
