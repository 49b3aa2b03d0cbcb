"""Count the textbook laws of materials science that are recovered, by the test of feynman.py.

In alphabetical order, the laws alternate between the `tuning` half and the `held-out` half. Their constants are
plausible values, not those of any material.

python benchmarks/textbook_laws.py tuning --noise 0.01
"""

from pathlib import Path

from feynman import create_parser, read_laws, run_trials

HALVES = ("tuning", "held-out")


def main():
    parser = create_parser(__doc__)
    parser.add_argument("half", choices=HALVES)
    options = parser.parse_args()
    laws = sorted(read_laws(Path(__file__).with_suffix(".jsonl")), key=lambda law: law["name"])
    run_trials(laws[HALVES.index(options.half) :: 2], options)


if __name__ == "__main__":
    main()
