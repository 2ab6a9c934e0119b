"""A generated corpus, the real corpora, and corpus files built in memory."""

import gzip
import io
import json
import os
import random
import tarfile
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from goldilex.corpus.download.cache import fetch_downloads
from goldilex.corpus.entries import create_entry
from goldilex.corpus.loading import open_corpus
from goldilex.corpus.readers.language_names import ReaderOptions
from goldilex.corpus.splits import Splits
from goldilex.tokenization import pretokenization
from goldilex.tokenization.bpe import learn_merges, truncate_vocabulary
from helpers import ROOT

# Real corpora that cannot be shipped with the project; docs/development.md lists them.
CORPORA = Path(os.environ.get("GOLDILEX_TEST_CORPORA", ROOT.parent / "shared" / "corpora"))
needs_corpora = pytest.mark.skipif(
    not CORPORA.is_dir(), reason="the real corpora are not available"
)

ANIMALS = {"cat": "Katze", "cow": "Kuh", "goat": "Ziege", "duck": "Ente", "owl": "Eule"}
COLORS = {"red": "rote", "green": "grüne", "blue": "blaue", "white": "weiße", "grey": "graue"}
VERBS = {"seen": "gesehen", "heard": "gehört", "found": "gefunden", "called": "gerufen"}


def generate_toy_pairs(count):
    """Distinct pairs in which German moves the verb to the end."""
    rng, pairs = random.Random(0), {}
    while len(pairs) < count:
        english, german = [], []
        for _ in range(2):
            colors, animal = rng.sample(list(COLORS), rng.randint(0, 2)), rng.choice([*ANIMALS])
            english.append(" ".join([*colors, animal]))
            german.append(" ".join([*map(COLORS.get, colors), ANIMALS[animal]]))
        verb, punctuation = rng.choice([*VERBS]), rng.choice(".!")
        source = f"The {english[0]} has {verb} the {english[1]}{punctuation}"
        pairs[source] = f"Die {german[0]} hat die {german[1]} {VERBS[verb]}{punctuation}"
    return list(pairs.items())


def write_toy_corpus(directory, train=1500):
    directory.mkdir(parents=True)
    pairs = generate_toy_pairs(2 * train + 100)
    held_out = {src[:-1] for src, _ in pairs[:100]}  # Cleaning ignores the punctuation.
    pairs[100:] = [pair for pair in pairs[100:] if pair[0][:-1] not in held_out][:train]
    for name, part in {"dev": pairs[:50], "test": pairs[50:100], "train": pairs[100:]}.items():
        for lang, lines in zip(("en", "de"), zip(*part, strict=True), strict=True):
            (directory / f"{name}.{lang}").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return directory


def load_splits(*paths, src="en", tgt="de", seed=1, **options):
    with open_corpus(paths, ReaderOptions(src, tgt, **options)) as corpus:
        train, sets = corpus.read_splits(seed)
        return Splits([source._replace(pairs=list(source.pairs)) for source in train], sets)


def read_all_splits(path, src="en", tgt="de", seed=1, **options):
    """Return the rows of each split, with all training sources joined."""
    train, sets = load_splits(path, src=src, tgt=tgt, seed=seed, **options)
    rows = {name: list(zip(s.sources, *s.references, strict=True)) for name, s in sets.items()}
    return {"train": [pair for source in train for pair in source.pairs], **rows}


def write_manifest(path, *sources, **fields):
    path.write_text(json.dumps({**fields, "sources": sources}))
    return path


def write_table(path, pairs):
    path.write_text("".join("\t".join(pair) + "\n" for pair in pairs))
    return path


def fetch_file(name, download, lock_path):
    with fetch_downloads({name: download}, lock_path) as paths:
        return paths[name]


def build_archive(name, members):
    buffer = io.BytesIO()
    if name.endswith(".zip"):
        with ZipFile(buffer, "w", ZIP_DEFLATED) as archive:
            for member, content in members.items():
                archive.writestr(member, content)
        return buffer.getvalue()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for member, content in members.items():
            (info := tarfile.TarInfo(member)).size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return gzip.compress(buffer.getvalue(), mtime=0)


def build_sgm(**documents):
    lines = ['<srcset setid="test">']
    for name, texts in documents.items():
        segments = [f'<seg id="{number}">{text}</seg>' for number, text in enumerate(texts, 1)]
        lines += [f'<doc sysid="ref" docid="{name}">', "<p>", *segments, "</p>", "</doc>"]
    return "\n".join([*lines, "</srcset>"])


def read_entry_lines(path):
    return list(create_entry(path).read_lines(None))


def tokenize_test_lines(lines, lang="de"):
    return pretokenization.tokenize_lines(lines, lang)


def learn_vocabulary(lines, size=1000):
    return truncate_vocabulary(learn_merges(tokenize_test_lines(lines), 1000), size)


def convert_to_lists(sequences):
    return [sequences.take([row]).ids.tolist() for row in range(len(sequences))]
