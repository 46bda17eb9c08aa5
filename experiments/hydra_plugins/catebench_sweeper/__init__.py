"""A Hydra sweeper that launches the jobs of a catebench plan, and not every combination."""

import copy
from collections.abc import Sequence
from typing import Any

from hydra.core.plugins import Plugins
from hydra.core.utils import JobReturn
from hydra.plugins.sweeper import Sweeper
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig


class PlannedSweeper(Sweeper):
    """Its task has a method `drive`, which is handed `launch` and calls it as often as it needs."""

    def __init__(self, max_batch_size: int | None = None, **of_another_sweeper: Any) -> None:
        self.max_batch_size = max_batch_size

    def setup(
        self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig
    ) -> None:
        self.hydra_context, self.config = hydra_context, config
        self.planned: Any = task_function

    def sweep(self, arguments: list[str]) -> None:
        self.planned.drive(self.launch)

    def launch(
        self,
        task: TaskFunction,
        jobs: Sequence[Sequence[str]],
        first: int,
        settings: dict[str, Any],
    ) -> list[JobReturn]:
        """Run a job for each list of overrides, with these `settings` of the launcher."""
        assert self.config is not None and self.hydra_context is not None
        config = copy.deepcopy(self.config)
        config.hydra.launcher.update(settings)
        launcher = Plugins.instance().instantiate_launcher(self.hydra_context, task, config)
        size = self.max_batch_size if (self.max_batch_size or 0) > 0 else None
        returns: list[JobReturn] = []
        while len(returns) < len(jobs):
            returns += launcher.launch(jobs[len(returns) :][:size], first + len(returns))
        return returns
