"""Results as a person reads them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from embedder.errors import counted
from jobs.console import print_line, print_table

if TYPE_CHECKING:
    import pandas as pd

_GROUPS_NAMED = 3


def print_rows(parts: Iterable[pa.Table], hidden: Sequence[str] = ()) -> None:
    for part in parts:
        table = part.drop_columns(list(hidden))
        figure = "score" if "score" in table.column_names else "prediction"
        rows = (row | {figure: f"{row[figure]:.3f}"} for row in table.to_pylist())
        print_table(table.column_names, (list(row.values()) for row in rows))


def print_recommender(info: dict[str, Any]) -> None:
    new = f", {info['new_items']:,} of them known only by their text" if info["new_items"] else ""
    facts = {
        "trained": info["created"],
        "recommender": info["recommender"],
        "data": f"{counted(info['events'], 'rating' if info['scale'] else 'event')}, {counted(info['users'], 'user')}, "
        f"{counted(info['items'], 'item')}{new}",
        "columns": "; ".join(f"{part}: {name}" for part, name in info["columns"].items() if name),
        "size": _size(info),
        "validation": "none: no events could be tested",
    }
    if held := info["validation"]:
        facts["validation"] = (
            f"{held['metric']} {held['figure']:.4f} on {counted(held['events'], 'event')}; "
            f"{held['baseline']} alone: {held['baseline_figure']:.4f}"
        )
    print_table(("", ""), facts.items(), show_header=False)


def _size(info: dict[str, Any]) -> str:
    return f"{sum(file['size'] for file in info['files'].values()) / 2**20:,.1f} MiB"


def print_scores(scores: "pd.DataFrame") -> None:
    def row(score: Any) -> list[str]:
        figures = [
            "" if value is None or value != value else f"{value:.3f}"
            for value in (score.auc, score.score, score.unfamiliar)
        ]
        return [
            score.label + " (trained on)" * score.trained_on,
            score.learner,
            score.features,
            figures[0],
            score.metric,
            *figures[1:],
        ]

    print_table(("label", "learner", "features", "AUC", "metric", "score", "unfamiliar"), map(row, scores.itertuples()))


def print_info(info: dict[str, Any]) -> None:
    shelves, training = info["architecture"]["shelves"], info["training"]
    facts = {
        "trained": info["created"] + (f", updated {info['updated']}" if info["updated"] else ""),
        "catalog": f"{counted(info['products'], 'product')}, {counted(len({s['group'] for s in shelves}), 'group')}, "
        f"{counted(training['words'], 'word')}",
        "columns": "; ".join(f"{part}: {', '.join(names)}" for part, names in info["columns"].items() if any(names)),
        "size": _size(info),
    }
    for name, space in info["spaces"].items():
        ids = sorted(set(space["ids"]))
        space_id = ids[0] if len(ids) == 1 else counted(len(ids), "space id")
        index = _index(info["indexes"].get(name)) if info["products"] else "no index"
        facts[f"{name} space"] = f"{space['size']} dimensions, {space_id}; {index}"
    if info["recent"] or info["deleted"]:
        facts["not yet merged"] = f"{info['recent']:,} recent and {info['deleted']:,} deleted or replaced products"
    if aligned := info["alignment"]:
        facts["aligned to"] = (
            f"{', '.join(aligned['to'])}, through {counted(aligned['products'], 'product')}; "
            f"drift {aligned['drift']:.3f}, neighbour overlap {aligned['neighbour_overlap']:.3f}"
        )
    if pairs := training["multilingual"]:
        facts["pairs"] = (
            f"{pairs['pairs']:,}; of {pairs['held_out']:,} held out, {pairs['hit_at_1']:.3f} find each other first"
        )
    if training["router_accuracy"] is not None:
        facts["router"] = f"{training['router_accuracy']:.3f} right on held-out titles"
    print_table(("", ""), facts.items(), show_header=False)
    print_line()
    rows = (
        (
            number,
            _group_names([s for s in shelves if s["encoder"] == number]),
            f"{encoder['products']:,}",
            _scores(encoder),
        )
        for number, encoder in enumerate(training["encoders"])
    )
    print_table(("encoder", "groups", "products", "validation"), rows)


def validation_figures(info: dict[str, Any]) -> dict[str, float]:
    """Each task's figure, averaged over the encoders by their numbers of products, and the later stages'."""
    training, totals = info["training"], defaultdict[str, list[tuple[float, int]]](list)
    for encoder in training["encoders"]:
        for task, metrics in encoder["tasks"].items():
            if shown := _main_metric(metrics):
                totals[f"{task.split('/', 1)[-1]} {shown}"].append((metrics[shown], encoder["products"]))
    figures = {name: fmean(*zip(*pairs, strict=True)) for name, pairs in totals.items()}
    later = {
        "router accuracy": training["router_accuracy"],
        "pairs found": (training["multilingual"] or {}).get("hit_at_1"),
    }
    return figures | {name: value for name, value in later.items() if value is not None}


def _main_metric(metrics: dict[str, float]) -> str | None:
    return next((metric for metric in ("accuracy", "r2", "loss") if metric in metrics), None)


def _index(report: dict[str, Any] | None) -> str:
    if report is None:
        return "indexed when first searched"
    if report["kind"] == "exact":
        return "exact index, recall@10 1.000"
    return f"IVF index of {report['lists']:,} lists, {report['probes']:,} probed, recall@10 {report['recall']:.3f}"


def _group_names(shelves: list[dict[str, Any]]) -> str:
    names = [shelf["group"] + (f" ({shelf['language']})" if shelf["language"] else "") for shelf in shelves]
    more = f" and {len(names) - _GROUPS_NAMED} more" if len(names) > _GROUPS_NAMED else ""
    return " + ".join(names[:_GROUPS_NAMED]) + more


def _scores(encoder: dict[str, Any]) -> str:
    def score(task: str, metrics: dict[str, float]) -> str:
        name = task.split("/", 1)[-1]
        shown = _main_metric(metrics)
        return f"{name} {shown} {metrics[shown]:.2f}" if shown else f"{name} not validated"

    return "; ".join(score(task, metrics) for task, metrics in encoder["tasks"].items())
