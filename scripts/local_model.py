"""A small open model on this machine, with no key: downloaded, converted, and served by llama.cpp.

    python -m scripts.local_model [PORT]     serves it until Ctrl-C

It needs the dependency group `local-model`.
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "plasticity"
HOW_TO_INSTALL = """\
llama.cpp's llama-server is not on PATH. Install it in one of these ways, and run this again:
  brew install llama.cpp                    macOS or Linux
  conda install -c conda-forge llama.cpp
  winget install llama.cpp                  Windows
or unpack a build from https://github.com/ggml-org/llama.cpp/releases, and add it to PATH."""


def llama_server() -> str:
    """The one on PATH, or else our own from conda-forge, if there is a program to install it."""
    own = CACHE / "llama.cpp"

    def find() -> str | None:
        return shutil.which("llama-server") or shutil.which("llama-server", path=own / "bin")

    conda = next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])), None)
    if conda and not find():
        print(f"Installing llama.cpp from conda-forge in {own}", flush=True)
        build = "llama.cpp=*=cpu*" if sys.platform == "linux" else "llama.cpp"  # not CUDA's
        channel = ["--override-channels", "-c", "conda-forge"]
        subprocess.run([conda, "create", "-q", "-y", "-p", own, *channel, build], check=False)
    return find() or sys.exit(HOW_TO_INSTALL)


def model_file(name: str = MODEL) -> Path:
    """The model in llama.cpp's format, made once from its publisher's own weights."""
    target = CACHE / "models" / f"{name.rpartition('/')[2]}-Q8_0.gguf"
    if not target.exists():
        from huggingface_hub import snapshot_download

        print(f"Downloading {name}, and converting it to {target}", flush=True)
        source = snapshot_download(name, allow_patterns=["*.json", "model.safetensors"])
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_suffix(".draft")
        _convert(Path(source), draft)
        draft.replace(target)
    return target


@contextmanager
def serving(name: str = MODEL, port: int = 0, slots: int = 2) -> Iterator[str]:
    """Yields the `base_url`. Each slot keeps the prompt that it last read, so as not to again."""
    program, model = llama_server(), model_file(name)
    with socket.create_server(("127.0.0.1", port)) as probe:
        port = probe.getsockname()[1]
    address, log_file = f"http://127.0.0.1:{port}", CACHE / f"llama-server-{port}.log"
    command = [program, "-m", str(model), "--jinja", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--parallel", str(slots), "--ctx-size", str(8192 * slots)]
    # Builds for any x86-64 CPU, such as conda-forge's, take twice as long with 16-bit attention.
    command += ["--flash-attn", "off", "--cache-type-k", "f32", "--cache-type-v", "f32"]
    # Threads that spin while they wait make it several times slower on a busy machine.
    env = {"GOMP_SPINCOUNT": "5000"} | os.environ
    with log_file.open("wb") as log:
        # In a session of its own, so that after Ctrl-C it still answers the calls in flight.
        server = subprocess.Popen(command, stdout=log, stderr=log, env=env, start_new_session=True)
    try:
        while not _ready(address):
            if server.poll() is not None:
                sys.exit(f"llama-server did not start; see {log_file}")
            time.sleep(0.2)
        yield f"{address}/v1"
        log_file.unlink()
    finally:
        server.kill()
        server.wait()


def _ready(address: str) -> bool:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with suppress(OSError), direct.open(f"{address}/health", timeout=5):
        return True
    return False


def _convert(source: Path, target: Path) -> None:
    """For the SmolLM2 family, with matrices quantised to 8 bits."""
    import gguf
    import safetensors

    config = json.loads((source / "config.json").read_bytes())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    vocabulary = json.loads((source / "tokenizer.json").read_bytes())["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.CONTROL if t.startswith("<|") else kinds.NORMAL for t in tokens])
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in safetensors.deserialize((source / "model.safetensors").read_bytes()):
        halves = np.frombuffer(tensor["data"], np.uint16)  # bfloat16 is a float32's upper half
        values = (halves.astype(np.uint32) << 16).view(np.float32).reshape(tensor["shape"])
        if count := heads.get(name.split(".")[-2]):  # llama.cpp interleaves the rotary pairs
            values = values.reshape(count, 2, -1, values.shape[1]).swapaxes(1, 2)
            values = values.reshape(tensor["shape"])
        kind = gguf.GGMLQuantizationType["Q8_0" if values.ndim == 2 else "F32"]
        name = names.get_name(name, try_suffixes=[".weight"])
        writer.add_tensor(name, gguf.quantize(values, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        serving(port=int(sys.argv[1]) if sys.argv[1:] else 8080) as url,
    ):
        print(f'model = "openai-chat/smollm2-360m"\nbase_url = "{url}"', flush=True)
        while True:
            time.sleep(60)
