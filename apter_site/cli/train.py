"""`apter train`: trains one run of a site."""

import logging
import os
import sys
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path

from apter.backends import LOCAL_EXTRA_MESSAGE
from apter.errors import ApterError, InvalidInputError
from apter.training.client import RunClient
from apter.training.status import StatusWriter
from workspace.jobs.processes import watch_parent_process


def run_train(options: Namespace) -> None:
    """Train in this process, or start the run's processes if it has several and this is not one of them."""
    if options.supervised:
        watch_parent_process(lambda: os._exit(1))
    token = os.environ.get("APTER_RUN_TOKEN")
    if not token:
        raise InvalidInputError("Set APTER_RUN_TOKEN to the run's token.")
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    run_directory = options.run_directory or Path(f"apter-run-{options.run_id}")
    world_size = int(os.environ.get("WORLD_SIZE", 0))
    status_writer = StatusWriter(run_directory)
    with status_writer.record_errors():
        if not find_spec("trl"):
            raise ApterError(LOCAL_EXTRA_MESSAGE)
        client = RunClient(options.site, options.run_id, token, on_retry=status_writer.set_retry_message)
        inputs = client.get_inputs()
        process_count = inputs.config.process_count
        if process_count > 1 and not world_size:
            _launch_processes(process_count)
            return
        if world_size not in (0, process_count):
            raise InvalidInputError(f"This run is set to {process_count} processes, but {world_size} were started.")
        from apter.training.run import train_policy

        train_policy(client, inputs, run_directory)
    if world_size:
        # The process group's threads can abort the interpreter as it shuts down.
        os._exit(0)


def _launch_processes(process_count: int) -> None:
    """Run this command in `process_count` processes, through torch's launcher, which serves GPUs and CPUs alike."""
    import torch.distributed.run
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError

    gpu_count = torch.cuda.device_count()
    if 0 < gpu_count < process_count:
        raise InvalidInputError(f"This run needs {process_count} GPUs, but the worker has {gpu_count}.")
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, torch.get_num_threads() // process_count)))
    launcher_options = ["--standalone", "--local-addr=127.0.0.1", f"--nproc-per-node={process_count}"]
    try:
        torch.distributed.run.main([*launcher_options, "--module", "apter_site", "--", *sys.argv[1:]])
    except ChildFailedError:
        sys.exit(1)
