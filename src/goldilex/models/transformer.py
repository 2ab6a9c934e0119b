"""The pre-norm encoder-decoder Transformer (Vaswani et al., 2017), for training and search.

Hidden states are [tokens, width] throughout, and a `Layout` reshapes them for attention. Each
operator from `ops` computes the same function as its counterpart in torch. Attribute names are
the keys of stored weights.
"""

import copy
import math
from collections.abc import Iterable, Mapping
from itertools import repeat
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn

from goldilex.config.model import ModelShape
from goldilex.models.batching import Batch, TokenBatch
from goldilex.models.kv_cache import DecoderState, KeyValues, KVCache
from goldilex.models.layout import GridLayout, Layout
from goldilex.models.ops.attention import compute_attention
from goldilex.models.ops.dropout import Dropout
from goldilex.models.ops.embedding import Embedding
from goldilex.models.ops.layer_norm import LayerNorm
from goldilex.models.ops.linear import Linear, apply_linear, get_logit_chunk_size
from goldilex.tokenization.special_ids import PAD


class Transformer(nn.Module):
    def __init__(
        self,
        shape: ModelShape,
        source_vocab_size: int,
        target_vocab_size: int,
        dropout: float = 0.0,
        attention_dropout: float = 0.0,
        share_embeddings: bool = False,
    ) -> None:
        super().__init__()
        self.shape = shape
        self.source_embedding = Embedding(source_vocab_size, shape.width)
        self.target_embedding = Embedding(target_vocab_size, shape.width)
        if share_embeddings:
            self.source_embedding = self.target_embedding
        self.dropout = Dropout(dropout)
        self.encoder = nn.ModuleList(
            EncoderLayer(shape, dropout, attention_dropout) for _ in range(shape.encoder_layers)
        )
        self.encoder_norm = LayerNorm(shape.width)
        self.decoder = nn.ModuleList(
            DecoderLayer(shape, dropout, attention_dropout) for _ in range(shape.decoder_layers)
        )
        self.decoder_norm = LayerNorm(shape.width)
        for module in self.modules():
            if isinstance(module, nn.Linear | nn.Embedding):
                nn.init.xavier_uniform_(module.weight)
            if isinstance(module, nn.Linear):
                nn.init.zeros_(module.bias)

    @property
    def output_projection(self) -> Tensor:
        """[target vocabulary, width], tied to the decoder's embedding."""
        return self.target_embedding.weight

    def load_weights(self, weights: Mapping[str, Tensor]) -> None:
        """Unlike `load_state_dict`, this needs a shared embedding under one name only."""
        for name, parameter in self.named_parameters():
            parameter.detach().copy_(weights[name])

    def reverse_direction(self) -> Transformer:
        """Return a view that shares these weights, and translates from target to source."""
        view = copy.copy(self)
        view._modules = dict(self._modules)
        view.source_embedding, view.target_embedding = self.target_embedding, self.source_embedding
        return view

    def forward(self, batch: Batch) -> Tensor:
        """Return the decoder's output for every entry of `batch.labels`: [tokens, width]."""
        source, target = batch.source, batch.decoder_input
        encoder_key_values = self.encode(source)
        x, rotary = self._embed(self.target_embedding, target)
        mask = _create_attention_mask(target, target, x.dtype)
        mask = mask + x.new_full((target.length, target.length), -math.inf).triu_(1)
        encoder_mask = _create_attention_mask(target, source, x.dtype)
        return self._decode(
            x, target.layout, rotary, mask, repeat(None), encoder_key_values, encoder_mask
        )

    def compute_log_probs(self, batch: Batch) -> Tensor:
        """Return the float32 log-probability of each label, and 0 for padding: [tokens]."""
        states = self(batch)
        size = get_logit_chunk_size(states)
        log_probs = [
            apply_linear(chunk, self.output_projection).float().log_softmax(-1).gather(1, labels)
            for chunk, labels in zip(
                states.split(size), batch.labels[:, None].split(size), strict=True
            )
        ]
        return torch.cat(log_probs)[:, 0].masked_fill(batch.labels == PAD, 0)

    def encode(self, source: TokenBatch) -> list[KeyValues]:
        """Return the encoder's output, projected for each decoder layer's cross-attention."""
        x, rotary = self._embed(self.source_embedding, source)
        mask = _create_attention_mask(source, source, x.dtype)
        for index, layer in enumerate(self.encoder):
            x = layer(x, source.layout, _select_rotary(rotary, index), mask)
        x, layers = self.encoder_norm(x), cast(Iterable[DecoderLayer], self.decoder)
        return [layer.cross_attention.project_key_values(x, source.layout) for layer in layers]

    def start_decoding(self, source: TokenBatch) -> DecoderState:
        mask = _create_attention_mask(source, source, self.output_projection.dtype)
        return DecoderState.create(self.encode(source), mask)

    def decode_step(self, token_ids: Tensor, state: DecoderState) -> Tensor:
        """Append `token_ids`, [hypotheses], to `state`. Return [hypotheses, width]."""
        x = self.target_embedding(token_ids)
        positions = range(state.position, state.position + 1)
        x, rotary = self._add_positions(x, create_sinusoids(positions, x), positions)
        state.position += 1
        caches = state.self_attention_caches, state.cross_attention_caches
        mask = x.new_zeros(())  # A cache holds no later position.
        return self._decode(x, GridLayout(len(x)), rotary, mask, *caches, state.encoder_mask)

    def _decode(
        self,
        x: Tensor,
        layout: Layout,
        rotary: RotaryEmbedding | None,
        mask: Tensor,
        caches: Iterable[KVCache | None],
        encoder_key_values: Iterable[KeyValues | KVCache],
        encoder_mask: Tensor,
    ) -> Tensor:
        inputs = zip(self.decoder, caches, encoder_key_values, strict=False)
        for index, (layer, cache, key_values) in enumerate(inputs):
            x = layer(
                x, layout, _select_rotary(rotary, index), mask, cache, key_values, encoder_mask
            )
        return self.decoder_norm(x)

    def _embed(
        self, embedding: Embedding, tokens: TokenBatch
    ) -> tuple[Tensor, RotaryEmbedding | None]:
        x, columns = embedding(tokens.token_ids), range(tokens.length)
        sinusoids = create_sinusoids(columns, x).index_select(0, tokens.positions)
        # Rotary scores depend only on distances, so columns serve wherever a sentence starts.
        return self._add_positions(x, sinusoids, columns)

    def _add_positions(
        self, x: Tensor, sinusoids: Tensor, positions: range
    ) -> tuple[Tensor, RotaryEmbedding | None]:
        width, head_width = self.shape.width, self.shape.width // self.shape.heads
        rotary = create_rotary_embedding(positions, head_width, x) if self.shape.rotary else None
        return self.dropout(torch.add(sinusoids, x, alpha=math.sqrt(width))), rotary


