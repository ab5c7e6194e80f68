"""Loading of a Hugging Face model or PEFT adapter, from the Hub or a directory."""

import json
import threading
from pathlib import Path

import torch
import transformers

from apter.backends.local.loaded_model import LoadedModel
from apter.errors import ModelError

ADAPTER_CONFIG_FILENAME = "adapter_config.json"
MAX_ERROR_LENGTH = 400

# While it builds a model, transformers changes torch's default dtype for the whole process.
_loading_lock = threading.Lock()


def select_dtype() -> torch.dtype:
    """Return bf16 if the hardware supports it natively, and otherwise fp32. Emulated bf16 is far slower than fp32."""
    if torch.cuda.is_available():
        supports_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        supports_bf16 = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if supports_bf16 else torch.float32


def load_model(
    name: str, dtype: torch.dtype | None = None, *, move_to_gpu: bool = True, on_meta_device: bool = False
) -> LoadedModel:
    """Load `name`, which is a Hub name or the directory of a model or PEFT adapter, in evaluation mode.

    `dtype` defaults to `select_dtype()`. `move_to_gpu` has no effect without a GPU. With `on_meta_device`, only the
    configuration and the tokenizer are read, and the parameters have no values. Raises `ModelError` on any failure.
    """
    transformers.logging.disable_progress_bar()
    if name.startswith(("/", "~", ".")):
        name = str(Path(name).expanduser())
        if not Path(name).is_dir():
            raise ModelError(f"The model {name} does not load: there is no such directory.")
    try:
        base_name = _get_base_model_name(name)
        config = transformers.AutoConfig.from_pretrained(base_name, trust_remote_code=False)
        model = _build_model(name, config, dtype, on_meta_device)
        tokenizer = transformers.AutoTokenizer.from_pretrained(base_name, trust_remote_code=False)
    except Exception as error:
        cause = " ".join(str(error).split())[:MAX_ERROR_LENGTH]
        raise ModelError(f"The model {name} does not load: {cause}") from None
    if move_to_gpu and not on_meta_device and torch.cuda.is_available():
        model = model.cuda()
    return LoadedModel(model.eval(), tokenizer)


def is_adapter(name: str) -> bool:
    """Return whether `name` is the directory of a PEFT adapter."""
    return (Path(name).expanduser() / ADAPTER_CONFIG_FILENAME).is_file()


def _get_base_model_name(name: str) -> str:
    """Return the base model of the adapter `name`, or `name` itself if it is not an adapter."""
    if not is_adapter(name):
        return name
    adapter_config = json.loads((Path(name) / ADAPTER_CONFIG_FILENAME).read_text())
    return adapter_config["base_model_name_or_path"]


def _build_model(
    name: str, config: transformers.PretrainedConfig, dtype: torch.dtype | None, on_meta_device: bool
) -> transformers.PreTrainedModel:
    auto_class = transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM
    with _loading_lock:
        if on_meta_device:
            with torch.device("meta"):
                return auto_class.from_config(config, trust_remote_code=False)
        # Without `use_kernels=False`, transformers downloads CUDA kernels from the Hub and executes them.
        return auto_class.from_pretrained(
            name, dtype=dtype or select_dtype(), trust_remote_code=False, use_kernels=False
        )
