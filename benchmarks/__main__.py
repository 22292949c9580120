"""Reruns every figure in docs/benchmarks.md, one benchmark after another: python -m benchmarks SETS SCORER"""

import argparse
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

RUNS = """
quality {sets}/amazon-in {scorer}
quality {sets}/myntra {scorer}
quality {sets}/amazon-in {scorer} --variant default seed=1
quality {sets}/amazon-in {scorer} --variant default seed=2
quality {sets}/myntra {scorer} --variant default seed=1
quality {sets}/myntra {scorer} --variant default seed=2
matching {sets}/pricerunner {scorer} --labels {here}/pricerunner-model-labelled.csv
matching {sets}/abt-buy {scorer}
languages {sets}/hk-pricewatch {scorer}
features smaller {sets}/myntra {scorer}
features smaller {sets}/amazon-in {scorer}
features retrain {sets}/myntra subcategory gender
features table {sets}/myntra --classify subcategory
features table {sets}/amazon-in --regress price
features table {sets}/hk-pricewatch --regress price
recommenders {sets}/ml-1m {sets}/ml-1m-cold {sets}/toys-next {sets}/retail-next --scorer {scorer} --shuffled
recommenders {sets}/toys --scorer {scorer} --shuffled --only bayes_mf
recommender_speed {sets}/ml-1m --scorer {scorer}
recommender_speed {sets}/toys-next --scorer {scorer} --only lists
recommender_speed {sets}/retail-next --scorer {scorer} --only lists
speed {sets}/amazon-in
speed {sets}/amazon-in recipe=fast
search {sets}/amazon-in {model} --where price<500 --where group=appliances --where price<150 --where price<50
service {sets}/amazon-in {model}
quality {sets}/myntra {scorer} --variant default runner=ray
quality {sets}/myntra {scorer} --variant one_encoder runner=ray runner.parallel_from=1
cluster workers {sets}/amazon-in
cluster memory
reading {sets}/amazon-in
wide {sets}
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, help="the folder of all the data sets")
    parser.add_argument("scorer", type=Path)
    parser.add_argument("--only", nargs="+", metavar="BENCHMARK", help="such as speed or quality")
    arguments, failed = parser.parse_args(), []
    with TemporaryDirectory() as scratch:
        places = vars(arguments) | {"here": Path(__file__).parent, "model": Path(scratch, "model")}
        for name, *words in map(str.split, RUNS.strip().splitlines()):
            if name in (arguments.only or [name]):
                command = [sys.executable, "-m", f"benchmarks.{name}", *(word.format(**places) for word in words)]
                print(f"\n$ {shlex.join(command)}", flush=True)
                failed += [name] * bool(subprocess.call(command))
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