class _Layer(nn.Module):
    """The sublayers that the encoder and the decoder have in common."""

    def __init__(self, shape: ModelShape, dropout: float, attention_dropout: float) -> None:
        super().__init__()
        self.self_attention_norm = LayerNorm(shape.width)
        self.self_attention = SelfAttention(shape, attention_dropout)
        self.feed_forward_norm = LayerNorm(shape.width)
        self.feed_forward = FeedForward(shape)
        self.dropout = Dropout(dropout)


class EncoderLayer(_Layer):
    def forward(
        self, x: Tensor, layout: Layout, rotary: RotaryEmbedding | None, mask: Tensor
    ) -> Tensor:
        output = self.self_attention(self.self_attention_norm(x), layout, rotary, mask, None)
        x = self.dropout.add_residual(x, output)
        return self.dropout.add_residual(x, self.feed_forward(self.feed_forward_norm(x)))


class DecoderLayer(_Layer):
    def __init__(self, shape: ModelShape, dropout: float, attention_dropout: float) -> None:
        super().__init__(shape, dropout, attention_dropout)
        self.cross_attention_norm = LayerNorm(shape.width)
        self.cross_attention = CrossAttention(shape, attention_dropout)

    def forward(
        self,
        x: Tensor,
        layout: Layout,
        rotary: RotaryEmbedding | None,
        mask: Tensor,
        cache: KVCache | None,
        encoder_key_values: KeyValues | KVCache,
        encoder_mask: Tensor,
    ) -> Tensor:
        output = self.self_attention(self.self_attention_norm(x), layout, rotary, mask, cache)
        x = self.dropout.add_residual(x, output)
        output = self.cross_attention(
            self.cross_attention_norm(x), layout, encoder_key_values, encoder_mask
        )
        x = self.dropout.add_residual(x, output)
        return self.dropout.add_residual(x, self.feed_forward(self.feed_forward_norm(x)))


class FeedForward(nn.Module):
    def __init__(self, shape: ModelShape) -> None:
        super().__init__()
        self.widen = Linear(shape.width, shape.feed_forward)
        self.activation = nn.GELU() if shape.activation == "gelu" else nn.ReLU(inplace=True)
        self.narrow = Linear(shape.feed_forward, shape.width)

    def forward(self, x: Tensor) -> Tensor:
        return self.narrow(self.activation(self.widen(x)))


