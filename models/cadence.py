"""CADENCE: a planner at bar rate, and a renderer at event rate."""

from torch import Tensor, nn

from .planner import Outline, Planner
from .renderer import Passage, Rendered, Renderer
from .sizes import PlanVocabulary, Preset, Vocabulary


class Cadence(nn.Module):
    def __init__(
        self, preset: Preset, steps: Vocabulary, bars: PlanVocabulary, dropout: float
    ) -> None:
        super().__init__()
        self.renderer = Renderer(preset.renderer, steps, dropout)
        self.planner = Planner(preset.planner, bars, dropout)

    def forward(self, batch: dict[str, Tensor]) -> tuple[Rendered, Tensor]:
        passage = Passage(*(batch[name] for name in Passage._fields))
        outline = Outline(*(batch[name] for name in Outline._fields))
        return self.renderer(passage), self.planner(outline)
