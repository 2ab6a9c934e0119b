"""Writing the loss curves for TensorBoard."""

from pathlib import Path

from goldilex.training.history import History


class CurveWriter:
    def __init__(self, directory: Path) -> None:
        from torch.utils.tensorboard import SummaryWriter  # It requires the tensorboard extra.

        self.writer = SummaryWriter(str(directory))

    def write_latest_point(self, history: History) -> None:
        """Do nothing unless the latest update has been validated."""
        if history.curve and (point := history.curve[-1]).step == history.step:
            for name, value in zip(point._fields[1:], point[1:], strict=True):
                self.writer.add_scalar(name, value, point.step)
            self.writer.flush()

    def close(self) -> None:
        self.writer.close()