class _MultiHeadAttention(nn.Module):
    def __init__(self, shape: ModelShape, dropout: float) -> None:
        super().__init__()
        self.head_count = shape.heads
        self.dropout = Dropout(dropout)
        self.output = Linear(shape.width, shape.width)

    def compute_output(
        self, queries: Tensor, key_values: KeyValues | KVCache, mask: Tensor, layout: Layout
    ) -> Tensor:
        """Map `queries`, [rows, heads, length, head width], to [tokens, width]."""
        if isinstance(key_values, KVCache):
            context = key_values.compute_attention(queries, mask)
        else:
            context = compute_attention(queries, *key_values, mask, self.dropout)
        return self.output(layout.merge_heads(context))


class SelfAttention(_MultiHeadAttention):
    def __init__(self, shape: ModelShape, dropout: float) -> None:
        super().__init__(shape, dropout)
        self.query_key_value = Linear(shape.width, 3 * shape.width)

    def forward(
        self,
        x: Tensor,
        layout: Layout,
        rotary: RotaryEmbedding | None,
        mask: Tensor,
        cache: KVCache | None,
    ) -> Tensor:
        queries, keys, values = layout.split_heads(self.query_key_value(x), 3, self.head_count)
        if rotary is not None:
            queries, keys = rotary.rotate_channels(queries), rotary.rotate_channels(keys)
        step = KeyValues(keys, values)
        key_values = step if cache is None else cache.append_step(step)
        return self.compute_output(queries, key_values, mask, layout)


class CrossAttention(_MultiHeadAttention):
    def __init__(self, shape: ModelShape, dropout: float) -> None:
        super().__init__(shape, dropout)
        self.query = Linear(shape.width, shape.width)
        self.key_value = Linear(shape.width, 2 * shape.width)

    def project_key_values(self, encoder_output: Tensor, layout: Layout) -> KeyValues:
        return KeyValues(*layout.split_heads(self.key_value(encoder_output), 2, self.head_count))

    def forward(
        self, x: Tensor, layout: Layout, key_values: KeyValues | KVCache, mask: Tensor
    ) -> Tensor:
        (queries,) = layout.split_heads(self.query(x), 1, self.head_count)
        return self.compute_output(queries, key_values, mask, layout)


def _create_attention_mask(queries: TokenBatch, keys: TokenBatch, dtype: torch.dtype) -> Tensor:
    """Return [rows, 1, query length or 1, key length]: 0 within a sentence, -inf elsewhere."""
    query_segments = queries.query_segments[:, None, :, None]
    # A padding query may attend to every key, because the softmax of an empty row is NaN.
    is_masked = (query_segments != keys.key_segments[:, None, None]) & (query_segments != 0)
    return torch.zeros_like(is_masked, dtype=dtype).masked_fill_(is_masked, -math.inf)


def create_sinusoids(positions: range, states: Tensor) -> Tensor:
    """Return [positions, width] encodings, with the width, device and dtype of `states`."""
    angles = _compute_angles(positions, states.size(1), states.device)
    return torch.cat([angles.sin(), angles.cos()], dim=-1).to(states.dtype)


class RotaryEmbedding(NamedTuple):
    """Rotary positions (Su et al., 2021), pairing channel i with channel i + head width / 2."""

    cos: Tensor  # [length, head width]
    sin: Tensor  # [length, head width], negated in the first half

    def rotate_channels(self, x: Tensor) -> Tensor:
        """`x` is [..., length, head width]."""
        return torch.addcmul(x * self.cos, x.roll(x.size(-1) // 2, dims=-1), self.sin)


def create_rotary_embedding(positions: range, head_width: int, states: Tensor) -> RotaryEmbedding:
    angles = _compute_angles(positions, head_width, states.device)
    cos, sin = angles.cos().to(states.dtype), angles.sin().to(states.dtype)
    return RotaryEmbedding(torch.cat([cos, cos], dim=-1), torch.cat([-sin, sin], dim=-1))


def _select_rotary(rotary: RotaryEmbedding | None, layer_index: int) -> RotaryEmbedding | None:
    # CTranslate2 drops the sinusoids of a stack whose first layer is rotary.
    return rotary if layer_index else None


def _compute_angles(positions: range, channel_count: int, device: torch.device) -> Tensor:
    """Return [positions, channel_count / 2] in float32: bfloat16 rounds position 257 to 256."""
    indices = torch.arange(positions.start, positions.stop, dtype=torch.float32, device=device)
    channels = torch.arange(0, channel_count, 2, dtype=torch.float32, device=device)
    return torch.outer(indices, 10_000 ** -(channels / channel_count))
