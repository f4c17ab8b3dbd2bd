"""nodemark compare, as its users run it."""
import json
import os
import subprocess

import numpy as np
import pytest

from elements import encode
from emulated import gpu_id, switches
from harness import BUILD, SANITIZED, program

GRID = np.arange(1, 13, dtype=np.float32).reshape(3, 4)


@pytest.fixture
def compare(tmp_path):
    """Saves each array as .npy and each bytes object raw, and runs the command; a path is used as it is."""
    def run(result, reference, *options, **more):
        paths = []
        for name, data in ("result", result), ("reference", reference):
            path = tmp_path / (name + (".bin" if isinstance(data, bytes) else ".npy"))
            if isinstance(data, bytes):
                path.write_bytes(data)
            elif isinstance(data, np.ndarray):
                np.save(path, data)
            else:
                path = data
            paths.append(path)
        return program("nodemark", "compare", *paths, *options, **more)

    return run


def summary(done, status):
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def refusal(done, status=2):
    assert (done.returncode, done.stdout) == (status, ""), done.stderr
    return done.stderr


def test_a_real_product_passes_with_its_accumulations_and_not_without(compare):
    rng = np.random.default_rng(2)
    a, b = rng.normal(size=(2, 32, 2048)).astype(np.float32)
    result = sum(np.outer(a[:, k], b[:, k]) for k in range(2048))
    reference = (a.astype(np.float64) @ b.T.astype(np.float64)).astype(np.float32)
    found = summary(compare(result, reference, "--accumulations", 2048, "--json"), 0)
    assert found["passed"] and not found["vacuous"] and found["first_error_index"] is None
    assert (found["total"], found["shape"], found["rtol"]) == (1024, [32, 32], 2048 * 2**-24)
    assert found["atol"] == found["rtol"] * float(np.abs(reference).max())
    assert summary(compare(result, reference, "--json"), 1)["error_count"] > 0


@pytest.mark.parametrize("order, index", [("C", 6), ("F", 7)])
def test_the_first_error_is_shown_with_its_subscripts(compare, order, index):
    result = GRID.copy(order)
    result[1, 2] = np.nan
    done = compare(result, GRID.copy(order), "--rtol", "1e-3")
    assert done.returncode == 1
    for part in "FAILED: 1 of 12 f32", f"element {index}, at [1,2]", "nan (0x7fc00000)", "7 (0x40e00000)":
        assert part in done.stdout


def test_an_all_zero_result_says_why_it_fails(compare):
    done = compare(0 * GRID, GRID, "--atol", 100)
    assert done.returncode == 1 and "the result is all zeros" in done.stdout


def test_a_vacuous_tolerance_never_passes(compare):
    half = GRID.astype(np.float16)
    assert "wider accumulator" in refusal(compare(half, half, "--accumulations", 4096))
    found = summary(compare(half, half, "--accumulations", 4096, "--json"), 2)
    assert found["vacuous"] and not found["passed"]
    assert compare(half, half, "--accumulations", 4096, "--accumulator", "f32").returncode == 0


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "i4"])
def test_byte_orders_may_differ(compare, dtype):
    result = GRID.astype(">" + dtype)
    result[2, 3] = 14
    found = summary(compare(result, GRID.astype("<" + dtype), "--exact", "--json"), 1)
    assert (found["error_count"], found["max_error"], found["first_error"]["result"]["value"]) == (1, 2, "14")


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_each_version_is_read_under_any_name(compare, tmp_path, version):
    path = tmp_path / os.fsdecode(b"caf\xe9 \n.dat")
    with open(path, "wb") as file:
        np.lib.format.write_array(file, GRID, version)
    assert summary(compare(path, GRID, "--json"), 0)["total"] == 12


@pytest.mark.parametrize("shape, total", [((), 1), ((0,), 0), ((3, 0), 0), ((1, 5, 1), 5)])
def test_odd_shapes(compare, shape, total):
    assert summary(compare(np.ones(shape), np.ones(shape), "--json"), 0)["total"] == total


