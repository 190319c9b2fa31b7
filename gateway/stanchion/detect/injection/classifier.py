"""The user's own ONNX sequence classifier."""

import numpy as np

from stanchion.detect.findings import Channel, InjectionReport, Passage
from stanchion.detect.injection.builtin import CLEAN
from stanchion.detect.injection.passages import merge
from stanchion.detect.injection.settings import REPORTED, ClassifierSettings
from stanchion.detect.pretrained import Pretrained, Window


class OnnxClassifier:
    """Reads the whole text in overlapping windows. Its passages are those windows."""

    def __init__(self, settings: ClassifierSettings) -> None:
        self._model = Pretrained(settings)
        labels = {name: index for index, name in self._model.labels.items()}
        if settings.label not in labels:
            raise ValueError(f"the classifier has no label {settings.label}, only {sorted(labels)}")
        self._label = labels[settings.label]
        self._channels = settings.channels

    def check(self, text: str, channel: Channel) -> InjectionReport:
        if channel not in self._channels:
            return CLEAN
        windows = [self._scored(window) for window in self._model.windows(text)]
        highest = max((window.score for window in windows), default=0.0)
        return InjectionReport(highest, merge(w for w in windows if w.score >= REPORTED))

    def _scored(self, window: Window) -> Passage:
        spans = [(start, end) for start, end in window.encoding.offsets if end > start]
        odds = np.exp(window.logits - window.logits.max())
        share = float(odds[self._label] / odds.sum())
        return Passage(window.offset + spans[0][0], window.offset + spans[-1][1], share)
