"""What test_training.py has two ranks do. One launch does it all, because a launch takes seconds."""

# ruff: noqa: E402
import gc

gc.disable()  # it would spend seconds walking torch's modules as they load

import itertools
import json
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

import toy_task
from torch import distributed

from notelake.cli.main import app
from notelake.support.errors import NotelakeError
from notelake.training import loop, run


def main(folder, shards):
    run.FACTORIES["toy"] = toy_task.FACTORY
    rank, said = int(os.environ["RANK"]), []
    command = f"train open --model toy --steps 8 --accumulate 2 --out {folder.name}/ddp"
    app(command.split(), standalone_mode=False)

    meeting = (folder / "meeting").resolve().as_uri()
    distributed.init_process_group("gloo", meeting, rank=rank, world_size=2)
    run.train("open", "toy", folder / "fsdp", steps=8, accumulate=2, parallel="fsdp")
    for parallel in ("ddp", "fsdp"):
        broken = ("open", "toy", folder / f"{parallel}-broken")
        options = {"steps": 8, "accumulate": 2, "parallel": parallel}
        with toy_task.at_loss(3, lambda: rank and signal.raise_signal(signal.SIGTERM)):
            try:
                run.train(*broken, **options)
            except SystemExit as stop:
                said.append(stop.code)
        with toy_task.at_loss(5, toy_task.die), suppress(toy_task.Killed):
            run.train(*broken, **options)
        validate_every_s, loop.VALIDATE_EVERY_S = loop.VALIDATE_EVERY_S, 0
        run.train(*broken, **options)
        loop.VALIDATE_EVERY_S = validate_every_s
    if shards:
        run.train(shards, "cadence-tiny", folder / "cadence", parallel="fsdp", **toy_task.BRIEF)

    clock = itertools.count(step=1 + 2 * rank).__next__  # rank 1's runs three times as fast
    timed = run.train("open", "toy", folder / "timed", minutes=0.2, clock=clock)
    said.append(timed.provenance.details["step"])
    try:
        run.train("open", "toy", folder / "timed", steps=1)
    except NotelakeError:
        said.append("refused")
    (folder / f"rank-{rank}.json").write_text(json.dumps(said))
    distributed.destroy_process_group()


if __name__ == "__main__":
    main(Path(sys.argv[1]), "".join(sys.argv[2:]))
    gc.freeze()
