"""Kokoro-82M, made to speak on one pitch in a voice that belongs to nobody.

None of the model's published voices is used. Its layers read a style vector, and training has
left the mean of all speakers as the first singular vector of their weights, and the ways in which
speakers differ as the next ones. Our voice is a point on those axes.
"""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .bank_script import Word
from .phones import PAUSE, VOWELS, ZH, Phone

MODEL = "onnx-community/Kokoro-82M-v1.0-ONNX"
RATE = 24_000
PITCH_HZ = 175.0  # between the two voices, and low enough for the harmonics to trace the formants
SPEED = 0.8
TOKEN_STEP_S = 0.025
MAX_TOKEN_STEPS = 8  # shortens the silences
SOUND_LEADS_TOKENS_S = 0.05
TIMBRE = (1.25, 0.3, 0.4, 0.1, -0.3, -0.3, 0.3)  # each axis towards the cleaner sound
PROSODY = (1.15,)
TOKENS = {
    "eɪ": "A", "aɪ": "I", "aʊ": "W", "ɔɪ": "Y", "oʊ": "O", "o": "ɔ", "ɜ": "ɜɹ", "tʃ": "ʧ", "dʒ": "ʤ",
    "zh.tɕ": "ʨ", "zh.tɕʰ": "ʨʰ", "zh.tʂ": "ꭧ", "zh.tʂʰ": "ꭧʰ", "zh.ts": "ʦ", "zh.tsʰ": "ʦʰ",
    "zh.N": "n", "zh.æ": "a", "zh.ɑ": "a", "zh.ʌ": "ə", "zh.ɿ": "ɨ", "zh.ʅ": "ɨ",
}  # fmt: skip
_STEPS, _PITCH = "/encoder/Clip_output_0", "/encoder/F0_proj/Conv_output_0"


@dataclass(frozen=True)
class Take:
    audio: np.ndarray
    phones: list[Phone]
    starts_s: np.ndarray  # of the phones, to within about 50 ms


class Speaker:
    def __init__(self) -> None:
        import onnx
        import onnxruntime
        from huggingface_hub import hf_hub_download
        from onnx.numpy_helper import from_array, to_array

        tokenizer = json.loads(Path(hf_hub_download(MODEL, "tokenizer.json")).read_text("utf-8"))
        self.token_ids = tokenizer["model"]["vocab"]
        model = onnx.load(hf_hub_download(MODEL, "onnx/model.onnx"))
        graph = model.graph
        weights = {tensor.name: tensor for tensor in graph.initializer}
        halves = []
        for half, position in (("decoder", TIMBRE), ("encoder", PROSODY)):
            readers = [node for node in graph.node if node.op_type == "Gemm"]
            readers = [node for node in readers if node.input[0] == f"/{half}/Slice_output_0"]
            matrix, bias = (
                np.concatenate([to_array(weights[node.input[at]]) for node in readers])
                for at in (1, 2)
            )
            halves.append(position @ _style_axes(matrix, bias)[: len(position)])
        self.style = np.concatenate(halves)[None].astype(np.float32)
        # A gain before the ceiling flattens the pitch, yet leaves it at zero where there is none.
        for name, gain, ceiling in ((_STEPS, 1, MAX_TOKEN_STEPS), (_PITCH, 3, PITCH_HZ)):
            at = next(at for at, node in enumerate(graph.node) if name in node.output)
            graph.node[at].output[0] = f"{name}/free"
            for step, (operator, value, source, result) in enumerate(
                (("Mul", gain, "/free", "/raised"), ("Min", ceiling, "/raised", "")), 1
            ):
                graph.initializer.append(from_array(np.array(value, np.float32), name + operator))
                inputs = [name + source, name + operator]
                graph.node.insert(
                    at + step, onnx.helper.make_node(operator, inputs, [name + result])
                )
        graph.output.append(
            onnx.helper.make_tensor_value_info(_STEPS, onnx.TensorProto.FLOAT, None)
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(model.SerializeToString(), options)

    def say(self, line: list[Word]) -> Take:
        phones, texts = [Phone(PAUSE, False)], ["$"]
        for at, word in enumerate(line):
            phones += word
            texts += [" " * (at > 0 and i == 0) + _tokens(phone) for i, phone in enumerate(word)]
        phones.append(Phone(PAUSE, False))
        ids = [self.token_ids[token] for token in "".join(texts) + ".$"]
        speed = np.array([SPEED], np.float32)
        inputs = {"input_ids": np.array([ids]), "style": self.style, "speed": speed}
        audio, steps = map(np.ravel, self.session.run(None, inputs))  # type: ignore[arg-type]
        ends_s = np.cumsum(steps)[np.cumsum(list(map(len, texts))) - 1] * TOKEN_STEP_S
        return Take(audio, phones, np.append(0, ends_s - SOUND_LEADS_TOKENS_S))


def _style_axes(matrix: np.ndarray, bias: np.ndarray) -> np.ndarray:
    axes = np.linalg.svd(matrix.astype(float), full_matrices=False)[2]
    axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(1)])[:, None]
    axes[0] *= np.sign(axes[0] @ (matrix.T @ bias))  # the mean style has pushed as the bias does
    return axes


def _tokens(phone: Phone) -> str:
    tokens = TOKENS.get(phone.name, phone.name.removeprefix(ZH))
    if phone.name not in VOWELS:
        return tokens
    if phone.name.startswith(ZH):
        return tokens + "→"
    return "ˈ" + tokens if phone.is_strong else tokens.replace("ɜ", "ə")
