"""One shape through the real controller and log, with nodes that do nothing. Prints seconds and peak MB."""

import asyncio
import resource
import sys
import time
from pathlib import Path

from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.result import Result
from flowboard.domain.settings import Graph, RunRequest
from flowboard.engine.controller import Controller
from flowboard.engine.process import host
from flowboard.engine.starting.launch import create, prepare
from tests.benchmarks import shapes


class NoOp:
    def __init__(self, site):
        pass

    async def run(self, job, host):
        return Result(summary=job.contract.node)


async def main(name, project):
    nodes = [NodeSpec(id=node, run="true", needs=needs) for node, (_, needs) in shapes.named(name).items()]
    folder, lock = create(prepare(project, RunRequest(mode="graph", graph=Graph(goal=name, nodes=nodes))))
    began = time.perf_counter()
    controller = Controller(project, folder, attended=False, runner=NoOp)
    await host(controller, lock)
    seconds = time.perf_counter() - began
    assert len(controller.state.by_status["accepted"]) == len(nodes)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(seconds, peak / (1e6 if sys.platform == "darwin" else 1e3))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], Path(sys.argv[2])))
