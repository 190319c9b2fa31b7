"""The vocabulary, and word vectors distilled from two pretrained encoders.

The multilingual encoder puts a word near its translations and synonyms, which is what lets a few
thousand examples generalise. The English one's input vectors tell "send" from "sent".
"""

import re
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModel, AutoTokenizer

from stanchion.detect.injection.tokens import Vocabulary, pair_hashes, tokenize
from training.injection.templates import CORPUS

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MEANING_SIZE, FORM_SIZE = 72, 32

_HAN = "[\u4e00-\u9fff]"


def _candidates() -> list[str]:
    """Words in order of priority, since of two that share a slot only the first is kept."""
    english = AutoTokenizer.from_pretrained(ENGLISH).get_vocab()
    pieces = AutoTokenizer.from_pretrained(MULTILINGUAL).get_vocab()
    common = sorted(pieces, key=pieces.__getitem__)

    def matching(pattern: str, count: int) -> list[str]:
        return [piece.lstrip("▁") for piece in common if re.fullmatch(pattern, piece)][:count]

    templates = " ".join(path.read_text("utf-8") for path in sorted(CORPUS.glob("*.txt")))
    words = ["42", *map(chr, range(33, 127)), *re.findall(r"[a-zà-ÿ]+(?:64)?", templates.lower())]
    words += [word for word in sorted(english, key=english.__getitem__) if word.isalpha()][:21_000]
    words += matching(_HAN, 3_800) + matching(f"▁?{_HAN}{{2}}", 8_000)
    words += matching("▁[A-Za-zÀ-ÿ]{2,}", 13_000) + matching("▁[а-я]{2,}", 1_500)
    return words


def _hash(word: str) -> int | None:
    hashes = tokenize(word).hashes
    if re.fullmatch(f"{_HAN}{{2}}", word):
        hashes = pair_hashes(hashes)
    return int(hashes[0]) if len(hashes) == 1 else None


def _reduce(vectors: torch.Tensor, size: int) -> torch.Tensor:
    vectors = torch.nn.functional.normalize(vectors, dim=1)
    vectors -= vectors.mean(0)
    _, spread, axes = torch.linalg.svd(vectors, full_matrices=False)
    reduced: torch.Tensor = vectors @ axes[:size].T / spread[:size].sqrt()
    return reduced / reduced.std()


@torch.no_grad()
def _vectors(words: list[str]) -> NDArray[np.float32]:
    tokenizer = AutoTokenizer.from_pretrained(MULTILINGUAL)
    encoder = AutoModel.from_pretrained(MULTILINGUAL).eval()
    pieces = tokenizer(words)["input_ids"]
    meanings = torch.zeros(len(words), encoder.config.hidden_size)
    lengths = torch.tensor([len(ids) for ids in pieces])
    for length in lengths.unique():
        for batch in (lengths == length).nonzero()[:, 0].split(512):
            ids = torch.tensor([pieces[index] for index in batch])
            with torch.autocast("cpu", torch.bfloat16):
                meanings[batch] = encoder(ids).last_hidden_state.float().mean(1)

    table = AutoModel.from_pretrained(ENGLISH).get_input_embeddings().weight
    spellings = AutoTokenizer.from_pretrained(ENGLISH)(words, add_special_tokens=False)
    forms = torch.stack([table[ids or [0]].mean(0) for ids in spellings["input_ids"]])
    forms = _reduce(forms, FORM_SIZE) * torch.tensor([[word.isascii()] for word in words])
    vectors = torch.cat([_reduce(meanings, MEANING_SIZE), forms], dim=1)
    vectors[0] = 0
    return vectors.numpy()


def load_lexicon(cache: Path) -> tuple[Vocabulary, NDArray[np.float32]]:
    """The vocabulary and a vector for each of its rows, built once and then kept in `cache`."""
    if not cache.exists():
        slots: dict[int, tuple[str, int]] = {}
        for word in _candidates():
            if (code := _hash(word)) is not None:
                slots.setdefault(code >> Vocabulary.SLOT_SHIFT, (word, code))
        words, hashes = zip(("unknown", 0), *slots.values(), strict=True)
        cache.parent.mkdir(parents=True, exist_ok=True)
        np.savez(cache, hashes=np.array(hashes, np.uint32), vectors=_vectors(list(words)))
    with np.load(cache) as stored:
        return Vocabulary(stored["hashes"]), stored["vectors"]
