"""Takes commands through an engine's parser and its validation, on a GPU that is pretended.

check_serve.py runs it with the engine's Python, and gives the jobs as JSON on standard input. No
weights are loaded and no kernel is run. A command for a GPU without a compute capability is only
parsed.
"""

import functools
import gc
import importlib.machinery
import json
import logging
import os
import sys
import traceback
import types
import warnings
from collections.abc import Callable
from importlib import import_module, metadata
from typing import Any
from unittest import mock

Job = dict[str, Any]
MIB = 1 << 20
# What needs a GPU to load, or is not installed for that reason.
ABSENT = ("vllm._C", "vllm._moe_C", "vllm.vllm_flash_attn._", "sgl_kernel", "torchvision", "cv2")


class Blanks:
    """An importer that gives a module with any attribute in place of each of ABSENT."""

    def find_spec(self, name: str, *_: Any) -> importlib.machinery.ModuleSpec | None:
        loader: Any = self
        return importlib.machinery.ModuleSpec(name, loader) if name.startswith(ABSENT) else None

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> Any:
        return mock.MagicMock(__name__=spec.name, __path__=[], __spec__=spec)

    def exec_module(self, module: Any) -> None:
        pass


def stay_offline(event: str, _: Any) -> None:
    if event == "socket.connect":
        raise OSError("the check makes no connections")


def pretend(name: str, capability: int, memory_gib: float) -> None:
    cuda = import_module("torch").cuda
    major, minor = divmod(capability, 10)
    memory = int(memory_gib * 1024 * MIB)
    device = types.SimpleNamespace(
        name=name, major=major, minor=minor, total_memory=memory, multi_processor_count=100
    )
    device.is_integrated = False
    cuda.device_count = lambda: 8
    cuda.current_device = lambda: 0
    cuda.get_device_name = lambda *_: name
    cuda.get_device_capability = lambda *_: (major, minor)
    cuda.get_device_properties = lambda *_: device
    cuda.mem_get_info = lambda *_: (memory, memory)
    # The engines remember what they learnt of the GPU before.
    for each in gc.get_objects():
        if type(each) is functools._lru_cache_wrapper and str(each.__module__).startswith(
            ("vllm.platforms", "vllm.config", "vllm.utils.flashinfer", "sglang.srt.utils")
        ):
            each.cache_clear()


def expect(what: str, found: Any, priced: Any) -> None:
    if found != priced:
        raise ValueError(f"{what} comes to {found}, but {priced} was priced")


def vllm() -> Callable[[Job], None]:
    kernels = import_module("torch").ops._C
    kernels.cutlass_scaled_mm_supports_fp8 = lambda capability: capability >= 89
    kernels.cutlass_scaled_mm_supports_block_fp8 = lambda capability: capability >= 90
    kernels.cutlass_group_gemm_supported = lambda capability: capability >= 90
    platforms: Any = import_module("vllm.platforms")
    cuda = import_module("vllm.platforms.cuda").NonNvmlCudaPlatform
    cuda.device_count = staticmethod(import_module("torch").cuda.device_count)
    platforms.current_platform = cuda()
    registry: Any = import_module("vllm.model_executor.models.registry")
    registry._run_in_subprocess = lambda function: function()
    serve = import_module("vllm.entrypoints.cli.serve").ServeSubcommand()
    parser = import_module("vllm.utils.argparse_utils").FlexibleArgumentParser()
    serve.subparser_init(parser.add_subparsers(dest="subparser"))
    engine_args = import_module("vllm.engine.arg_utils").AsyncEngineArgs

    def start(job: Job) -> None:
        arguments = parser.parse_args(job["argv"])
        arguments.model = arguments.model_tag
        serve.validate(arguments)
        if not job["gpu"][1]:
            return
        config = engine_args.from_cli_args(arguments).create_engine_config()
        layout, scheduler = job["layout"], config.scheduler_config
        fraction = config.cache_config.resolved_gpu_memory_utilization
        expect("the memory fraction", fraction, layout["memory_fraction"])
        expect("the batch", scheduler.max_num_seqs, layout["max_batch"])
        expect("a step's tokens", scheduler.max_num_batched_tokens, layout["max_batch_tokens"])
        gpus = config.parallel_config.world_size_across_dp
        expect("a replica's GPUs", gpus, layout["tp"] * layout["pp"])

    return start


def sglang() -> Callable[[Job], None]:
    import_module("torch").cuda.is_available = lambda: True
    server_args = import_module("sglang.srt.server_args")
    memory = import_module("sglang.srt.arg_groups.memory_hook")

    def start(job: Job) -> None:
        arguments = server_args.prepare_server_args(job["argv"][2:])
        if not job["gpu"][1]:
            return
        arguments.resolve_once()
        arguments.check_server_args()
        layout, resolved = job["layout"], memory.resolved_view(arguments)
        expect("the memory fraction", resolved.mem_fraction_static, layout["memory_fraction"])
        batch = resolved.max_running_requests // resolved.attn_dp_size
        expect("the batch", batch, layout["max_batch"])
        if layout["chunked_prefill"]:
            expect("a step's tokens", resolved.chunked_prefill_size, layout["max_batch_tokens"])
        left = (1 - resolved.mem_fraction_static) * job["gpu"][2] * 1024
        if (graphs := memory.reserve_for_graph_mb(arguments)) > left:
            raise ValueError(f"CUDA graphs want {graphs:.0f} MiB, and {left:.0f} are left")

    return start


def main() -> None:
    engine = sys.argv[1]
    jobs: list[Job] = json.load(sys.stdin)
    os.environ.update(HF_HUB_OFFLINE="1", VLLM_HOST_IP="127.0.0.1", SGLANG_HOST_IP="127.0.0.1")
    sys.addaudithook(stay_offline)
    logging.disable(logging.ERROR)
    warnings.simplefilter("ignore")
    import_module("transformers")  # Before it could take a blank for the real thing.
    blanks: Any = Blanks()
    sys.meta_path.insert(0, blanks)
    gpu = jobs[0]["gpu"]
    pretend(*gpu)
    start = {"vllm": vllm, "sglang": sglang}[engine]()
    failures = 0
    for job in jobs:
        if job["gpu"] != gpu:
            gpu = job["gpu"]
            pretend(*gpu)
        try:
            with mock.patch.dict(os.environ, job["env"]):
                start(job)
        except (Exception, SystemExit) as error:
            failures += 1
            place = traceback.extract_tb(error.__traceback__)[-1]
            words = " ".join(repr(error).split())
            print(f"{job['name']}: {words:.400} ({place.filename}:{place.lineno})")
    parsed = sum(not job["gpu"][1] for job in jobs)
    print(
        f"{engine} {metadata.version(engine)}: {len(jobs)} commands, of which {parsed} were only "
        f"parsed; {failures} failed"
    )
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
