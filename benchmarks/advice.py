"""Rebuild the table of docs/advice.md: the dev score of each vocabulary size on each corpus.

Each finished run is added to the results file, and a run that the file has is not repeated.
"""

import math
import subprocess
from argparse import ArgumentParser
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from tabulate import tabulate

from goldilex.analysis.advice import BASE_THRESHOLD, SideSurvey, compute_threshold
from goldilex.config.editing import apply_overrides, write_yaml
from goldilex.config.loading import read_yaml
from goldilex.config.survey import SurveyParams
from goldilex.evaluation.metrics import MIN_RELIABLE_BLEU
from goldilex.tokenization.tokenized_text import TokenizedText
from goldilex.tokenization.vocabulary import Vocabulary
from goldilex.utils.files import read_json, write_json
from goldilex.utils.interpolation import interpolate_log_linear

HOME_ASSISTANT = "corpora/home-assistant.yaml"
SIZES = (500, 1_000, 2_000, 4_000, 8_000, 16_000, 32_000)
HABITUAL_SIZES = (8_000, 32_000)
THRESHOLDS = (7, 10, 14, 20, 28, 40)

# One corpus's limits, its advised size by threshold, and its scores by size and seed.
type Results = dict[str, Any]


class Corpus(NamedTuple):
    name: str
    path: str  # Relative to --corpora, except for HOME_ASSISTANT.
    src: str
    tgt: str
    size: int | None = None
    is_held_out: bool = False


CORPORA = (
    Corpus("Tatoeba en-hi", "hindi/tatoeba", "eng", "hin"),
    Corpus("Multi30k en-de, 3,000", "multi30k", "en", "de", 3_000),
    Corpus("AmericasNLP es-hch", "americasnlp/wixarika-spanish", "es", "hch"),
    Corpus("KDE4 en-tr", "kde4-en-tr", "en", "tr"),
    Corpus("Home Assistant en-zh", HOME_ASSISTANT, "en", "zh-Hans"),
    Corpus("Home Assistant en-lt", HOME_ASSISTANT, "en", "lt"),
    Corpus("Home Assistant en-de", HOME_ASSISTANT, "en", "de"),
    Corpus("AmericasNLP es-nah", "americasnlp/nahuatl-spanish", "es", "nah"),
    Corpus("Multi30k en-de", "multi30k", "en", "de"),
    Corpus("Bible en-tr", "bible-en-tr", "en", "tr"),
    Corpus("Tatoeba en-de", "tatoeba-de/deu.txt.gz", "en", "de"),
    Corpus("Home Assistant en-fi", HOME_ASSISTANT, "en", "fi", is_held_out=True),
    Corpus("AmericasNLP es-bzd", "americasnlp/bribri-spanish", "es", "bzd", is_held_out=True),
    Corpus("Home Assistant en-ru", HOME_ASSISTANT, "en", "ru", is_held_out=True),
    Corpus("Multi30k de-en, 10,000", "multi30k", "de", "en", 10_000, is_held_out=True),
    Corpus("Kyoto ja-en, 20,000", "kyoto-ja-en", "ja", "en", 20_000, is_held_out=True),
    Corpus("Bible en-tr, 12,000", "bible-en-tr", "en", "tr", 12_000, is_held_out=True),
)


def run_pipeline(project: Path, stage: str, overrides: dict[str, object]) -> None:
    if not project.exists():
        subprocess.run(["goldilex", "init", project], check=True)
    params_path = project / "params.yaml"
    write_yaml(params_path, apply_overrides(read_yaml(params_path), overrides))
    subprocess.run(["dvc", "repro", stage], cwd=project, check=True)


def describe_corpus(generated: Path) -> Results:
    """Read the outputs of the stages up to `survey`."""
    text = TokenizedText.load(generated / "tokenize/train.tgt")
    merges = Vocabulary.load(generated / "survey/tgt.model")
    advice = read_json(generated / "survey/advice.json")
    params = SurveyParams(**SurveyParams.get_defaults())
    survey = SideSurvey(text, merges, params)
    advised = {
        str(base): max(advice["smallest"], survey.select_size(compute_threshold(text, base)))
        for base in THRESHOLDS
    }
    return {"smallest": advice["smallest"], "largest": advice["largest"], "advised": advised}


def list_runs(corpus: Corpus, results: Results) -> list[tuple[int, int]]:
    """Return (size, seed) pairs. Sizes far above the advice get one seed."""
    reference = results["advised"][str(BASE_THRESHOLD)]
    sizes = {
        min(size, results["largest"])
        for size in SIZES
        if size >= max(reference / 8, 1.1 * results["smallest"])
    }
    if corpus.is_held_out:
        sizes.add(reference)
    seeds = (1, 2, 3) if corpus.is_held_out else (1, 2)
    return [(n, seed) for seed in seeds for n in sorted(sizes) if seed == 1 or n <= 4 * reference]


