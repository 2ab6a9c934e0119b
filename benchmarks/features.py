"""Measure glossaries, inline tags, the export's client, the server's fairness, and their times.

Usage: python -m benchmarks.features MODEL SOURCE REFERENCE [PART ...]
"""

import html
import json
import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import requests
from sacrebleu import corpus_bleu

from goldilex import Translator
from goldilex.documents.document import Document
from goldilex.inference.backtranslation import backtranslate_lines
from goldilex.models.export import export_model
from goldilex.models.model_directory import ModelDirectory
from goldilex.preprocessing.spans import find_spans
from goldilex.utils.files import read_lines

SMALL_LINE_COUNT, LARGE_LINE_COUNT = 10, 1000
# Each format's name, and its template for a document and for one line.
TEMPLATES = {
    "a.po": ("{}", 'msgctxt "{index}"\nmsgid {json}\nmsgstr ""\n\n'),
    "a.xlf": ("<xliff><file>{}</file></xliff>", "<trans-unit><source>{xml}</source></trans-unit>"),
    "a.json": ("[{} null]", "{json},"),
    "a.html": ("{}", "<p>{xml}</p>\n"),
    "a.md": ("{}", "{text}\n\n"),
    "a.srt": ("{}", "{index}\n00:00:01,000 --> 00:00:02,000\n{text}\n\n"),
}


def draw_terms(sources: list[str], references: list[str]) -> dict[str, str]:
    """Pair the words of six or more letters that nearly always occur together (Dice over 0.8)."""
    sides = [
        [set(re.findall(r"\b[^\W\d_]{6,}\b", text)) for text in texts]
        for texts in (map(str.lower, sources), references)
    ]
    source_counts, target_counts = (Counter(w for words in side for w in words) for side in sides)
    pair_counts = Counter(pair for words in zip(*sides, strict=True) for pair in product(*words))
    scored = (
        (2 * count / (source_counts[source] + target_counts[target]), source, target)
        for (source, target), count in pair_counts.items()
        if count > 1
    )
    matches = [(source, target) for dice, source, target in scored if dice > 0.8]
    counts = Counter(source for source, _ in matches)
    return {source: target for source, target in matches if counts[source] == 1}


def measure_glossary(model: Path, sources: list[str], references: list[str]) -> None:
    translator, terms = Translator(model), draw_terms(sources, references)
    glossary = translator.load_glossary(terms)
    expected = [Counter(term.text for term in glossary.find_terms(line)) for line in sources]
    print(f"{len(terms)} terms, {sum(counts.total() for counts in expected)} occurrences")
    for name, value in {"without": None, "with": glossary}.items():
        texts = translator.translate(sources, glossary=value)
        found_count = sum(
            min(count, text.lower().count(target.lower()))
            for text, counts in zip(texts, expected, strict=True)
            for target, count in counts.items()
        )
        print(f"{name}: {found_count} found, BLEU {corpus_bleu(texts, [references]).score:.1f}")


def measure_tags(model: Path, sources: list[str], references: list[str]) -> None:
    """Enclose one term of each line in a tag, and see what the translated tag encloses."""
    translator = Translator(model)
    glossary = translator.load_glossary(draw_terms(sources, references))
    rows = [
        (line, reference, terms[0])
        for line, reference in zip(sources, references, strict=True)
        if "<" not in line and " " in line and (terms := glossary.find_terms(line))
    ]
    lines, targets, terms = zip(*rows, strict=True)
    page = "".join(
        f"<p>{html.escape(s[: t.start])}<b>{s[t.start : t.end]}</b>{html.escape(s[t.end :])}\n"
        for s, t in zip(lines, terms, strict=True)
    )
    document = Document("a.html", page, translator.preprocessor)
    tagged = document.merge_translations(translator.translate(document.lines)).splitlines()
    texts = [html.unescape(re.sub("<.*?>", "", line)) for line in tagged]
    is_enclosed = [
        term.text in re.search("<b>(.*)</b>", line)[1]
        for line, text, term in zip(tagged, texts, terms, strict=True)
        if term.text in text
    ]
    print(f"{len(rows)} lines; {sum(is_enclosed)} of {len(is_enclosed)} target terms in the tag")
    for name, system in {"with tags": texts, "without": translator.translate(lines)}.items():
        print(f"{name}: BLEU {corpus_bleu(system, [list(targets)]).score:.1f}")


