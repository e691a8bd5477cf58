"""Measure forge on projects that it has not met, by words alone and with rules. Usage: headline.py DATA [FOLDER]

Only totals are printed, so that no error on these tasks shapes forge. FOLDER names another set of real tasks in DATA.
"""

import sys
from pathlib import Path

from cases import TESTING, load_real
from figures import answers_to, print_totals


def main(data, folder=TESTING):
    by_words = answers_to(*load_real(Path(data), folder))
    with_rules = answers_to(*load_real(Path(data), folder, with_rules=True))
    print_totals({"Words alone": by_words, "With rules": with_rules})


if __name__ == "__main__":
    main(*sys.argv[1:])
