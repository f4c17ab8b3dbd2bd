"""Made-up histories for a real daemon, and what it then says of them."""
import itertools
import time

from harness import made_up_result

GB = 1e9


class History:
    """Imports results one second apart, from `age` seconds ago on."""

    def __init__(self, daemon, age=86400, **fields):
        self.daemon = daemon
        self.fields = fields
        self.clock = itertools.count(int(time.time()) - age)

    def add(self, *gigabytes, **fields):
        """Imports a triad for each figure, and gives the health."""
        self.daemon.load([made_up_result(value * GB, next(self.clock), **{**self.fields, **fields})
                          for value in gigabytes])
        return self.daemon.get("/v1/health")

    def settle(self, gigabytes=100, **fields):
        return self.add(*[gigabytes] * 5, **fields)

    def fault(self, status, reason="it broke", **fields):
        return self.add(1, status=status, reason=reason, metrics={}, **fields)


def check_of(health, kind, device=None):
    """The one check of that kind."""
    (check, ) = [
        each for each in health["checks"] if each["kind"] == kind and device in (None, each["device"])
    ]
    return check


def events(daemon, **query):
    """(device, key, from, to) of each, oldest first."""
    found = daemon.get("/v1/events", **query)["events"]
    return [(event["device"], event["key"], event["from"], event["to"]) for event in reversed(found)]
