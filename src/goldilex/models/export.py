"""Exporting a trained model to CTranslate2."""

from dataclasses import replace
from importlib.resources import read_text
from pathlib import Path
from string import Template
from typing import Any

import torch
from ctranslate2.specs import Activation, TransformerSpec
from ctranslate2.specs.attention_spec import MultiHeadAttentionSpec
from sentencepiece import SentencePieceNormalizer, set_min_log_level
from sentencepiece.sentencepiece_model_pb2 import ModelProto, NormalizerSpec
from torch import nn

from goldilex.models.model_directory import CONFIG_FILE_NAME, ModelDirectory
from goldilex.models.serialization import load_model
from goldilex.models.transformer import create_sinusoids
from goldilex.preprocessing.normalization import fold_quotes
from goldilex.tokenization.vocabulary import Vocabulary
from goldilex.utils.files import read_json

MAX_INPUT_LENGTH = 1024  # CTranslate2's default limit, which a plain client relies on.


def export_model(directory: ModelDirectory, output_directory: Path, precision: str) -> None:
    """Write to the empty `output_directory`, which CTranslate2 and `Translator` can both load."""
    model, shape = load_model(directory), directory.config.shape
    activation = Activation.GELU if shape.activation == "gelu" else Activation.RELU
    depths = shape.encoder_layers, shape.decoder_layers
    spec = TransformerSpec.from_config(depths, shape.heads, pre_norm=True, activation=activation)

    spec.encoder.embeddings[0].weight = _convert_to_array(model.source_embedding.weight)
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = _convert_to_array(
        model.output_projection
    )
    max_target_length = max(MAX_INPUT_LENGTH, directory.config.max_target_length)
    stacks = (
        (spec.encoder, model.encoder, model.encoder_norm, MAX_INPUT_LENGTH),
        (spec.decoder, model.decoder, model.decoder_norm, max_target_length),
    )
    for stack, layers, norm, max_length in stacks:
        positions = create_sinusoids(range(max_length + 2), model.output_projection)
        stack.position_encodings.encodings = _convert_to_array(positions)
        _copy_norm(stack.layer_norm, norm)
        for index, (layer_spec, layer) in enumerate(zip(stack.layer, layers, strict=True)):
            _copy_layer(layer_spec, layer, is_rotary=shape.rotary and index > 0)

    spec.register_source_vocabulary(directory.source_vocabulary.get_pieces())
    spec.register_target_vocabulary(directory.target_vocabulary.get_pieces())
    spec.config.add_source_eos = True
    spec.config.layer_norm_epsilon = model.encoder_norm.eps
    spec.validate()
    spec.optimize(quantization=precision)
    spec.save(str(output_directory))
    exported = replace(
        directory,
        path=output_directory,
        source_vocabulary=_adapt_to_raw_text(
            directory.source_vocabulary, directory.preprocessor.protects_spans
        ),
        target_vocabulary=_adapt_to_raw_text(directory.target_vocabulary, folds_quotes=False),
    )
    # Each library ignores the other's keys in config.json.
    exported.save(engine="ctranslate2", **read_json(output_directory / CONFIG_FILE_NAME))
    # Written last, so that it has no checksum and can be edited.
    readme = Template(read_text("goldilex.models", "export_readme.md", encoding="utf-8"))
    text = readme.substitute(src=directory.config.src, tgt=directory.config.tgt)
    (output_directory / "README.md").write_text(text, encoding="utf-8")


def _adapt_to_raw_text(vocabulary: Vocabulary, folds_quotes: bool) -> Vocabulary:
    """Make SentencePiece add the leading space and normalize. `Vocabulary.load` undoes this."""
    rules = {chr(code): " " for code in range(1, 0x3001) if chr(code).isspace() and code != 32}
    if folds_quotes:
        rules |= {chr(c): q for c in range(128, 0x10000) if (q := fold_quotes(chr(c))) != chr(c)}
    set_min_log_level(2)
    normalizer = SentencePieceNormalizer(norm_map=list(rules.items()))
    model = ModelProto.FromString(vocabulary.model)
    spec = NormalizerSpec.FromString(normalizer.serialized_normalizer_spec())
    model.normalizer_spec.precompiled_charsmap = spec.precompiled_charsmap
    model.normalizer_spec.add_dummy_prefix = model.normalizer_spec.remove_extra_whitespaces = True
    return Vocabulary(model.SerializeToString())


def _copy_layer(spec: Any, layer: Any, is_rotary: bool) -> None:
    if is_rotary:
        spec.self_attention = MultiHeadAttentionSpec(
            self_attention=True, rotary_dim=0, rotary_interleave=False
        )
    attention, feed_forward = layer.self_attention, layer.feed_forward
    _copy_norm(spec.self_attention.layer_norm, layer.self_attention_norm)
    _copy_linears(spec.self_attention.linear, [attention.query_key_value, attention.output])
    _copy_norm(spec.ffn.layer_norm, layer.feed_forward_norm)
    _copy_linears([spec.ffn.linear_0, spec.ffn.linear_1], [feed_forward.widen, feed_forward.narrow])
    if cross := getattr(layer, "cross_attention", None):
        _copy_norm(spec.attention.layer_norm, layer.cross_attention_norm)
        _copy_linears(spec.attention.linear, [cross.query, cross.key_value, cross.output])


def _copy_linears(specs: list[Any], linears: list[nn.Linear]) -> None:
    for spec, linear in zip(specs, linears, strict=True):
        spec.weight, spec.bias = _convert_to_array(linear.weight), _convert_to_array(linear.bias)


def _copy_norm(spec: Any, norm: nn.LayerNorm) -> None:
    spec.gamma, spec.beta = _convert_to_array(norm.weight), _convert_to_array(norm.bias)


def _convert_to_array(tensor: torch.Tensor) -> Any:
    return tensor.detach().numpy()