def measure_corpus(corpus: Corpus, options: Any, all_results: dict[str, Results]) -> None:
    project = options.work_directory / f"corpus-{CORPORA.index(corpus)}"
    path = corpus.path
    if path != HOME_ASSISTANT:
        path = str(options.corpora.resolve() / path)
    overrides: dict[str, object] = {
        **{f"corpus.{key}": getattr(corpus, key) for key in ("src", "tgt", "size")},
        "corpus.path": path,
        "train.device": options.device,
    }
    if corpus.name not in all_results:
        run_pipeline(project, "survey", overrides)
        all_results[corpus.name] = describe_corpus(project / "data/generated") | {"scores": {}}
    results = all_results[corpus.name]
    for size, seed in list_runs(corpus, results):
        if str(seed) in results["scores"].get(str(size), {}):
            continue
        run_pipeline(project, "bleu", overrides | {"bpe.vocab": size, "train.seed": seed})
        dev = read_json(project / "metrics/bleu.json")["dev"]
        scores = {metric: round(dev[metric], 2) for metric in ("bleu", "chrf")}
        results["scores"].setdefault(str(size), {})[str(seed)] = scores
        write_json(options.results, all_results)


def compute_means(results: Results) -> tuple[str, dict[int, float]]:
    """Return the metric, and its mean over the seeds by ascending size."""
    runs = {int(size): seeds.values() for size, seeds in results["scores"].items()}
    means = {
        metric: {size: fmean(run[metric] for run in runs[size]) for size in sorted(runs)}
        for metric in ("bleu", "chrf")
    }
    metric = "bleu" if max(means["bleu"].values()) >= MIN_RELIABLE_BLEU else "chrf"
    return metric, means[metric]


def compute_loss(means: dict[int, float], size: int) -> float:
    """Return the distance from the best mean, or NaN for a `size` outside the swept range."""
    if not min(means) <= size <= max(means):
        return math.nan
    return max(means.values()) - interpolate_log_linear(size, means)


def format_loss(means: dict[int, float], size: int) -> str:
    return "not run" if math.isnan(loss := compute_loss(means, size)) else f"{loss:.1f}"


def print_tables(all_results: dict[str, Results]) -> None:
    rows, fit_losses = [], {threshold: list[float]() for threshold in THRESHOLDS}
    for corpus in (corpus for corpus in CORPORA if corpus.name in all_results):
        results = all_results[corpus.name]
        metric, means = compute_means(results)
        best, advised = max(means, key=means.__getitem__), results["advised"][str(BASE_THRESHOLD)]
        rows.append(
            {
                "Corpus": corpus.name,
                "Role": "Test" if corpus.is_held_out else "Fit",
                "Best size": f"{best:,}",
                "Best score": f"{means[best]:.1f} {'BLEU' if metric == 'bleu' else 'chrF'}",
                "Advised size": f"{advised:,}",
                "Loss": format_loss(means, advised),
                **{
                    f"Loss at {n:,}": format_loss(means, min(n, results["largest"]))
                    for n in HABITUAL_SIZES
                },
            }
        )
        for threshold in () if corpus.is_held_out else THRESHOLDS:
            loss = compute_loss(means, results["advised"][str(threshold)])
            # A point of chrF counts as half a point of BLEU.
            fit_losses[threshold].append(loss if metric == "bleu" else loss / 2)
    print(tabulate(rows, "keys", "github", disable_numparse=True), end="\n\n")
    for threshold, losses in fit_losses.items():
        if losses:  # NaN if a size was not swept: a mean of fewer corpora is not comparable.
            print(f"Threshold {threshold}: mean loss {fmean(losses):.2f} on the corpora of the fit")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, help="without it, only print the saved results")
    parser.add_argument("--only", nargs="+", choices=[corpus.name for corpus in CORPORA])
    parser.add_argument("--results", type=Path, default=Path(__file__).with_suffix(".json"))
    parser.add_argument("--work-directory", type=Path, default=Path("../goldilex-advice"))
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()
    all_results = read_json(options.results) if options.results.exists() else {}
    for corpus in CORPORA:
        if options.corpora and corpus.name in (options.only or [corpus.name]):
            measure_corpus(corpus, options, all_results)
    print_tables(all_results)


if __name__ == "__main__":
    main()
