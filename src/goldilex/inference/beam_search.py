"""Batched beam search. A sentence's result does not depend on the others in its batch."""

import math

import torch
from torch import Tensor

from goldilex.inference.backends.protocol import Hypothesis, compute_length_penalty
from goldilex.inference.scorers import StepScorer
from goldilex.tokenization.special_ids import BOS, EOS, RESERVED_IDS

TOP_K_GROUP_COUNT = 64
ROW_COUNT_MULTIPLE = 16  # oneDNN compiles a kernel for each distinct number of rows.
MIN_EOS_PROBABILITY = 1e-30  # Positive, so that every hypothesis can end at its maximum length.
RECOMBINATION_LENGTH = 2  # In tokens.


def run_beam_search(
    scorer: StepScorer, max_lengths: Tensor, beam_size: int, alpha: float, is_pruned: bool = False
) -> list[list[Hypothesis]]:
    """Return up to `beam_size` hypotheses, best first, for each entry of `max_lengths`.

    A sentence is finished at its maximum length, or once `beam_size` hypotheses have ended and no
    active one scores higher than the best of them. The model computes only active hypotheses, and
    `is_pruned` deactivates those that are unlikely to become the best.
    """
    finished: list[list[tuple[float, Hypothesis]]] = [[] for _ in range(len(max_lengths))]
    finished_counts = torch.zeros_like(max_lengths)
    best_scores = torch.full_like(max_lengths, -math.inf, dtype=torch.float32)
    # Both [sentences, beam]: each log-probability, -inf if inactive, and its row in the scorer.
    scores = torch.zeros_like(best_scores)[:, None]
    rows = torch.arange(len(max_lengths), device=max_lengths.device)[:, None]
    prefixes = torch.full_like(rows, BOS)  # [rows, length]

    while True:
        length = prefixes.size(1)  # Counts the next token in place of <s>.
        penalty = compute_length_penalty(length, alpha)
        probabilities = scorer.predict_next_tokens(prefixes)
        is_at_limit = length > max_lengths
        eos_scores = scores + probabilities[:, EOS].clamp(min=MIN_EOS_PROBABILITY).log()[rows]
        top_probabilities, top_ids = _select_top_tokens(probabilities, beam_size)
        candidates = (scores[..., None] + top_probabilities.log()[rows]).flatten(1)
        scores, choices = candidates.topk(min(beam_size, candidates.size(1)))

        if length > 1:  # A translation is never empty.
            # A hypothesis ends if its </s> is among the sentence's `beam_size` best candidates.
            threshold = torch.cat([scores, eos_scores], 1).topk(scores.size(1)).values[:, -1:]
            is_ending = ((eos_scores >= threshold) | is_at_limit[:, None]) & eos_scores.isfinite()
            finished_counts += is_ending.sum(1)
            normalized = eos_scores.masked_fill(~is_ending, -math.inf) / penalty
            best_scores = torch.maximum(best_scores, normalized.amax(1))
            ends = is_ending.nonzero(as_tuple=True)
            columns = ends[0], normalized[ends], prefixes[rows[ends], 1:], eos_scores[ends]
            for sentence_id, score, ids, log_prob in zip(
                *(c.tolist() for c in columns), strict=True
            ):
                finished[sentence_id].append((-score, Hypothesis(ids, log_prob)))

        parents = rows.gather(1, choices // top_ids.size(1))
        token_ids = top_ids[parents, choices % top_ids.size(1)]
        prefixes = torch.cat([prefixes[parents], token_ids[..., None]], 2)
        can_improve = scores[:, 0] / penalty > best_scores
        is_open = (can_improve | (finished_counts < beam_size)) & ~is_at_limit
        is_active = scores.isfinite() & is_open[:, None]
        if is_pruned:
            is_active &= _find_competitive_hypotheses(scores, prefixes, best_scores * penalty)
        if not (row_count := int(is_active.sum())):
            return [[hypothesis for _, hypothesis in sorted(row)[:beam_size]] for row in finished]
        if row_count > ROW_COUNT_MULTIPLE:
            row_count += -row_count % ROW_COUNT_MULTIPLE
        # The scorer's next rows are the active hypotheses in order, and then the padding.
        kept = is_active.flatten().byte().argsort(descending=True, stable=True)[:row_count]
        scorer.select_hypotheses(parents.flatten()[kept])
        prefixes = prefixes.flatten(0, 1)[kept]
        scores.masked_fill_(~is_active, -math.inf)
        rows = (is_active.flatten().cumsum(0).view_as(scores) - 1).clamp_(min=0)


def _find_competitive_hypotheses(scores: Tensor, prefixes: Tensor, best_finished: Tensor) -> Tensor:
    """Return [sentences, beam]: whether each hypothesis may still become its sentence's best.

    It needs 1 / (2 * beam) of the probability of the best one, active or finished. It must also
    differ in its last tokens from each better one, since both would probably continue alike.
    """
    cutoffs = torch.maximum(scores[:, 0], best_finished) - math.log(2 * scores.size(1))
    suffixes = prefixes[:, :, -RECOMBINATION_LENGTH:]
    is_recombined = (suffixes[:, :, None] == suffixes[:, None]).all(3).tril_(-1).any(2)
    return (scores > cutoffs[:, None]) & ~is_recombined


def _select_top_tokens(probabilities: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Return the probabilities and ids of each row's likeliest ordinary tokens: [rows, count].

    The top k tokens lie in the k groups with the highest maxima, and maxima are much faster to
    compute than a top-k over the vocabulary. A token's group is its id modulo TOP_K_GROUP_COUNT.
    """
    probabilities[:, : len(RESERVED_IDS)] = 0
    vocabulary_size, group_count = probabilities.size(1), TOP_K_GROUP_COUNT
    if vocabulary_size < group_count or 4 * count > group_count:
        return probabilities.topk(min(count, vocabulary_size))
    grouped_size = vocabulary_size - vocabulary_size % group_count
    maxima = probabilities[:, :grouped_size].unflatten(1, (-1, group_count)).amax(1)
    ids = torch.arange(vocabulary_size, device=probabilities.device)
    group_ids = maxima.topk(count, sorted=False).indices[..., None] + ids[:grouped_size:group_count]
    candidate_ids = torch.cat([group_ids.flatten(1), ids[grouped_size:].expand(len(maxima), -1)], 1)
    top = probabilities.gather(1, candidate_ids).topk(count)
    return top.values, candidate_ids.gather(1, top.indices)
