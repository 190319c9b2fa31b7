"""Larger models that the user plugs in: an ONNX token classifier, or a Presidio NLP engine."""

import threading
from collections.abc import Iterator
from pathlib import Path

import yaml

from stanchion.detect.findings import Finding
from stanchion.detect.pii.settings import ClassifierSettings, PiiSettings
from stanchion.detect.pii.types import PERSON
from stanchion.detect.pretrained import Pretrained, Window, without_surrogates

_WINDOW_CHARS, _STRIDE_CHARS = 50_000, 200


class TokenClassifier:
    def __init__(self, settings: ClassifierSettings) -> None:
        self._model = Pretrained(settings)
        names = {
            n: name[2:] if name[1:2] == "-" else name for n, name in self._model.labels.items()
        }
        self._types = {n: settings.labels.get(name) for n, name in names.items()}
        self.types = {kind for kind in self._types.values() if kind}
        if not self.types:
            raise ValueError(f"`labels` names none of {sorted(set(names.values()))}")

    def __call__(self, text: str) -> list[Finding]:
        found: list[Finding] = []
        for window in self._model.windows(text):
            for token in self._labelled(window, text):
                last = found[-1] if found and found[-1].type == token.type else None
                if last and last.end <= token.start and text[last.end : token.start] in ("", " "):
                    found[-1] = last._replace(end=token.end)
                else:
                    found.append(token)
        return found

    def _labelled(self, window: Window, text: str) -> Iterator[Finding]:
        kind = previous = None
        labels, encoding = window.logits.argmax(-1).tolist(), window.encoding
        for label, word, span in zip(labels, encoding.word_ids, encoding.offsets, strict=True):
            start, end = (window.offset + edge for edge in span)
            # Models are trained on a word's first piece, except where words have no spaces.
            if word != previous or text[start:end] >= "\u2e80":
                kind, previous = self._types[label], word
            if kind and start < end:
                yield Finding(start, end, kind)


class NlpEngine:
    def __init__(self, path: Path) -> None:
        from presidio_analyzer.nlp_engine import NlpEngineProvider

        configuration = yaml.safe_load(path.read_text("utf-8-sig"))
        self._engine = NlpEngineProvider(nlp_configuration=configuration).create_engine()
        # Unless the file says otherwise, places, firms and dates stay readable for agents.
        mapping = configuration.get("ner_model_configuration", {}).get(
            "model_to_presidio_entity_mapping"
        )
        self.types = set(mapping.values()) if mapping else {PERSON}
        self._lock = threading.Lock()

    def __call__(self, text: str) -> list[Finding]:
        found = []
        for at in range(0, len(text), _WINDOW_CHARS):
            window = without_surrogates(text[at : at + _WINDOW_CHARS + _STRIDE_CHARS])
            for language in self._engine.get_supported_languages():
                with self._lock:
                    entities = self._engine.process_text(window, language).entities
                found += [Finding(at + e.start_char, at + e.end_char, e.label_) for e in entities]
        return [finding for finding in found if finding.type in self.types]


def load(settings: PiiSettings) -> list[TokenClassifier | NlpEngine]:
    engines: list[TokenClassifier | NlpEngine] = []
    try:
        if settings.classifier:
            engines.append(TokenClassifier(settings.classifier))
        if settings.nlp_engine:
            engines.append(NlpEngine(settings.nlp_engine))
    except (Exception, SystemExit) as error:  # spaCy exits when it cannot fetch a model
        failed = "classifier" if settings.classifier and not engines else "NLP engine"
        raise ValueError(f"cannot load the PII {failed}: {error}") from error
    return engines