def measure_export(model: Path, sources: list[str], references: list[str]) -> None:
    with TemporaryDirectory() as directory:
        export_model(ModelDirectory.load(model), Path(directory), "float32")
        [client] = re.findall(
            r"```python\n(.*?)```", Path(directory, "README.md").read_text(), re.S
        )
        command = [sys.executable, "-c", client, directory]
        plain = subprocess.check_output(command, input="\n".join(sources), text=True).splitlines()
    translator = Translator(model)
    systems = {"client": plain, "translate": translator.translate(sources)}
    is_ordinary = [
        len(translator.preprocessor.split_line(line)) == 1 and not find_spans(line)
        for line in sources
    ]
    for subset, flags in {"ordinary": is_ordinary, "all": [True] * len(sources)}.items():
        for name, texts in systems.items():
            rows = [row for row in zip(texts, references, flags, strict=True) if row[2]]
            bleu = corpus_bleu([row[0] for row in rows], [[row[1] for row in rows]]).score
            print(f"{name}, {subset} lines ({len(rows)}): BLEU {bleu:.1f}")


def measure_fairness(model: Path, sources: list[str], _: list[str]) -> None:
    config = ModelDirectory.load(model).config
    command = [sys.executable, "-m", "goldilex", "serve", "--model", model, "--port", "0"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        ThreadPoolExecutor() as pool,
    ):
        url = server.stdout.readline().split()[-1]

        def time_request(text: str) -> float:
            start, fields = time.perf_counter(), {"source": config.src, "target": config.tgt}
            requests.post(f"{url}/translate", json={"q": text, **fields}).raise_for_status()
            return time.perf_counter() - start

        sentences = [line for line in sources if line.endswith(".")]
        short_text, long_text = "The battery is low.", " ".join(sentences)[:10_000]
        alone = median(time_request(short_text) for _ in range(30))
        print(f"alone: short {alone:.3f} s, long {time_request(long_text):.2f} s")
        for long_count in (1, 4):
            futures, latencies = (
                [pool.submit(time_request, long_text) for _ in range(long_count)],
                [],
            )
            while not all(future.done() for future in futures):
                time.sleep(0.1)
                latencies.append(time_request(short_text) / alone)
            print(
                f"beside {long_count} long: median {median(latencies):.1f} and at most "
                f"{max(latencies):.1f} times as long, over {len(latencies)} requests"
            )
        server.terminate()


def measure_times(model: Path, sources: list[str], references: list[str]) -> None:
    """Print CPU seconds without start-up, for a small and a large input."""
    translator, terms = Translator(model), draw_terms(sources, references)

    def translate_document(name: str, lines: list[str]) -> None:
        outer, template = TEMPLATES[name]
        items = (
            template.format(
                index=n, text=line, xml=html.escape(line), json=json.dumps(line, ensure_ascii=False)
            )
            for n, line in enumerate(lines, 1)
        )
        document = Document(name, outer.format("".join(items)), translator.preprocessor)
        document.merge_translations(translator.translate(document.lines))

    def backtranslate(lines: list[str]) -> None:
        with TemporaryDirectory() as directory:
            backtranslate_lines(translator, lines, Path(directory, "a.tsv"), 1)

    tasks: dict[str, Callable[[list[str]], object]] = {
        "lines": translator.translate,
        "glossary": partial(translator.translate, glossary=terms),
        "ensemble of 3": Translator([model] * 3).translate,
        "backtranslate": backtranslate,
        **{name: partial(translate_document, name) for name in TEMPLATES},
    }
    for name, run_task in tasks.items():
        times = []
        for line_count in (1, SMALL_LINE_COUNT, LARGE_LINE_COUNT):  # The first run imports modules.
            start = time.process_time()
            run_task(sources[:line_count])
            times.append(f"{line_count} lines {time.process_time() - start:.2f} s")
        print(name, *times[1:], sep=", ", flush=True)


if __name__ == "__main__":
    model_path, source_path, reference_path = map(Path, sys.argv[1:4])
    for part in sys.argv[4:] or ("glossary", "tags", "export", "fairness", "times"):
        measure = globals()[f"measure_{part}"]
        measure(model_path, list(read_lines(source_path)), list(read_lines(reference_path)))
