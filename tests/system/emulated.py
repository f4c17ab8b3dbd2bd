"""Emulated GPUs for tests. A switch such as warp=64 or hang="1:open" is NODEMARK_EMULATOR_WARP or _HANG."""
from harness import worker

WARPS = (32, 64)


def switches(**values):
    return {f"NODEMARK_EMULATOR_{key.upper()}": str(value) for key, value in values.items()}


def gpu_id(index=0):
    return f"gpu-00ee:{index:02x}:00.0"


def device(index=0):
    """What a worker needs to know of an emulated GPU."""
    return {"id": gpu_id(index), "kind": "gpu", "backend": "emulator", "pci_address": gpu_id(index)[4:],
            "usable": True}


def start_emulated(start, *arguments, settings=None, env=None, wait=True, **values):
    """A daemon of the `start` fixture whose GPUs are emulated; with `wait`, they are probed."""
    daemon = start(*arguments, settings={"gpu.backends": "emulator", **(settings or {})},
                   env={**switches(**values), **(env or {})})
    if wait:
        daemon.probed()
    return daemon


def run_emulated(benchmark, *param_sets, index=0, **values):
    """The result of a benchmark for each set of parameters, from one worker and without a daemon."""
    devices = [device(i) for i in range(int(values.get("devices", 1)))]
    requests = [{"op": "run", "device": devices[index], "benchmark": benchmark, "params": params,
                 "devices": devices, "mpi_launcher": None} for params in param_sets]
    answers = worker(*requests, env=switches(**values))
    assert [answer["type"] for answer in answers] == ["result"] * len(requests), answers
    return [answer["result"] for answer in answers]
