from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Event

import pytest
import torch

from goldilex.models.ops.dropout import Dropout
from goldilex.training.worker_pool import WorkerPool, select_worker_count


@pytest.mark.parametrize(
    ("thread_count", "token_count", "expected"),
    [(1, 4000, 1), (2, 1000, 2), (2, 300, 1), (6, 4000, 3), (7, 4000, 1), (64, 4000, 4)],
)
def test_workers_divide_the_threads_and_get_enough_tokens(thread_count, token_count, expected):
    assert select_worker_count(thread_count, token_count) == expected


def sample_masks(first_index):
    """Return the mask of each of two workers, and the next sample of torch's generator."""
    first_finished = Event()

    def sample_mask(index):
        assert index == first_index or first_finished.wait(timeout=30)
        mask = Dropout(0.5)(torch.ones(64)).tolist()
        first_finished.set()
        return mask

    torch.manual_seed(0)
    return *WorkerPool(2).map_items(sample_mask, [0, 1]), float(torch.rand(()))


def test_dropout_masks_differ_between_workers_and_do_not_depend_on_scheduling():
    masks = sample_masks(first_index=0)
    assert masks == sample_masks(first_index=1)
    assert masks[0] != masks[1]


def test_each_worker_gets_its_share_of_the_threads_and_other_threads_keep_all():
    original_count, barrier = torch.get_num_threads(), Barrier(2)

    def get_thread_count(_):
        barrier.wait(timeout=30)
        return torch.get_num_threads()

    torch.set_num_threads(4)
    try:
        assert list(WorkerPool(2).map_items(get_thread_count, [0, 1])) == [2, 2]
        assert torch.get_num_threads() == 4
        assert ThreadPoolExecutor().submit(torch.get_num_threads).result() == 4
    finally:
        torch.set_num_threads(original_count)
