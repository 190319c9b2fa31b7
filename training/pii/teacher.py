"""Labels real text with large models, whose answers the small ones then learn."""

from collections.abc import Iterator

import spacy
import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer

from training.pii.examples import PERSON, UNSURE, Example, Span

TEACHER = "dslim/bert-base-NER"
KINDS = ("O", "PER", "ORG", "LOC", "MISC")


def label_english(texts: list[str]) -> Iterator[Example]:
    tokenizer = AutoTokenizer.from_pretrained(TEACHER)
    model = AutoModelForTokenClassification.from_pretrained(TEACHER, dtype=torch.bfloat16).eval()
    names = [name.split("-")[-1] for _, name in sorted(model.config.id2label.items())]
    pool = torch.tensor([[float(name == kind) for kind in KINDS] for name in names])
    texts = sorted(texts, key=lambda text: len(tokenizer.tokenize(text)))
    for at in range(0, len(texts), 16):
        batch = texts[at : at + 16]
        encoded = tokenizer(batch, padding=True, truncation=True, return_tensors="pt")
        with torch.inference_mode():
            chances = model(**encoded).logits.float().softmax(-1) @ pool
        for row, text in enumerate(batch):
            spans: list[Span] = []
            for word in sorted(set(encoded.word_ids(row)) - {None}):
                start, end = encoded.word_to_chars(row, word)
                kind = _kind(chances[row, encoded.word_to_tokens(row, word).start].tolist())
                if spans and spans[-1][2] == kind and text[spans[-1][1] : start] in ("", " "):
                    spans[-1] = (spans[-1][0], end, kind)
                elif kind != "O":
                    spans.append((start, end, kind))
            yield Example(text, spans)


def _kind(chances: list[float]) -> str:
    if chances[1] > 0.1:
        return PERSON if chances[1] > 0.8 else UNSURE
    return KINDS[chances.index(max(chances))]


def label_chinese(texts: list[str]) -> Iterator[Example]:
    model = spacy.load("zh_core_web_md", exclude=["tagger", "parser", "attribute_ruler"])
    for document in model.pipe(texts):
        yield Example(document.text, [(e.start_char, e.end_char, e.label_) for e in document.ents])