@pytest.mark.parametrize("dtype, descr", [("bf16", "V2"), ("bf16", "i2"), ("e4m3", "u1"), ("e5m2", "V1")])
def test_types_that_numpy_lacks_need_naming(compare, dtype, descr):
    result, reference = encode(dtype, [1, -3]), encode(dtype, [1, 2]).view(descr)
    assert "--dtype" in refusal(compare(reference, reference))
    for form in result.view(descr), result.tobytes():
        assert summary(compare(form, reference, "--dtype", dtype, "--json"), 1)["max_error"] == 5


@pytest.mark.parametrize("result, reference, options, cause", [
    (GRID, GRID.reshape(4, 3), [], "the result is (3, 4) and the reference (4, 3)"),
    (GRID, GRID.ravel(), [], "the reference (12,)"),
    (GRID, np.asfortranarray(GRID), [], "the reference in Fortran order"),
    (GRID, GRID.view(np.int32), [], "the result is f32 and the reference i32"),
    (GRID, GRID, ["--dtype", "i32"], "its type is f32, but --dtype says i32"),
    (GRID.astype(np.int64), GRID, [], "'<i8', is not supported"),
    (GRID.astype(object), GRID, [], "is not supported"),
    (GRID.tobytes(), GRID.tobytes(), [], "--dtype"),
    (GRID.tobytes()[:-1], GRID.tobytes()[:-1], ["--dtype", "f32"], "truncated"),
    (GRID.tobytes()[:-4], GRID.tobytes(), ["--dtype", "f32"], "11 elements and the reference 12"),
    (GRID, GRID, ["--dtype", "f33"], "f33"),
    (GRID, GRID, ["--rtol", "-1"], "--rtol must be 0 or more"),
    (GRID, GRID, ["--atol", "nan"], "--atol"),
    (GRID, GRID, ["--accumulations", "0"], "accumulations must be 1 or more"),
    (GRID, GRID, ["--rtol", "0.1", "--accumulations", "4"], "one kind of tolerance"),
    (GRID, GRID, ["--device", "gpu99"], "gpu99"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_what_cannot_be_compared_is_refused(compare, result, reference, options, cause):
    assert cause in refusal(compare(result, reference, *options))


@pytest.mark.parametrize("length", [0, 3, 9, 60, 128, 172])
def test_a_truncated_file_does_not_even_pass_against_itself(compare, tmp_path, length):
    path = tmp_path / "cut.npy"
    np.save(path, GRID)
    os.truncate(path, length)
    assert "cut.npy: it is truncated" in refusal(compare(path, path, "--dtype", "f32"))


def test_what_is_not_an_array_file_is_refused(compare, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    np.savez(tmp_path / "many.npz", GRID)
    for name, cause in ("fifo", "regular"), (".", "regular"), ("many.npz", "unzip"), ("absent", "No such"):
        assert cause in refusal(compare(tmp_path / name, GRID))


def test_a_gpu_compares_and_a_broken_one_gives_no_verdict(compare):
    options = "--device", gpu_id(1), "--backend", "emulator", "--json"
    found = summary(compare(GRID + (GRID == 5), GRID, *options, env=switches(devices=2)), 1)
    assert (found["device"], found["first_error"]["subscripts"]) == (gpu_id(1), [1, 0])
    assert "cannot" in refusal(compare(GRID, GRID, *options, env=switches(devices=2, fail="1:kernel")), 3)
    hung = compare(GRID, GRID, *options, "--timeout", "1s", env=switches(devices=2, hang="1:kernel"))
    assert "no answer in 1 s" in refusal(hung, 3)


@pytest.mark.skipif(SANITIZED, reason="the sanitizers take memory of their own")
def test_memory_does_not_grow_with_the_files(tmp_path):
    count = 100_000_000
    for name, last in ("result", 2), ("reference", 1):
        with open(tmp_path / name, "wb") as file:
            file.seek(4 * (count - 1))
            file.write(np.float32(last).tobytes())
    # Through GNU time, because a child's peak would include this interpreter's from before the exec.
    command = ["/usr/bin/time", "-f", "%M", BUILD / "nodemark", "compare", "result", "reference",
               "--dtype", "f32", "--atol", "0.5", "--json"]
    if not os.path.exists(command[0]):
        pytest.skip("GNU time is not installed")
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert summary(done, 1)["first_error_index"] == count - 1
    assert int(done.stderr.split()[-1]) < 64 * 1024
